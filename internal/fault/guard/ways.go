package guard

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/cluster/workload"
	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// WhyNoSurge says why a new pod may not start beside this one, whatever room there is, or is empty.
func WhyNoSurge(pod *Pod) string {
	switch {
	case pod.Identity.Kind != policy.KindDeployment:
		return "a " + pod.Identity.Kind + " starts no new pod beside the old one"
	case pod.Manifest == nil:
		return "the input lacks its Deployment, so its strategy is not known"
	case slices.ContainsFunc(slices.Concat(pod.Object.Spec.Volumes, pod.Manifest.Template.Spec.Volumes), pod.isForOneNode):
		return "it has a volume that may be for one node only"
	case !workload.Surges(pod.Manifest):
		return "its Deployment's strategy never runs a new pod beside the old ones"
	}
	return WhoLetsGo(pod.Object, pod.Snapshot)
}

// WhoLetsGo names a Service or a budget that would no longer count the pod once it is released, or is empty.
func WhoLetsGo(pod *corev1.Pod, snap *cluster.Snapshot) string {
	const selectsByHash = " selects it by " + appsv1.DefaultDeploymentUniqueLabelKey + ", which a surge takes away"
	released := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Labels: maps.Clone(pod.Labels)}}
	delete(released.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
	for _, budget := range snap.DisruptionBudgets {
		if budget.Namespace == pod.Namespace && cluster.GuardedBy(budget)(pod) && !cluster.GuardedBy(budget)(released) {
			return "disruption budget " + budget.Name + selectsByHash
		}
	}
	for _, service := range snap.Services {
		selector := labels.ValidatedSetSelector(service.Spec.Selector)
		if service.Namespace == pod.Namespace && selector.Matches(labels.Set(pod.Labels)) && !selector.Matches(labels.Set(released.Labels)) {
			return "Service " + service.Name + selectsByHash
		}
	}
	return ""
}

func (p *Pod) isForOneNode(v corev1.Volume) bool {
	if claim := p.Snapshot.ClaimOf(p.Object.Namespace, v); claim != nil {
		return !cluster.IsForManyNodes(claim)
	}
	return v.EmptyDir == nil && v.Ephemeral == nil && v.NFS == nil && v.CSI == nil && v.Image == nil && v.HostPath == nil
}

// WouldGoDown objects to evicting the last of a workload's ready replicas, unless downtime is allowed.
func WouldGoDown(pod *Pod, readyReplicas int) *Obstacle {
	if readyReplicas > 1 || pod.AllowDowntime || cluster.Says(v1alpha1.AllowDowntimeAnnotation, pod.Object, pod.Manifest) {
		return nil
	}
	return Because(fault.Downtime, "it is the only ready replica", "add a replica, or allow downtime")
}
