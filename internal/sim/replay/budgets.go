package replay

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

// blockingBudgets returns the disruption budgets that allow fewer evictions than a drain needs.
func (r *run) blockingBudgets() ([]Budget, error) {
	if len(r.drained) == 0 {
		return nil, nil
	}
	var blocking []Budget
	for _, pdb := range r.snap.DisruptionBudgets {
		budget, err := r.judgeBudget(pdb)
		if err != nil {
			return nil, fmt.Errorf("PodDisruptionBudget %s/%s: %w", pdb.Namespace, pdb.Name, err)
		}
		if budget.Evicted <= budget.Allowed {
			continue
		}
		blocking = append(blocking, budget)
		text := "these disruption budgets would block the drain until replacement pods are ready"
		if budget.ForGood {
			text = "these disruption budgets would block the drain for good"
		}
		if r.name == RunRoleScheduler || budget.Allowed == 0 {
			r.warnings.Add(text, pdb.Namespace+"/"+pdb.Name)
		}
	}
	return blocking, nil
}

func (r *run) judgeBudget(pdb *policyv1.PodDisruptionBudget) (Budget, error) {
	budget := Budget{Namespace: pdb.Namespace, Name: pdb.Name}
	selector, err := metav1.LabelSelectorAsSelector(pdb.Spec.Selector)
	if err != nil {
		return budget, err
	}
	guards := func(pod *corev1.Pod) bool {
		return pod.Namespace == pdb.Namespace && pod.DeletionTimestamp == nil && selector.Matches(labels.Set(pod.Labels))
	}
	var expected, healthy, unready, homeless int
	for _, p := range r.Pods() {
		before := cmp.Or(r.evicted[p], p.Object)
		if !guards(before) {
			continue
		}
		expected++
		healthy += oneIf(before.Spec.NodeName != "" && !isUnready(before))
		if r.evicted[p] != nil && r.drained.Has(p.RecordedNode) {
			budget.Evicted++
			unready += oneIf(isUnready(before))
			homeless += oneIf(p.Node() == "" && !isUnready(before))
		}
	}
	needed, err := healthyNeeded(pdb.Spec, expected)
	budget.Allowed = max(healthy-needed, 0)
	// An unready pod may go for nothing while the budget is met, or if the budget says so.
	if healthy >= needed || ptr.Deref(pdb.Spec.UnhealthyPodEvictionPolicy, "") == policyv1.AlwaysAllow {
		budget.Evicted -= unready
	}
	// Each evicted pod that finds no new node uses up one of the allowed disruptions for good.
	budget.ForGood = homeless >= budget.Allowed
	return budget, err
}

func healthyNeeded(spec policyv1.PodDisruptionBudgetSpec, expected int) (int, error) {
	switch {
	case spec.MaxUnavailable != nil:
		unavailable, err := intstr.GetScaledValueFromIntOrPercent(spec.MaxUnavailable, expected, true)
		return max(expected-unavailable, 0), err
	case spec.MinAvailable != nil:
		return intstr.GetScaledValueFromIntOrPercent(spec.MinAvailable, expected, true)
	}
	return 0, nil
}

// isUnready is false for a pod whose conditions the input does not give.
func isUnready(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status != corev1.ConditionTrue
	})
}
