package workload

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// WithInjected returns the manifest with what webhooks evidently added to the pod, such as a sidecar.
func (o Origin) WithInjected(source *cluster.Manifest) *cluster.Manifest {
	injected := *source
	injected.Template = *source.Template.DeepCopy()
	next, pod := &injected.Template, o.written.DeepCopy()
	// Without the pod's own template, whatever the current one lacks may have been injected.
	before := cmp.Or(o.template, &source.Template)

	next.Labels = withAdded(next.Labels, before.Labels, ownLabels(pod.Labels))
	next.Spec.InitContainers = withSidecars(&next.Spec, &before.Spec, next.Spec.InitContainers, pod.Spec.InitContainers)
	next.Spec.Containers = withSidecars(&next.Spec, &before.Spec, next.Spec.Containers, pod.Spec.Containers)
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		written, earlier := containerNamed(&next.Spec, container.Name), containerNamed(&before.Spec, container.Name)
		if written == nil || earlier == nil {
			continue
		}
		// An autoscaler or a LimitRange that the input lacks will do as it did before.
		if same(written.Resources, earlier.Resources) && (o.template != nil || len(written.Resources.Requests)+len(written.Resources.Limits) == 0) {
			written.Resources = container.Resources
		}
	}
	if o.template != nil {
		keepInjectedPlacement(&next.Spec, &before.Spec, &pod.Spec)
		// A DaemonSet's pod has its node's name there.
		if source.Kind != policy.KindDaemonSet {
			keepIfUnchanged(&next.Spec.Affinity, before.Spec.Affinity, pod.Spec.Affinity)
		}
	}
	if next.Spec.PriorityClassName == pod.Spec.PriorityClassName {
		// The input may lack the class.
		next.Spec.Priority, next.Spec.PreemptionPolicy = pod.Spec.Priority, pod.Spec.PreemptionPolicy
	}
	if same(next.Spec.RuntimeClassName, pod.Spec.RuntimeClassName) {
		next.Spec.Overhead = pod.Spec.Overhead
	}
	return &injected
}

// keepInjectedPlacement needs the template that the pod was made from. Without that, a rule that
// was taken out of the template would pass for an injected one.
func keepInjectedPlacement(next, before, pod *corev1.PodSpec) {
	next.NodeSelector = withAdded(next.NodeSelector, before.NodeSelector, pod.NodeSelector)
	for _, toleration := range pod.Tolerations {
		if !hasToleration(before.Tolerations, toleration) && !hasToleration(next.Tolerations, toleration) {
			next.Tolerations = append(next.Tolerations, toleration)
		}
	}
	keepIfUnchanged(&next.TopologySpreadConstraints, before.TopologySpreadConstraints, pod.TopologySpreadConstraints)
	keepIfUnchanged(&next.SchedulerName, before.SchedulerName, pod.SchedulerName)
	keepIfUnchanged(&next.PriorityClassName, before.PriorityClassName, pod.PriorityClassName)
	keepIfUnchanged(&next.RuntimeClassName, before.RuntimeClassName, pod.RuntimeClassName)
}

// keepIfUnchanged takes the pod's value for a field in which the two templates agree.
func keepIfUnchanged[T any](next *T, before, pod T) {
	if same(*next, before) {
		*next = pod
	}
}

// withAdded returns next with the entries that the pod has and its template did not.
func withAdded(next, before, pod map[string]string) map[string]string {
	added := maps.Clone(pod)
	maps.DeleteFunc(added, func(key, _ string) bool {
		_, written := before[key]
		return written
	})
	return labels.Merge(added, next)
}

func withSidecars(next, before *corev1.PodSpec, written, running []corev1.Container) []corev1.Container {
	for _, container := range running {
		if containerNamed(before, container.Name) == nil && containerNamed(next, container.Name) == nil {
			written = append(written, container)
		}
	}
	return written
}
