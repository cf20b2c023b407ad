package workload

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/kubernetes/pkg/apis/core"
	coreconversion "k8s.io/kubernetes/pkg/apis/core/v1"
	"k8s.io/kubernetes/plugin/pkg/admission/limitranger"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
)

// Adopt returns a pod of the input as the scheduler should see it. To save memory, that is the pod
// itself where nothing has to change.
func (f *Factory) Adopt(pod *corev1.Pod) *corev1.Pod {
	adopted := *pod
	if pod.CreationTimestamp.IsZero() {
		// It is a manifest, which no API server has seen yet.
		adopted.Spec = *pod.Spec.DeepCopy()
		f.admit(&adopted)
	} else {
		f.resolvePriority(&adopted)
		f.resolveDevices(&adopted)
	}
	f.resolveVolumes(&adopted)
	before, after := &pod.Spec, &adopted.Spec
	if !pod.CreationTimestamp.IsZero() && after.Priority == before.Priority &&
		len(after.ResourceClaims) == len(before.ResourceClaims) && len(after.Volumes) == len(before.Volumes) {
		return pod
	}
	return &adopted
}

// admit does what the API server does to a new pod's placement. The pod must own its spec.
func (f *Factory) admit(pod *corev1.Pod) {
	f.resolvePriority(pod)
	f.applyLimitRanges(pod)
	f.applyRuntimeClass(pod)
	f.applyNamespace(pod)
	if namespace := f.namespaces[pod.Namespace]; namespace != nil && cmp.Or(namespace.Labels["pod-security.kubernetes.io/enforce"], "privileged") != "privileged" {
		f.warnings.Add("these namespaces enforce Pod Security, by which new pods are not checked here; kubectl apply --dry-run=server does that", pod.Namespace)
	}
	f.resolveDevices(pod)
	mergeLabelKeys(pod)
}

func (f *Factory) resolvePriority(pod *corev1.Pod) {
	if pod.Spec.Priority != nil {
		return
	}
	name := pod.Spec.PriorityClassName
	if class := f.priorityClasses[name]; class != nil {
		pod.Spec.Priority, pod.Spec.PreemptionPolicy = &class.Value, class.PreemptionPolicy
	} else if name != "" {
		f.warnings.Add("priority classes that the input lacks count as priority 0", name)
	}
}

func (f *Factory) applyLimitRanges(pod *corev1.Pod) {
	limitRanges := f.limitRanges[pod.Namespace]
	if len(limitRanges) == 0 {
		return
	}
	// The admission plugin works on the internal type. None of these steps has a way to fail.
	var internal core.Pod
	utilruntime.Must(coreconversion.Convert_v1_PodSpec_To_core_PodSpec(&pod.Spec, &internal.Spec, nil))
	for _, limitRange := range limitRanges {
		utilruntime.Must(limitranger.PodMutateLimitFunc(limitRange, &internal))
	}
	utilruntime.Must(coreconversion.Convert_core_PodSpec_To_v1_PodSpec(&internal.Spec, &pod.Spec, nil))
}

// LimitRefusal says why a LimitRange would not let the pod be created, or is empty.
func (f *Factory) LimitRefusal(pod *corev1.Pod) string {
	limitRanges := f.limitRanges[pod.Namespace]
	if len(limitRanges) == 0 {
		return ""
	}
	// A successor copies a pod that may be older than the LimitRange.
	fresh := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace}, Spec: *pod.Spec.DeepCopy()}
	f.applyLimitRanges(fresh)
	var internal core.Pod
	utilruntime.Must(coreconversion.Convert_v1_PodSpec_To_core_PodSpec(&fresh.Spec, &internal.Spec, nil))
	for _, limitRange := range limitRanges {
		if err := limitranger.PodValidateLimitFunc(limitRange, &internal); err != nil {
			return fmt.Sprintf("LimitRange %s refuses a new pod: %v", limitRange.Name, err)
		}
	}
	for _, container := range slices.Concat(fresh.Spec.InitContainers, fresh.Spec.Containers) {
		for _, name := range slices.Sorted(maps.Keys(container.Resources.Limits)) {
			if limit := container.Resources.Limits[name]; limit.Cmp(container.Resources.Requests[name]) < 0 {
				return fmt.Sprintf("container %s requests more %s than its limit of %s, which may be a LimitRange's default", container.Name, name, &limit)
			}
		}
	}
	return ""
}

func (f *Factory) applyRuntimeClass(pod *corev1.Pod) {
	if pod.Spec.RuntimeClassName == nil {
		return
	}
	class := f.runtimeClasses[*pod.Spec.RuntimeClassName]
	if class == nil {
		f.warnings.Add("runtime classes that the input lacks add no overhead and no node selector", *pod.Spec.RuntimeClassName)
		return
	}
	if class.Overhead != nil {
		pod.Spec.Overhead = class.Overhead.PodFixed
	}
	if class.Scheduling != nil {
		selector := map[string]string{}
		maps.Copy(selector, class.Scheduling.NodeSelector)
		maps.Copy(selector, pod.Spec.NodeSelector)
		pod.Spec.NodeSelector = selector
		pod.Spec.Tolerations = append(pod.Spec.Tolerations, class.Scheduling.Tolerations...)
	}
}

// mergeLabelKeys turns matchLabelKeys and mismatchLabelKeys into selector requirements. It
// replaces earlier ones, since a template taken from a live pod has those of the old revision.
func mergeLabelKeys(pod *corev1.Pod) {
	merge := func(selector *metav1.LabelSelector, keys []string, operator metav1.LabelSelectorOperator) {
		for _, key := range keys {
			value, ok := pod.Labels[key]
			if !ok || selector == nil {
				continue
			}
			others := slices.DeleteFunc(selector.MatchExpressions, func(r metav1.LabelSelectorRequirement) bool {
				return r.Key == key && r.Operator == operator
			})
			selector.MatchExpressions = slices.Concat(others, []metav1.LabelSelectorRequirement{{Key: key, Operator: operator, Values: []string{value}}})
		}
	}
	for _, term := range affinityTerms(pod.Spec.Affinity) {
		merge(term.LabelSelector, term.MatchLabelKeys, metav1.LabelSelectorOpIn)
		merge(term.LabelSelector, term.MismatchLabelKeys, metav1.LabelSelectorOpNotIn)
	}
	for _, constraint := range pod.Spec.TopologySpreadConstraints {
		merge(constraint.LabelSelector, constraint.MatchLabelKeys, metav1.LabelSelectorOpIn)
	}
}

// Creatable returns a copy of an admitted pod that an API server would take again, with no devices. It refuses
// label keys that are in the selector already, so they are left there only.
func Creatable(pod *corev1.Pod) *corev1.Pod {
	pod = pod.DeepCopy()
	pod.ManagedFields, pod.Spec.ResourceClaims = nil, nil
	mergeLabelKeys(pod)
	for _, term := range affinityTerms(pod.Spec.Affinity) {
		term.MatchLabelKeys, term.MismatchLabelKeys = nil, nil
	}
	for i := range pod.Spec.TopologySpreadConstraints {
		pod.Spec.TopologySpreadConstraints[i].MatchLabelKeys = nil
	}
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			// A table does not tell the image.
			containers[i].Image = cmp.Or(containers[i].Image, "unknown")
			containers[i].Resources.Claims = nil
		}
	}
	for i, owner := range pod.OwnerReferences {
		pod.OwnerReferences[i].UID = cmp.Or(owner.UID, types.UID(owner.Kind+"/"+owner.Name))
	}
	return pod
}

func affinityTerms(affinity *corev1.Affinity) []*corev1.PodAffinityTerm {
	var terms []*corev1.PodAffinityTerm
	add := func(required []corev1.PodAffinityTerm, preferred []corev1.WeightedPodAffinityTerm) {
		for i := range required {
			terms = append(terms, &required[i])
		}
		for i := range preferred {
			terms = append(terms, &preferred[i].PodAffinityTerm)
		}
	}
	if affinity != nil && affinity.PodAffinity != nil {
		add(affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution, affinity.PodAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	if affinity != nil && affinity.PodAntiAffinity != nil {
		add(affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution, affinity.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	return terms
}

// AsSized returns the pod with the resources that its template asks for under today's LimitRanges, as a running pod
// may have been resized. A container keeps its own where those give it none, for a webhook will do as it did before.
func (f *Factory) AsSized(pod *corev1.Pod, template *corev1.PodTemplateSpec) *corev1.Pod {
	fresh := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace}, Spec: *template.Spec.DeepCopy()}
	cluster.SetPodDefaults(fresh)
	f.applyLimitRanges(fresh)
	sized := *pod
	sized.Spec.InitContainers, sized.Spec.Containers = slices.Clone(pod.Spec.InitContainers), slices.Clone(pod.Spec.Containers)
	for _, wanted := range slices.Concat(fresh.Spec.InitContainers, fresh.Spec.Containers) {
		if container := containerNamed(&sized.Spec, wanted.Name); container != nil && len(wanted.Resources.Requests) > 0 {
			container.Resources = wanted.Resources
		}
	}
	sized.Spec.Resources = cmp.Or(fresh.Spec.Resources, pod.Spec.Resources)
	return &sized
}
