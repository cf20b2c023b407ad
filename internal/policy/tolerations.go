package policy

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"github.com/role-scheduler/role-scheduler/internal/policy/limits"
)

// Tolerates reports whether any of the tolerations tolerates the taint.
func Tolerates(tolerations []corev1.Toleration, taint *corev1.Taint) bool {
	// Lt and Gt are allowed for: only a cluster that supports them has pods that use them.
	for i := range tolerations {
		if tolerations[i].ToleratesTaint(klog.Logger{}, taint, true) {
			return true
		}
	}
	return false
}

// Repels reports whether a taint keeps pods off its node, rather than only asking them to stay away.
func Repels(taint corev1.Taint) bool {
	return taint.Effect == corev1.TaintEffectNoSchedule || taint.Effect == corev1.TaintEffectNoExecute
}

// IsConditionTaint reports whether a taint tells of a node's state, not of its purpose.
func IsConditionTaint(taint corev1.Taint) bool {
	return strings.HasPrefix(taint.Key, limits.ReservedTaintPrefix)
}

// BlockingTaints returns the node's taints that keep out a pod with these tolerations.
func BlockingTaints(node *corev1.Node, tolerations []corev1.Toleration) []corev1.Taint {
	var blocking []corev1.Taint
	for i, taint := range node.Spec.Taints {
		if Repels(taint) && !Tolerates(tolerations, &node.Spec.Taints[i]) {
			blocking = append(blocking, taint)
		}
	}
	return blocking
}
