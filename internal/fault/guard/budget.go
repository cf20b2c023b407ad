package guard

import (
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/fault"
)

// noDisruption heeds a budget that allows no eviction at any size. The API server would let a
// released pod go all the same, once its replacement is ready.
func noDisruption(pod *Pod) *Obstacle {
	for _, budget := range pod.Snapshot.DisruptionBudgets {
		if budget.Namespace != pod.Object.Namespace || !cluster.GuardedBy(budget)(pod.Object) {
			continue
		}
		most, least := budget.Spec.MaxUnavailable, budget.Spec.MinAvailable
		if most != nil && ofAHundred(most) == 0 || least != nil && least.Type == intstr.String && ofAHundred(least) >= 100 {
			return Because(fault.Budget, "disruption budget "+budget.Name+" asks for no disruption at any size", "relax the budget")
		}
	}
	return nil
}

func ofAHundred(amount *intstr.IntOrString) int {
	// The loader has refused amounts that do not parse.
	count, _ := intstr.GetScaledValueFromIntOrPercent(amount, 100, true)
	return count
}
