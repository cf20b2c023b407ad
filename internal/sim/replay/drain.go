package replay

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/sim"
)

func (r *run) cordon(pick string) error {
	return r.editNodes(pick, func(node *corev1.Node) {
		sim.Cordon(node)
		r.drained.Insert(node.Name)
	})
}

// podsToDrain returns the pods that kubectl drain would evict.
func (r *run) podsToDrain() []*sim.Pod {
	nodes := sets.List(r.drained)
	for _, node := range nodes {
		if !slices.ContainsFunc(r.PodsOn(node), func(p *sim.Pod) bool { return p.RecordedNode != "" }) {
			r.warnings.Add("the input has no pod on these nodes, so draining them evicts nothing; add the output of kubectl get pods -A -o yaml", node)
		}
	}
	return slices.DeleteFunc(r.PodsOn(nodes...), func(p *sim.Pod) bool { return p.Identity.NodeBound() || p.Terminating() })
}

// drain evicts the pods, and writes down the budgets that stood in the way.
func (r *run) drain(pods []*sim.Pod) error {
	pods = slices.DeleteFunc(pods, func(p *sim.Pod) bool { return p.Deleted || !r.drained.Has(p.Node()) })
	// The budgets are counted first, as an eviction changes both them and the pod.
	budgets, guarding := map[*policyv1.PodDisruptionBudget]*Budget{}, map[*sim.Pod][]*Budget{}
	for _, p := range pods {
		for _, pdb := range r.Budgets.Of(p) {
			if budgets[pdb] == nil {
				budgets[pdb] = &Budget{Namespace: pdb.Namespace, Name: pdb.Name, Allowed: int(r.Budgets.Status(pdb).DisruptionsAllowed)}
			}
			budgets[pdb].Evicted += oneIf(p.Ready() || r.Budgets.Refusal(p) != "")
			guarding[p] = append(guarding[p], budgets[pdb])
		}
	}
	refused, err := r.Drain(pods)
	if err != nil {
		return err
	}
	blocking := sets.New[*Budget]()
	for _, p := range refused {
		for _, budget := range guarding[p] {
			blocking.Insert(budget)
			budget.ForGood = budget.ForGood || p.Blocked != "" && !p.Deleted
		}
	}
	for _, pdb := range r.Snapshot.DisruptionBudgets {
		if blocking.Has(budgets[pdb]) {
			r.addBlockingBudget(*budgets[pdb])
		}
	}
	for _, p := range pods {
		if r.drained.Has(p.Node()) && p.Blocked == "" && !p.Deleted {
			r.warnings.Add("in the "+r.name+" run, these pods come back to a drained node, as they tolerate its cordon", p.String())
		}
	}
	return nil
}

func (r *run) addBlockingBudget(budget Budget) {
	r.blockingBudgets = append(r.blockingBudgets, budget)
	text := "these disruption budgets would block the drain until replacement pods are ready"
	if budget.ForGood {
		text = "these disruption budgets would block the drain for good"
	}
	// Any other budget blocks or not by where the run's scheduler puts the successors.
	if r.name == RunRoleScheduler || r.name == runAsIs || budget.Allowed == 0 {
		r.warnings.Add(text, budget.Namespace+"/"+budget.Name)
	}
}
