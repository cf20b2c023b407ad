package cluster

import (
	"bytes"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// ownCostMark is all that a trimmed pod keeps of its managed fields. It says that the deletion cost is ours.
var ownCostMark = []metav1.ManagedFieldsEntry{{Manager: v1alpha1.ControllerName}}

// HasOwnCost reports whether role-controller, and no one else, has set the pod's deletion cost.
func HasOwnCost(pod *corev1.Pod) bool {
	if _, set := pod.Annotations[corev1.PodDeletionCost]; !set {
		return false
	}
	var owners []string
	for _, entry := range pod.ManagedFields {
		if entry == ownCostMark[0] || entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:`+corev1.PodDeletionCost+`"`)) {
			owners = append(owners, entry.Manager)
		}
	}
	return slices.Equal(owners, []string{v1alpha1.ControllerName})
}

// HasForeignCost reports whether the pod has a deletion cost that is not known to be role-controller's.
func HasForeignCost(pod *corev1.Pod) bool {
	_, set := pod.Annotations[corev1.PodDeletionCost]
	return set && !HasOwnCost(pod)
}

// TrimManagedFields drops an object's managed fields, but for what HasOwnCost needs.
func TrimManagedFields(object metav1.Object) {
	if pod, ok := object.(*corev1.Pod); ok && HasOwnCost(pod) {
		pod.ManagedFields = ownCostMark
		return
	}
	object.SetManagedFields(nil)
}
