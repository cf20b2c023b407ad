// Package simulate replays a snapshot through the upstream scheduler, in process, with the stock
// profile and with role-scheduler's. The same input gives the same placements, and no function
// changes the snapshot.
package simulate

import (
	"context"

	"github.com/role-scheduler/role-scheduler/internal/sim/replay"
	"github.com/role-scheduler/role-scheduler/pkg/snapshot"
)

// Run compares the runs.
func Run(ctx context.Context, snap *snapshot.Snapshot, opts Options) (*Report, error) {
	return replay.Run(ctx, snap, opts)
}

// Explain explains a pod. A workload's name stands for a pending pod of it, or else its first.
func Explain(ctx context.Context, snap *snapshot.Snapshot, opts Options, name string) (*Explanation, error) {
	return replay.Explain(ctx, snap, opts, name)
}

// Capacity adds replicas of a workload, after placement, until one finds no node.
func Capacity(ctx context.Context, snap *snapshot.Snapshot, opts Options, workload string) (*CapacityReport, error) {
	return replay.Capacity(ctx, snap, opts, workload)
}

// Survive takes away, in turn, the nodes that share a value of a label. Where no node has such a
// label, node, zone and pool stand for the usual ones.
func Survive(ctx context.Context, snap *snapshot.Snapshot, opts Options, by string) (*SurvivalReport, error) {
	return replay.Survive(ctx, snap, opts, by)
}

// Export returns the cluster at the end of one run, for kube-scheduler-simulator.
func Export(ctx context.Context, snap *snapshot.Snapshot, opts Options) (*Exported, error) {
	return replay.Export(ctx, snap, opts)
}

// RunNames returns the names of all runs.
func RunNames() []string { return replay.RunNames() }
