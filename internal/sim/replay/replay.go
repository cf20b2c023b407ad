// Package replay places the pods of the input again, once for each run, and compares the runs.
package replay

import (
	"context"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/internal/sim/run"
)

// Compare makes the runs that the options pick, or else all of them.
func Compare(ctx context.Context, snap *cluster.Snapshot, opts run.Options) (*report.Report, error) {
	out := &report.Report{TypeMeta: report.TypeMeta("SimulationReport")}
	describe := func(r *run.Run) error {
		out.Nodes = r.DescribeNodes()
		return nil
	}
	var err error
	out.Runs, out.Input, err = run.Each(ctx, snap, opts, report.RunNames(), describe, func(r *run.Run) (report.RunReport, error) {
		if err := r.Play(); err != nil {
			return report.RunReport{}, err
		}
		result, _, err := r.Report()
		if err == nil {
			result.Nodes, err = describeLoads(r)
		}
		return result, err
	})
	if err != nil {
		return nil, err
	}
	out.Afresh = run.HasBoundPods(snap) && opts.LiftsPods() && out.Runs[len(out.Runs)-1].Name != report.RunRecorded
	return out, nil
}
