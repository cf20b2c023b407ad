package workload

import (
	"cmp"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// controllerLabels are those that controllers add to a template's labels.
var controllerLabels = []string{
	appsv1.DefaultDeploymentUniqueLabelKey, policy.RolloutHashLabel,
	appsv1.ControllerRevisionHashLabelKey, appsv1.StatefulSetPodNameLabel, appsv1.PodIndexLabel,
}

// Origin tells how a pod of the input came about.
type Origin struct {
	// Current is set where the pod is of its workload's current template, as far as placement goes.
	Current bool
	// Admitted is set where our admission policy, and not its template, gave the pod its role's rules.
	Admitted bool

	// written is the pod without the rules from admission.
	written *corev1.Pod
	// template is what the pod was made from, or nil if the input does not tell.
	template *corev1.PodTemplateSpec
}

// OriginOf compares a pod with the manifest of its workload. role is the pod's, or nil.
func (f *Factory) OriginOf(pod *corev1.Pod, role *policy.Role, source *cluster.Manifest) Origin {
	origin := Origin{written: pod, template: f.recordedTemplate(pod, source)}
	template := cmp.Or(origin.template, &source.Template)
	record, templateRecord := pod.Annotations[v1alpha1.AppliedAnnotation], template.Annotations[v1alpha1.AppliedAnnotation]
	switch {
	case record != "" && (templateRecord == "" || origin.template != nil && record != templateRecord):
		origin.Admitted, origin.written = true, policy.RenderPod(pod, nil, true)
	case record == "" && role != nil && len(role.NodeTerms) > 0:
		origin.Admitted = role.CarriedBy(&pod.Spec) && !role.CarriedBy(&template.Spec) && template == &source.Template
	}

	revision := pod.Labels[appsv1.ControllerRevisionHashLabelKey]
	switch {
	case source.Kind == policy.KindJob || source.Kind == policy.KindCronJob:
		// A Job keeps the template that it started with.
		origin.Current = true
	case origin.template != nil:
		stable := source.Template
		stable.Labels = labels.Merge(stable.Labels, source.StableLabels)
		origin.Current = sameTemplate(origin.template, &source.Template) || sameTemplate(origin.template, &stable)
	case source.UpdateRevision != "" && revision != "":
		origin.Current = revision == source.UpdateRevision
	default:
		origin.Current = holdsTemplate(origin.written, &source.Template)
	}
	if origin.Current && origin.template == nil {
		origin.template = &source.Template
	}
	return origin
}

// recordedTemplate returns the template of the pod's ReplicaSet, or the one that a later manifest replaced.
func (f *Factory) recordedTemplate(pod *corev1.Pod, source *cluster.Manifest) *corev1.PodTemplateSpec {
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && owner.Kind == policy.KindReplicaSet {
		if replicaSet := f.replicaSets[pod.Namespace+"/"+owner.Name]; replicaSet != nil && source.Kind != policy.KindReplicaSet {
			return &replicaSet.Template
		}
	}
	return source.EarlierTemplate
}

func same[T any](a, b T) bool { return equality.Semantic.DeepEqual(a, b) }

func ownLabels(all map[string]string) map[string]string {
	own := maps.Clone(all)
	maps.DeleteFunc(own, func(key, _ string) bool { return slices.Contains(controllerLabels, key) })
	return own
}

// SameTemplate reports whether applying one manifest over the other would start no rollout.
func SameTemplate(a, b *cluster.Manifest) bool {
	return a.TemplateDigest == b.TemplateDigest && sameTemplate(&a.Template, &b.Template)
}

// IsMadeFrom reports whether the pod could be of the manifest's template, images included.
func (f *Factory) IsMadeFrom(pod *corev1.Pod, role *policy.Role, manifest *cluster.Manifest) bool {
	spec := &manifest.Template.Spec
	return f.OriginOf(pod, role, manifest).Current && !slices.ContainsFunc(slices.Concat(spec.InitContainers, spec.Containers), func(c corev1.Container) bool {
		running := containerNamed(&pod.Spec, c.Name)
		return running == nil || running.Image != c.Image
	})
}

func sameTemplate(a, b *corev1.PodTemplateSpec) bool {
	return maps.Equal(ownLabels(a.Labels), ownLabels(b.Labels)) && same(&a.Spec, &b.Spec)
}

// holdsTemplate reports whether the pod has all that the template says about placement. Webhooks may have added more.
func holdsTemplate(pod *corev1.Pod, template *corev1.PodTemplateSpec) bool {
	wanted := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels}, Spec: *template.Spec.DeepCopy()}
	cluster.SetPodDefaults(wanted)
	actual := pod.DeepCopy()
	mergeLabelKeys(wanted)
	mergeLabelKeys(actual)
	want, have := &wanted.Spec, &actual.Spec

	for _, container := range slices.Concat(want.InitContainers, want.Containers) {
		running := containerNamed(have, container.Name)
		if running == nil || !same(container.Ports, running.Ports) || !isSubset(container.Resources.Requests, running.Resources.Requests) {
			return false
		}
	}
	for _, toleration := range want.Tolerations {
		if !hasToleration(have.Tolerations, toleration) {
			return false
		}
	}
	wantAffinity, haveAffinity := ptr.Deref(want.Affinity, corev1.Affinity{}), ptr.Deref(have.Affinity, corev1.Affinity{})
	return isSubset(ownLabels(template.Labels), pod.Labels) && isSubset(want.NodeSelector, have.NodeSelector) &&
		unsetOrSame(wantAffinity.NodeAffinity, haveAffinity.NodeAffinity) &&
		unsetOrSame(wantAffinity.PodAffinity, haveAffinity.PodAffinity) &&
		unsetOrSame(wantAffinity.PodAntiAffinity, haveAffinity.PodAntiAffinity) &&
		unsetOrSame(want.TopologySpreadConstraints, have.TopologySpreadConstraints) &&
		unsetOrSame(want.Resources, have.Resources) &&
		unsetOrSame(want.PriorityClassName, have.PriorityClassName) &&
		unsetOrSame(want.RuntimeClassName, have.RuntimeClassName) &&
		(want.SchedulerName == corev1.DefaultSchedulerName || want.SchedulerName == have.SchedulerName)
}

func unsetOrSame[T any](want, have T) bool {
	var unset T
	return same(want, unset) || same(want, have)
}

func isSubset[M ~map[K]V, K comparable, V any](part, whole M) bool {
	for key, value := range part {
		if other, ok := whole[key]; !ok || !same(value, other) {
			return false
		}
	}
	return true
}

func hasToleration(tolerations []corev1.Toleration, wanted corev1.Toleration) bool {
	return slices.ContainsFunc(tolerations, func(t corev1.Toleration) bool { return policy.TolerationText(t) == policy.TolerationText(wanted) })
}

func containerNamed(spec *corev1.PodSpec, name string) *corev1.Container {
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		if i := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == name }); i >= 0 {
			return &containers[i]
		}
	}
	return nil
}
