package simulatecmd

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/role-scheduler/role-scheduler/internal/cli/exit"
	"github.com/role-scheduler/role-scheduler/internal/cli/output"
	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/internal/sim/moveplan"
	"github.com/role-scheduler/role-scheduler/internal/sim/run"
)

func planCommand(f *flags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "List the fewest safe moves that mend the cluster as it is",
		Long: `plan lists, in order, the fewest moves that mend the cluster as it is, and the commands that make them.
Each move is tried in the simulator first. plan itself changes nothing.`,
		Example: "  simulate plan --live\n  simulate plan -f cluster.json -f policy.yaml --adopted",
		Args:    cobra.NoArgs,
	}
	var asked moveplan.Options
	cmd.Flags().StringSliceVar(&asked.Fix, "fix", nil, "fix only these `REASONS`: "+strings.Join(moveplan.Reasons(), ", ")+" (default all but draining and unpreferred)")
	cmd.Flags().BoolVar(&asked.AllowDowntime, "allow-downtime", false, "also evict a workload's only ready replica, if its replacement cannot start first")
	cmd.Flags().BoolVar(&asked.DeleteEmptyDirData, "delete-emptydir-data", false, "also move pods whose emptyDir data is then lost")
	cmd.Flags().BoolVar(&asked.RequestNodes, "request-nodes", false, "also list moves whose replacement waits for an autoscaler to add its node")
	cmd.Flags().BoolVar(&asked.Adopted, "adopted", false, "assume that every pod with a role already names role-scheduler")
	cmd.Flags().IntVar(&asked.MaxMoves, "max-moves", 0, "list at most `N` moves")
	complete(cmd, "fix", moveplan.Reasons())
	return question[report.MovePlan]{
		check: func() error {
			if err := exit.OneOf("--fix", moveplan.Reasons(), asked.Fix...); err != nil {
				return err
			}
			if cmd.Flags().Changed("max-moves") && asked.MaxMoves < 1 {
				return errors.New("--max-moves takes 1 or more; leave it out for no limit")
			}
			return nil
		},
		ask: func(ctx context.Context, snap *cluster.Snapshot, opts run.Options) (*report.MovePlan, error) {
			return moveplan.Make(ctx, snap, opts, asked)
		},
		isFrugal: true,
		inputOf:  func(r *report.MovePlan) report.Input { return r.Input },
		formats:  documentFormats(output.PlanDocument),
	}.command(cmd, f)
}
