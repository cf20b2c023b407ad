package simulatecmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/role-scheduler/role-scheduler/internal/cli/output"
	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/internal/sim/explain"
	"github.com/role-scheduler/role-scheduler/internal/sim/run"
)

func explainCommand(f *flags) *cobra.Command {
	cmd := &cobra.Command{
		Use: "explain POD", Short: "Tell why a pod has its role and its node, or what would place it",
		Long: `explain tells which role a pod has, and why each node won, lost or was refused. For a pending pod it lists
changes that would place it. POD is a pod's or a workload's NAME or NAMESPACE/NAME.

The answer is for the cluster as it is. With --afresh, pods that have a role are placed again first.`,
		Example: "  simulate explain shop/web --live",
		Args:    oneArg("pod or workload"),
	}
	return question[report.Explanation]{
		check: f.asItIsUnlessAfresh(cmd),
		ask: func(ctx context.Context, snap *cluster.Snapshot, opts run.Options) (*report.Explanation, error) {
			return explain.Pod(ctx, snap, opts, cmd.Flags().Arg(0))
		},
		inputOf: func(r *report.Explanation) report.Input { return r.Input },
		formats: formats[report.Explanation]{"table": output.Explanation},
	}.command(cmd, f)
}
