// Package simulate replays a snapshot through the upstream scheduler, in process, with the stock
// profile and with role-scheduler's. The same input gives the same placements, and no function
// changes the snapshot.
package simulate

import (
	"context"

	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/internal/sim/capacity"
	"github.com/role-scheduler/role-scheduler/internal/sim/diff"
	"github.com/role-scheduler/role-scheduler/internal/sim/explain"
	"github.com/role-scheduler/role-scheduler/internal/sim/export"
	"github.com/role-scheduler/role-scheduler/internal/sim/moveplan"
	"github.com/role-scheduler/role-scheduler/internal/sim/replay"
	"github.com/role-scheduler/role-scheduler/internal/sim/survive"
	"github.com/role-scheduler/role-scheduler/pkg/snapshot"
)

// Run compares the runs.
func Run(ctx context.Context, snap *snapshot.Snapshot, opts Options) (*Report, error) {
	return replay.Compare(ctx, snap, opts)
}

// Plan starts from the cluster as it is, with the what-ifs applied, and finds the fewest safe moves that mend it.
func Plan(ctx context.Context, snap *snapshot.Snapshot, opts Options, planOpts PlanOptions) (*MovePlan, error) {
	return moveplan.Make(ctx, snap, opts, planOpts)
}

// Diff applies a change as kubectl apply would, with the what-ifs, and compares with the cluster left
// alone. Unless surviveBy is empty, it also compares outages, as Survive takes them. change may be nil.
func Diff(ctx context.Context, snap *snapshot.Snapshot, opts Options, change *snapshot.Snapshot, surviveBy string) (*ChangeReport, error) {
	return diff.Change(ctx, snap, opts, diff.Request{Apply: change, SurviveBy: surviveBy, NamespaceGiven: opts.Namespace != ""})
}

// Explain explains a pod. A workload's name stands for a pending pod of it, or else its first.
func Explain(ctx context.Context, snap *snapshot.Snapshot, opts Options, name string) (*Explanation, error) {
	return explain.Pod(ctx, snap, opts, name)
}

// Capacity adds replicas of a workload, after placement, until one finds no node.
func Capacity(ctx context.Context, snap *snapshot.Snapshot, opts Options, workload string) (*CapacityReport, error) {
	return capacity.Count(ctx, snap, opts, workload)
}

// Survive takes away, in turn, the nodes that share a value of a label. Where no node has such a
// label, node, zone and pool stand for the usual ones.
func Survive(ctx context.Context, snap *snapshot.Snapshot, opts Options, by string) (*SurvivalReport, error) {
	return survive.Outages(ctx, snap, opts, by)
}

// Export returns the cluster at the end of one run, for kube-scheduler-simulator.
func Export(ctx context.Context, snap *snapshot.Snapshot, opts Options) (*Exported, error) {
	return export.Cluster(ctx, snap, opts)
}

// RunNames returns the names of all runs.
func RunNames() []string { return report.RunNames() }
