package cluster

import (
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// GuardedBy returns a test for the pods that the budget guards.
func GuardedBy(budget *policyv1.PodDisruptionBudget) func(*corev1.Pod) bool {
	selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
	return func(pod *corev1.Pod) bool {
		return err == nil && pod.Namespace == budget.Namespace && selector.Matches(labels.Set(pod.Labels))
	}
}
