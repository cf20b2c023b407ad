package input

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/kubernetes/pkg/apis/core"
	coreconversion "k8s.io/kubernetes/pkg/apis/core/v1"
	corevalidation "k8s.io/kubernetes/pkg/apis/core/validation"
	"k8s.io/utils/ptr"

	"github.com/role-scheduler/role-scheduler/internal/input/limits"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/policy"
)

var (
	specPath   = field.NewPath("spec")
	statusPath = field.NewPath("status")

	taintEffects = []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute}
)

// validate finds what would make the scheduler fail or answer wrongly. It is less strict than the
// API server, because redacted bundles and incomplete manifests can still be scheduled.
func validate(o object) field.ErrorList {
	var errs field.ErrorList
	if o.GetName() == "" {
		errs = append(errs, field.Required(field.NewPath("metadata", "name"), ""))
	}
	switch o := o.(type) {
	case *corev1.Pod:
		errs = append(errs, validatePodSpec(&o.Spec, specPath)...)
	case *corev1.Node:
		errs = append(errs, validateNode(o)...)
	case *corev1.PersistentVolume:
		if affinity := o.Spec.NodeAffinity; affinity != nil {
			errs = append(errs, validateNodeSelector(affinity.Required, specPath.Child("nodeAffinity", "required"))...)
		}
	case *corev1.PersistentVolumeClaim:
		errs = append(errs, validateSelector(o.Spec.Selector, specPath.Child("selector"))...)
	case *corev1.LimitRange:
		for i, item := range o.Spec.Limits {
			errs = append(errs, validateResources(item.Default, specPath.Child("limits").Index(i).Child("default"))...)
			errs = append(errs, validateResources(item.DefaultRequest, specPath.Child("limits").Index(i).Child("defaultRequest"))...)
		}
	case *corev1.ResourceQuota:
		errs = append(errs, validateQuota(&o.Spec)...)
	case *storagev1.StorageClass:
		if mode := o.VolumeBindingMode; mode != nil {
			errs = append(errs, validateOneOf(*mode, field.NewPath("volumeBindingMode"), storagev1.VolumeBindingImmediate, storagev1.VolumeBindingWaitForFirstConsumer)...)
		}
	case *nodev1.RuntimeClass:
		if o.Overhead != nil {
			errs = append(errs, validateResources(o.Overhead.PodFixed, field.NewPath("overhead", "podFixed"))...)
		}
	case *policyv1.PodDisruptionBudget:
		errs = append(errs, validateSelector(o.Spec.Selector, specPath.Child("selector"))...)
		errs = append(errs, validateIntOrPercent(o.Spec.MinAvailable, specPath.Child("minAvailable"))...)
		errs = append(errs, validateIntOrPercent(o.Spec.MaxUnavailable, specPath.Child("maxUnavailable"))...)
	default:
		errs = append(errs, validateController(o)...)
	}
	return errs
}

func joinErrors(errs field.ErrorList) string {
	const most = 5
	var parts []string
	for _, err := range errs[:min(len(errs), most)] {
		parts = append(parts, message.Escape(err.Field)+": "+err.ErrorBody())
	}
	if len(errs) > most {
		parts = append(parts, fmt.Sprintf("and %d more", len(errs)-most))
	}
	return strings.Join(parts, "; ")
}

func validateNode(node *corev1.Node) field.ErrorList {
	errs := validateResources(node.Status.Allocatable, statusPath.Child("allocatable"))
	errs = append(errs, validateResources(node.Status.Capacity, statusPath.Child("capacity"))...)
	for i, taint := range node.Spec.Taints {
		path := specPath.Child("taints").Index(i)
		if taint.Key == "" {
			errs = append(errs, field.Required(path.Child("key"), ""))
		}
		errs = append(errs, validateOneOf(taint.Effect, path.Child("effect"), taintEffects...)...)
	}
	return errs
}

// validateQuota is as strict as the API server, since a misspelt scope or resource would limit nothing.
func validateQuota(spec *corev1.ResourceQuotaSpec) field.ErrorList {
	var converted core.ResourceQuotaSpec
	if err := coreconversion.Convert_v1_ResourceQuotaSpec_To_core_ResourceQuotaSpec(spec, &converted, nil); err != nil {
		return field.ErrorList{field.InternalError(specPath, err)}
	}
	errs := corevalidation.ValidateResourceQuotaSpec(&converted, specPath)
	// They come in the order of a map.
	slices.SortStableFunc(errs, func(a, b *field.Error) int { return strings.Compare(a.Field, b.Field) })
	return errs
}

func validateController(o object) field.ErrorList {
	w := asWorkload(o)
	if w == nil {
		return nil
	}
	path, count := specPath, "replicas"
	var errs field.ErrorList
	switch o := o.(type) {
	case *batchv1.Job:
		count, errs = "parallelism", validateJob(&o.Spec, path)
	case *batchv1.CronJob:
		path = path.Child("jobTemplate", "spec")
		count, errs = "parallelism", validateJob(&o.Spec.JobTemplate.Spec, path)
	case *rollout:
		errs = o.validateStrategy()
	case *appsv1.Deployment:
		errs = validateStrategy(o.Spec.Strategy, path.Child("strategy"))
	}
	if w.Kind != policy.KindJob && w.Kind != policy.KindCronJob {
		errs = append(errs, apivalidation.ValidateNonnegativeField(int64(w.Replicas), path.Child(count))...)
	}
	if w.Replicas > limits.Pods {
		errs = append(errs, field.Invalid(path.Child(count), w.Replicas, fmt.Sprintf("is over the limit of %d pods", limits.Pods)))
	}
	if w.TemplateFrom == nil && reflect.ValueOf(w.Template).IsZero() {
		errs = append(errs, field.Required(path.Child("template"), ""))
	}
	errs = append(errs, apivalidation.ValidateNonnegativeField(int64(w.FirstOrdinal), path.Child("ordinals", "start"))...)
	errs = append(errs, validateSelector(w.Selector, path.Child("selector"))...)
	return append(errs, validatePodSpec(&w.Template.Spec, path.Child("template", "spec"))...)
}

func validateJob(job *batchv1.JobSpec, path *field.Path) field.ErrorList {
	errs := apivalidation.ValidateNonnegativeField(int64(ptr.Deref(job.Parallelism, 0)), path.Child("parallelism"))
	return append(errs, apivalidation.ValidateNonnegativeField(int64(ptr.Deref(job.Completions, 0)), path.Child("completions"))...)
}

func validateStrategy(strategy appsv1.DeploymentStrategy, path *field.Path) field.ErrorList {
	var errs field.ErrorList
	if strategy.Type != "" {
		errs = validateOneOf(strategy.Type, path.Child("type"), appsv1.RollingUpdateDeploymentStrategyType, appsv1.RecreateDeploymentStrategyType)
	}
	if update := strategy.RollingUpdate; update != nil {
		errs = append(errs, validateIntOrPercent(update.MaxSurge, path.Child("rollingUpdate", "maxSurge"))...)
		errs = append(errs, validateIntOrPercent(update.MaxUnavailable, path.Child("rollingUpdate", "maxUnavailable"))...)
	}
	return errs
}

func validateIntOrPercent(amount *intstr.IntOrString, path *field.Path) field.ErrorList {
	if amount == nil {
		return nil
	}
	if value, err := intstr.GetScaledValueFromIntOrPercent(amount, 100, true); err != nil || value < 0 {
		return field.ErrorList{field.Invalid(path, amount.String(), "must be a count or a percentage, and not negative")}
	}
	return nil
}

func validateSelector(selector *metav1.LabelSelector, path *field.Path) field.ErrorList {
	return metavalidation.ValidateLabelSelector(selector, metavalidation.LabelSelectorValidationOptions{}, path)
}

func validateOneOf[T ~string](value T, path *field.Path, allowed ...T) field.ErrorList {
	if slices.Contains(allowed, value) {
		return nil
	}
	return field.ErrorList{field.NotSupported(path, string(value), allowed)}
}
