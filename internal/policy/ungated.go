package policy

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
)

// The annotations that keep Karpenter and Cluster Autoscaler from removing a pod's node.
const (
	DoNotDisruptAnnotation = "karpenter.sh/do-not-disrupt"
	SafeToEvictAnnotation  = "cluster-autoscaler.kubernetes.io/safe-to-evict"
)

var protections = []struct{ key, value string }{{DoNotDisruptAnnotation, "true"}, {SafeToEvictAnnotation, "false"}}

// WrittenUngated is WrittenFor for a pod with no gate, whose node affinity cannot be changed. It
// gets the tolerations that it needs on the node. If it lacks its role's node rules, it also gets
// annotations, so that no autoscaler removes a pool that it would never bring back.
func WrittenUngated(pod *corev1.Pod, role *Role, node *corev1.Node) *corev1.Pod {
	if role == nil {
		return pod
	}
	out := *pod
	out.Spec.Tolerations = WithTolerations(pod.Spec.Tolerations, role.TolerationsToAdd(pod, node))
	if !role.hiddenIn(pod) {
		return &out
	}
	note, _ := writtenIn(pod)
	note.pod = pod.UID
	out.Annotations = make(map[string]string, len(pod.Annotations)+len(protections))
	maps.Copy(out.Annotations, pod.Annotations)
	for _, protection := range protections {
		if _, isSet := pod.Annotations[protection.key]; !isSet {
			out.Annotations[protection.key] = protection.value
			note.protections = append(note.protections, protection.key)
		}
	}
	return note.noteIn(&out)
}

// hiddenIn reports whether an autoscaler, which reads only the spec, could take a node without the
// role for a place for the pod. It looks for no place for a DaemonSet's pod.
func (r *Role) hiddenIn(pod *corev1.Pod) bool {
	return !r.confines(pod.Spec.NodeSelector, placementOf(&pod.Spec).required) && !IdentityOf(pod).NodeBound()
}

// Unseen reports whether the pod lacks its role's node rules, and the scheduler wrote none into it. r may be nil.
func (r *Role) Unseen(pod *corev1.Pod) bool {
	note, _ := writtenIn(pod)
	return r != nil && note.added.role == "" && r.hiddenIn(pod)
}
