package run

import (
	"slices"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/internal/sim"
)

// podsToDrain returns the pods that kubectl drain would evict.
func (r *Run) podsToDrain() []*sim.Pod {
	nodes := sets.List(r.WhatIfs.Drained)
	for _, node := range nodes {
		if !slices.ContainsFunc(r.Cluster.PodsOn(node), func(p *sim.Pod) bool { return p.RecordedNode != "" }) {
			r.Warnings.Add("the input has no pod on these nodes, so draining them evicts nothing; add the output of kubectl get pods -A -o yaml", node)
		}
	}
	return slices.DeleteFunc(r.Cluster.PodsOn(nodes...), func(p *sim.Pod) bool { return p.Identity.NodeBound() || p.Terminating() })
}

// drain evicts the pods, and writes down the budgets that stood in the way.
func (r *Run) drain(pods []*sim.Pod) error {
	pods = slices.DeleteFunc(pods, func(p *sim.Pod) bool { return p.Deleted || !r.WhatIfs.Drained.Has(p.Node()) })
	// The budgets are counted first, as an eviction changes both them and the pod.
	budgets, guarding := map[*policyv1.PodDisruptionBudget]*report.Budget{}, map[*sim.Pod][]*report.Budget{}
	for _, p := range pods {
		for _, pdb := range r.Cluster.Budgets.Of(p) {
			if budgets[pdb] == nil {
				budgets[pdb] = &report.Budget{Namespace: pdb.Namespace, Name: pdb.Name, Allowed: int(r.Cluster.Budgets.Status(pdb).DisruptionsAllowed)}
			}
			if p.Ready() || r.Cluster.Budgets.Refusal(p) != "" {
				budgets[pdb].Evicted++
			}
			guarding[p] = append(guarding[p], budgets[pdb])
		}
	}
	refused, err := r.Cluster.Drain(pods)
	if err != nil {
		return err
	}
	blocking := sets.New[*report.Budget]()
	for _, p := range refused {
		for _, budget := range guarding[p] {
			blocking.Insert(budget)
			budget.Overlaps = budget.Overlaps || len(guarding[p]) > 1
			budget.ForGood = budget.ForGood || p.Blocked != "" && !p.Deleted
		}
	}
	for _, pdb := range r.Cluster.Snapshot.DisruptionBudgets {
		if blocking.Has(budgets[pdb]) {
			r.addBlockingBudget(*budgets[pdb])
		}
	}
	for _, p := range pods {
		if r.WhatIfs.Drained.Has(p.Node()) && p.Blocked == "" && !p.Deleted {
			r.Warnings.Add("in the "+r.Name+" run, these pods come back to a drained node, as they tolerate its cordon", p.String())
		}
	}
	return nil
}

func (r *Run) addBlockingBudget(budget report.Budget) {
	r.blockingBudgets = append(r.blockingBudgets, budget)
	text := "these disruption budgets would block the drain until replacement pods are ready"
	if budget.ForGood {
		text = "these disruption budgets would block the drain for good"
	}
	// Any other budget blocks or not by where the run's scheduler puts the successors.
	if r.Name == report.RunRoleScheduler || r.Name == asIs || budget.Allowed == 0 {
		r.Warnings.Add(text, budget.Namespace+"/"+budget.Name)
	}
}
