package input

import (
	"errors"

	corev1 "k8s.io/api/core/v1"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

const (
	requiredField  = "requiredDuringSchedulingIgnoredDuringExecution"
	preferredField = "preferredDuringSchedulingIgnoredDuringExecution"
)

func validatePodSpec(spec *corev1.PodSpec, path *field.Path) field.ErrorList {
	errs := validateContainers(spec.InitContainers, path.Child("initContainers"))
	errs = append(errs, validateContainers(spec.Containers, path.Child("containers"))...)
	errs = append(errs, validateResources(spec.Overhead, path.Child("overhead"))...)
	if spec.Resources != nil {
		errs = append(errs, validateRequirements(spec.Resources, path.Child("resources"))...)
	}
	for i := range spec.Tolerations {
		errs = append(errs, validateToleration(&spec.Tolerations[i], path.Child("tolerations").Index(i))...)
	}
	for i := range spec.TopologySpreadConstraints {
		errs = append(errs, validateSpread(&spec.TopologySpreadConstraints[i], path.Child("topologySpreadConstraints").Index(i))...)
	}
	if spec.Affinity != nil {
		errs = append(errs, validateAffinity(spec.Affinity, path.Child("affinity"))...)
	}
	return errs
}

func validateContainers(containers []corev1.Container, path *field.Path) field.ErrorList {
	var errs field.ErrorList
	for i := range containers {
		errs = append(errs, validateRequirements(&containers[i].Resources, path.Index(i).Child("resources"))...)
	}
	return errs
}

func validateRequirements(resources *corev1.ResourceRequirements, path *field.Path) field.ErrorList {
	return append(validateResources(resources.Requests, path.Child("requests")), validateResources(resources.Limits, path.Child("limits"))...)
}

func validateToleration(toleration *corev1.Toleration, path *field.Path) field.ErrorList {
	var errs field.ErrorList
	if toleration.Effect != "" {
		errs = validateOneOf(toleration.Effect, path.Child("effect"), taintEffects...)
	}
	if toleration.Operator != "" {
		errs = append(errs, validateOneOf(toleration.Operator, path.Child("operator"),
			corev1.TolerationOpEqual, corev1.TolerationOpExists, corev1.TolerationOpLt, corev1.TolerationOpGt)...)
	}
	if toleration.Key == "" && toleration.Operator != corev1.TolerationOpExists {
		errs = append(errs, field.Required(path.Child("key"), "only operator Exists may go without"))
	}
	return errs
}

func validateSpread(constraint *corev1.TopologySpreadConstraint, path *field.Path) field.ErrorList {
	errs := validateOneOf(constraint.WhenUnsatisfiable, path.Child("whenUnsatisfiable"), corev1.DoNotSchedule, corev1.ScheduleAnyway)
	if constraint.MaxSkew < 1 {
		errs = append(errs, field.Invalid(path.Child("maxSkew"), constraint.MaxSkew, "must be at least 1"))
	}
	if constraint.TopologyKey == "" {
		errs = append(errs, field.Required(path.Child("topologyKey"), ""))
	}
	return append(errs, validateSelector(constraint.LabelSelector, path.Child("labelSelector"))...)
}

func validateAffinity(affinity *corev1.Affinity, path *field.Path) field.ErrorList {
	var errs field.ErrorList
	if a := affinity.NodeAffinity; a != nil {
		errs = validateNodeAffinity(a, path.Child("nodeAffinity"))
	}
	if a := affinity.PodAffinity; a != nil {
		errs = append(errs, validatePodTerms(a.RequiredDuringSchedulingIgnoredDuringExecution,
			a.PreferredDuringSchedulingIgnoredDuringExecution, path.Child("podAffinity"))...)
	}
	if a := affinity.PodAntiAffinity; a != nil {
		errs = append(errs, validatePodTerms(a.RequiredDuringSchedulingIgnoredDuringExecution,
			a.PreferredDuringSchedulingIgnoredDuringExecution, path.Child("podAntiAffinity"))...)
	}
	return errs
}

func validateNodeAffinity(affinity *corev1.NodeAffinity, path *field.Path) field.ErrorList {
	errs := validateNodeSelector(affinity.RequiredDuringSchedulingIgnoredDuringExecution, path.Child(requiredField))
	preferred, path := affinity.PreferredDuringSchedulingIgnoredDuringExecution, path.Child(preferredField)
	for i, term := range preferred {
		errs = append(errs, validateWeight(term.Weight, path.Index(i))...)
	}
	_, err := nodeaffinity.NewPreferredSchedulingTerms(preferred, field.WithPath(path))
	return append(errs, fieldErrors(err, path)...)
}

func validateNodeSelector(selector *corev1.NodeSelector, path *field.Path) field.ErrorList {
	if selector == nil {
		return nil
	}
	_, err := nodeaffinity.NewNodeSelector(selector, field.WithPath(path))
	return fieldErrors(err, path)
}

// fieldErrors takes apart an error of package nodeaffinity.
func fieldErrors(err error, path *field.Path) field.ErrorList {
	if err == nil {
		return nil
	}
	var errs field.ErrorList
	for _, part := range utilerrors.Flatten(utilerrors.NewAggregate([]error{err})).Errors() {
		fieldErr, ok := errors.AsType[*field.Error](part)
		if !ok {
			fieldErr = field.Invalid(path, field.OmitValueType{}, part.Error())
		}
		errs = append(errs, fieldErr)
	}
	return errs
}

func validatePodTerms(required []corev1.PodAffinityTerm, preferred []corev1.WeightedPodAffinityTerm, path *field.Path) field.ErrorList {
	var errs field.ErrorList
	for i := range required {
		errs = append(errs, validatePodTerm(&required[i], path.Child(requiredField).Index(i))...)
	}
	for i := range preferred {
		termPath := path.Child(preferredField).Index(i)
		errs = append(errs, validateWeight(preferred[i].Weight, termPath)...)
		errs = append(errs, validatePodTerm(&preferred[i].PodAffinityTerm, termPath.Child("podAffinityTerm"))...)
	}
	return errs
}

func validatePodTerm(term *corev1.PodAffinityTerm, path *field.Path) field.ErrorList {
	errs := validateSelector(term.LabelSelector, path.Child("labelSelector"))
	if term.TopologyKey == "" {
		errs = append(errs, field.Required(path.Child("topologyKey"), ""))
	}
	return append(errs, validateSelector(term.NamespaceSelector, path.Child("namespaceSelector"))...)
}

func validateWeight(weight int32, term *field.Path) field.ErrorList {
	if weight < 1 || weight > 100 {
		return field.ErrorList{field.Invalid(term.Child("weight"), weight, "must be from 1 to 100")}
	}
	return nil
}
