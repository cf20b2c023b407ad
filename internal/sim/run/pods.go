package run

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/internal/sim"
)

// notShown holds the kinds of fault for which a report's pod has no field.
var notShown = sets.New(fault.Assessed()...).Delete(fault.Misplaced, fault.Intruder, fault.Unenforced).UnsortedList()

// DescribePod returns one pod as a report has it, for a question that needs no whole report.
func (r *Run) DescribePod(p *sim.Pod) report.Pod {
	// The checks of a pod do not fail.
	faults, _ := r.Cluster.Assess([]*sim.Pod{p}, nil, slices.Concat(notShown, r.ignored)...)
	return r.podWithFaults(p, faults)
}

func (r *Run) podWithFaults(p *sim.Pod, faults []fault.Fault) report.Pod {
	pod := report.Pod{Namespace: p.Object.Namespace, Name: p.Object.Name, Workload: p.Identity.Name, Node: p.Node(), Reason: p.Reason}
	if p.Deleted {
		pod.Node, pod.Reason = "", "the pod was preempted, and nothing recreates it"
	}
	if p.RecordedNode != pod.Node {
		pod.From, pod.New = p.RecordedNode, p.RecordedNode == ""
	}
	if p.Role != nil {
		pod.Role = p.Role.Name
	}
	pod.Blocked, pod.Unchecked = p.Blocked, !r.Cluster.KnowsLabels(p.Node())
	pod.Misplaced, pod.Intruder, pod.Unenforced = has(faults, fault.Misplaced), has(faults, fault.Intruder), has(faults, fault.Unenforced)
	return pod
}

// DescribePreemptions returns preemptions as a report has them.
func DescribePreemptions(preemptions []sim.Preemption) []report.Preemption {
	var described []report.Preemption
	for _, p := range preemptions {
		victim := p.Victim
		entry := report.Preemption{
			Namespace: victim.Object.Namespace, Pod: victim.Object.Name, Workload: victim.Workload.Name,
			Node: p.Node, By: p.By.String(), Gone: victim.Deleted,
		}
		if victim.Role != nil {
			entry.Role = victim.Role.Name
		}
		if len(p.Budgets) > 0 {
			entry.Budgets = p.Budgets
		}
		if !victim.Deleted {
			entry.Successor = victim.Node()
		}
		described = append(described, entry)
	}
	return described
}
