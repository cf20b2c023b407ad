package simulatecmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/role-scheduler/role-scheduler/internal/cli/output"
	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/internal/sim/capacity"
	"github.com/role-scheduler/role-scheduler/internal/sim/run"
)

func capacityCommand(f *flags) *cobra.Command {
	cmd := &cobra.Command{
		Use: "capacity WORKLOAD", Short: "Count how many more replicas fit, and tell what runs out first",
		Long: `capacity adds replicas of a workload until one does not fit. WORKLOAD is NAME or NAMESPACE/NAME.

The answer is for the cluster as it is. With --afresh, pods that have a role are placed again first.`,
		Example: "  simulate capacity shop/web --live",
		Args:    oneArg("workload"),
	}
	return question[report.CapacityReport]{
		check: f.asItIsUnlessAfresh(cmd),
		ask: func(ctx context.Context, snap *cluster.Snapshot, opts run.Options) (*report.CapacityReport, error) {
			return capacity.Count(ctx, snap, opts, cmd.Flags().Arg(0))
		},
		inputOf: func(r *report.CapacityReport) report.Input { return r.Input },
		formats: formats[report.CapacityReport]{"table": output.Capacity},
	}.command(cmd, f)
}
