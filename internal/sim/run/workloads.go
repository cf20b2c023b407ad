package run

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/internal/sim"
)

func (r *Run) describeWorkload(workload *sim.Workload, faults []fault.Fault) report.WorkloadReport {
	w := report.WorkloadReport{Namespace: workload.Namespace, Name: workload.Name, Kind: workload.Kind, PerNode: map[string]int{}, PerZone: map[string]int{}}
	for _, p := range workload.Pods() {
		if p.Refused {
			w.Refused, w.Refusal = w.Refused+1, p.Reason
			r.Warnings.Add("in the "+r.Name+" run, a quota refuses pods of these workloads", workload.String())
		} else if p.NotCreated {
			w.NotCreated++
			r.Warnings.Add("in the "+r.Name+" run, these ordered StatefulSets stop at a pod that is not ready, and create none after it", workload.String())
		}
		if node := r.Cluster.Node(p.Node()); node != nil {
			w.PerNode[node.Name]++
			if zone, ok := node.Labels[corev1.LabelTopologyZone]; ok {
				w.PerZone[zone]++
			}
		}
	}
	w.LowestReady, w.BlockingBudgets = workload.FewestReady(), r.blockingBudgetsOf(workload)
	w.Even, w.OffShare = !has(faults, fault.Uneven), has(faults, fault.OffShare)
	if !w.Even {
		w.EmptyZones = r.emptyZones(workload.Pods()[0], w)
	}
	return w
}

func (r *Run) blockingBudgetsOf(workload *sim.Workload) []string {
	var names []string
	for _, budget := range r.blockingBudgets {
		isBudget := func(pdb *policyv1.PodDisruptionBudget) bool { return pdb.Name == budget.Name }
		isCovered := func(p *sim.Pod) bool { return slices.ContainsFunc(r.Cluster.Budgets.Of(p), isBudget) }
		if budget.Namespace == workload.Namespace && slices.ContainsFunc(workload.Pods(), isCovered) {
			names = append(names, budget.Name)
		}
	}
	return names
}

// describeShares fills in how the workload stands with its role's shares.
func (r *Run) describeShares(tally *policy.ShareTally, sample *sim.Pod, w *report.WorkloadReport) {
	status, served := tally.Status(sample.Role, w.Namespace, sample.Identity)
	if !served {
		return
	}
	if sample.Role.PoolsReplicas() {
		w.PooledBy = sample.Role.String()
	}
	missed := false
	for i, share := range status.Shares {
		w.Shares = append(w.Shares, report.Share{Share: share.String(), Have: status.Have[i], Want: share.Want(status.Replicas), Holds: share.Miss(status.Have[i], status.Replicas) == 0})
		missed = missed || !w.Shares[i].Holds
	}
	if missed && len(status.Shares) > 1 && (r.Name == report.RunRoleScheduler || r.Name == asIs) && !tally.CanHold(sample.Role, status.Replicas) {
		r.Warnings.Add("the shares of role "+sample.Role.String()+" cannot all hold on its nodes, and the earlier one wins, for these workloads",
			fmt.Sprintf("%s (%s)", sample.Workload, message.Plural(status.Replicas, "replica")))
	}
}
