package cluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// ExcludesRole names the pod's own rule that no node of its role meets: "nodeSelector", "node affinity"
// or "volume NAME". It is empty if some node meets them all, if the role has no node, and if any node's labels are unknown.
func (s *Snapshot) ExcludesRole(pod *corev1.Pod, role *policy.Role, nodes []*corev1.Node) string {
	if role == nil || len(role.NodeSelectors) == 0 || len(s.UnlabelledNodes) > 0 {
		return ""
	}
	nodes = slices.DeleteFunc(slices.Clone(nodes), func(node *corev1.Node) bool { return !role.HasNode(node) })
	if len(nodes) == 0 {
		return ""
	}
	leavesNone := func(spec corev1.PodSpec) bool {
		nodes = slices.DeleteFunc(nodes, func(node *corev1.Node) bool { return !policy.SelectsNode(&spec, node) })
		return len(nodes) == 0
	}
	if leavesNone(corev1.PodSpec{NodeSelector: pod.Spec.NodeSelector}) {
		return "nodeSelector"
	}
	// What a render or the scheduler added is the role's rule. A DaemonSet's pod has only its node's name there.
	own := policy.RenderPod(policy.BeforePlacement(pod), nil, true).Spec.Affinity
	if policy.IdentityOf(pod).Kind != policy.KindDaemonSet && leavesNone(corev1.PodSpec{Affinity: own}) {
		return "node affinity"
	}
	for _, volume := range pod.Spec.Volumes {
		if pv := s.VolumeOf(pod.Namespace, volume); pv != nil && pv.Spec.NodeAffinity != nil {
			required := pv.Spec.NodeAffinity.Required
			if leavesNone(corev1.PodSpec{Affinity: &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: required}}}) {
				return "volume " + volume.Name
			}
		}
	}
	return ""
}
