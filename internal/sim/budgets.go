package sim

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// Budgets is the disruption controller and the Eviction API.
type Budgets struct {
	cluster *Cluster
	guards  map[*policyv1.PodDisruptionBudget]func(*corev1.Pod) bool
}

// guardOf parses a budget's selector only once.
func (b Budgets) guardOf(budget *policyv1.PodDisruptionBudget) func(*corev1.Pod) bool {
	if b.guards[budget] == nil {
		b.guards[budget] = cluster.GuardedBy(budget)
	}
	return b.guards[budget]
}

// Status counts a budget as the disruption controller does.
func (b Budgets) Status(budget *policyv1.PodDisruptionBudget) policyv1.PodDisruptionBudgetStatus {
	guards := b.guardOf(budget)
	var guarded []*Pod
	healthy := 0
	for _, p := range b.cluster.inNamespace[budget.Namespace] {
		if p.Deleted || p.orphaned() || !guards(p.Object) {
			continue
		}
		guarded = append(guarded, p)
		if p.Ready() {
			healthy++
		}
	}
	expected, spec := len(guarded), budget.Spec
	if spec.MaxUnavailable != nil || spec.MinAvailable != nil && spec.MinAvailable.Type == intstr.String {
		scale, scalable := b.scaleOf(guarded)
		if !scalable {
			return policyv1.PodDisruptionBudgetStatus{}
		}
		expected = scale
	}
	// The loader has refused amounts that do not parse.
	var desired int
	switch {
	case spec.MaxUnavailable != nil:
		unavailable, _ := intstr.GetScaledValueFromIntOrPercent(spec.MaxUnavailable, expected, true)
		desired = max(expected-unavailable, 0)
	case spec.MinAvailable != nil:
		desired, _ = intstr.GetScaledValueFromIntOrPercent(spec.MinAvailable, expected, true)
	default:
		expected = 0
	}
	status := policyv1.PodDisruptionBudgetStatus{CurrentHealthy: int32(healthy), DesiredHealthy: int32(desired), ExpectedPods: int32(expected)}
	if expected > 0 {
		status.DisruptionsAllowed = int32(max(healthy-desired, 0))
	}
	return status
}

// scaleOf sums the replicas that the pods' controllers ask for. It fails if one has no such number.
func (b Budgets) scaleOf(pods []*Pod) (scale int, scalable bool) {
	counted := sets.New[*Workload]()
	for _, p := range pods {
		w := p.Workload
		if counted.Has(w) || w.Kind == policy.KindPod {
			continue
		}
		counted.Insert(w)
		switch {
		case p.Identity.NodeBound() || w.IsJob():
			return 0, false
		case w.Source == nil:
			b.cluster.warn("budgets count the replicas of these workloads, which the input lacks; each is taken to have a scale subresource, and to want the pods that it has", w.String())
			scale += len(w.Replicas())
		case w.Source.EarlierTemplate != nil:
			// The pods are still those of the manifest that this one replaced.
			scale += max(int(w.Source.Replicas), len(w.Replicas()))
		default:
			scale += int(w.Source.Replicas)
		}
	}
	return scale, true
}

// Of returns the budgets that guard a pod.
func (b Budgets) Of(p *Pod) []*policyv1.PodDisruptionBudget {
	var budgets []*policyv1.PodDisruptionBudget
	for _, budget := range b.cluster.Snapshot.DisruptionBudgets {
		if budget.Namespace != p.Object.Namespace {
			continue
		}
		if p.FromTable {
			b.cluster.warn("a table does not give its pods' labels, so no budget is known to guard these workloads", p.Workload.String())
		}
		if b.guardOf(budget)(p.Object) {
			budgets = append(budgets, budget)
		}
	}
	return budgets
}

// Refusal says why the Eviction API would refuse the pod now, or is empty if it would not.
func (b Budgets) Refusal(p *Pod) string {
	budgets := b.Of(p)
	if len(budgets) == 0 || p.Node() == "" || p.Terminating() || p.Object.Status.Phase == corev1.PodPending {
		return ""
	}
	if len(budgets) > 1 {
		return "more than one disruption budget guards the pod, and the Eviction API refuses such a pod: " + message.List(namesOf(budgets))
	}
	budget := budgets[0]
	status := b.Status(budget)
	alwaysAllows := ptr.Deref(budget.Spec.UnhealthyPodEvictionPolicy, "") == policyv1.AlwaysAllow
	isMet := status.DesiredHealthy > 0 && status.CurrentHealthy >= status.DesiredHealthy
	switch {
	case status.DisruptionsAllowed > 0, !p.Ready() && (alwaysAllows || isMet):
		return ""
	case status.ExpectedPods == 0:
		return fmt.Sprintf("disruption budget %s allows no eviction, as it counts its pods' controllers' replicas and finds none to count; give it a whole number for minAvailable", budget.Name)
	}
	return fmt.Sprintf("disruption budget %s needs %s, and has %d", budget.Name, message.Plural(int(status.DesiredHealthy), "ready pod"), status.CurrentHealthy)
}

// AllowWhenWhole reports whether the pod has one budget, which allows an eviction when all the pods that it expects are ready.
func (b Budgets) AllowWhenWhole(p *Pod) bool {
	budgets := b.Of(p)
	if len(budgets) != 1 {
		return false
	}
	status := b.Status(budgets[0])
	return status.ExpectedPods > status.DesiredHealthy
}

func namesOf(budgets []*policyv1.PodDisruptionBudget) []string {
	names := make([]string, len(budgets))
	for i, budget := range budgets {
		names[i] = budget.Name
	}
	return names
}
