// Package explain tells why a pod is where it is, and what would place a pending one.
package explain

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/internal/sim/lookup"
	"github.com/role-scheduler/role-scheduler/internal/sim/run"
)

// Pod explains a pod. A workload's name stands for a pending pod of it, or else its first.
func Pod(ctx context.Context, snap *cluster.Snapshot, opts run.Options, name string) (*report.Explanation, error) {
	return run.One(ctx, snap, opts, func(r *run.Run) (*report.Explanation, error) {
		isMeant, err := lookup.Pods(r.Cluster, opts.Namespace, name)
		if err != nil {
			return nil, err
		}
		// Only the cluster at a pod's turn explains its node, so the first pod is watched then.
		var watched *sim.Pod
		var verdicts []report.NodeVerdict
		r.OnPlaced = func(p *sim.Pod) (err error) {
			if isMeant(p) && (watched == nil || watched == p || watched.Deleted) {
				watched = p
				verdicts, err = judgeNodes(r, p, p.Node())
			}
			return err
		}
		if err := r.Play(); err != nil {
			return nil, err
		}
		meant := slices.DeleteFunc(r.Cluster.Pods(), func(p *sim.Pod) bool { return !isMeant(p) })
		pending := slices.IndexFunc(meant, func(p *sim.Pod) bool { return p.Node() == "" })
		gone := slices.IndexFunc(r.Cluster.Preemptions(), func(p sim.Preemption) bool { return isMeant(p.Victim) })
		switch {
		case len(meant) == 0 && gone >= 0:
			return explain(r, r.Cluster.Preemptions()[gone].Victim, nil)
		case len(meant) == 0:
			return nil, fmt.Errorf("%q has no pod at the end of the %s run", name, r.Name)
		case pending >= 0:
			return explain(r, meant[pending], nil)
		case slices.Contains(meant, watched):
			return explain(r, watched, verdicts)
		}
		return explain(r, meant[0], nil)
	})
}

func explain(r *run.Run, p *sim.Pod, verdicts []report.NodeVerdict) (out *report.Explanation, err error) {
	out = &report.Explanation{
		TypeMeta: report.TypeMeta("Explanation"), Run: r.Name, Pod: r.DescribePod(p), Profile: string(r.Cluster.SchedulerOf(p)),
		Rule: r.Cluster.Policies.Why(p.Object), Nodes: verdicts, Fixes: []report.Fix{},
		NotCreated: p.NotCreated, RunsOn: p.RecordedNode, RunsOnFault: recordedFault(r, p), ExcludedBy: r.Cluster.Snapshot.ExcludesRole(p.Object, p.Role, r.Cluster.Nodes()),
	}
	if verdicts == nil {
		out.Stayed = p.Node() != "" && !p.Deleted
		out.Nodes, err = judgeNodes(r, p, "")
	}
	if err == nil && p.Queued() && !p.NotCreated {
		out.Fixes, err = findFixes(r, p)
	}
	out.Preemptions = run.DescribePreemptions(slices.DeleteFunc(slices.Clone(r.Cluster.Preemptions()), func(other sim.Preemption) bool {
		return other.Victim != p && other.By != p
	}))
	out.Input = r.Input()
	return out, err
}

// recordedFault judges the pod's node as the input has it, with no what-if applied.
func recordedFault(r *run.Run, p *sim.Pod) string {
	i := slices.IndexFunc(r.Given.Nodes, func(node *corev1.Node) bool { return node.Name == p.RecordedNode })
	if i < 0 || r.Given.UnlabelledNodes.Has(p.RecordedNode) {
		return ""
	}
	pod := fault.Pod{Object: p.Object, Identity: p.Identity, Policies: r.Cluster.Policies, Role: p.Role, Node: r.Given.Nodes[i]}
	// The checks of a pod do not fail.
	faults, _ := fault.Assess(fault.Subject{Pods: []fault.Pod{pod}}, slices.DeleteFunc(fault.Assessed(), fault.Kind.IsOfPlace)...)
	if len(faults) == 0 {
		return ""
	}
	return strings.TrimPrefix(faults[0].Message, p.RecordedNode+" ")
}
