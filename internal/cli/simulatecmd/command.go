// Package simulatecmd is the simulate command.
package simulatecmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/role-scheduler/role-scheduler/internal/cli/exit"
	"github.com/role-scheduler/role-scheduler/internal/cli/report"
	htmlreport "github.com/role-scheduler/role-scheduler/internal/cli/report/html"
	"github.com/role-scheduler/role-scheduler/internal/cli/version"
	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/sim/replay"
)

// New returns the command.
func New() *cobra.Command {
	var f flags
	cmd := compareCommand(&f)
	f.addTo(cmd)
	cmd.AddCommand(planCommand(&f), diffCommand(&f), explainCommand(&f), capacityCommand(&f), surviveCommand(&f), exportCommand(&f))
	return cmd
}

func compareCommand(f *flags) *cobra.Command {
	var failOn []string
	q := &question[replay.Report]{
		flags: f, inputOf: func(r *replay.Report) replay.Input { return r.Input },
		formats: formats[replay.Report]{"table": report.Table, "json": report.JSON[replay.Report], "html": htmlreport.Write},
	}
	cmd := &cobra.Command{
		Use:   "simulate -f PATH...",
		Short: "Replay a cluster through role-scheduler and the stock scheduler",
		Long: `simulate shows where a cluster's pods would go if they were placed again from the start. It changes nothing.
It places the pods that have a role or name role-scheduler; with no policy, it places all of them.
For the cluster as it is now, see plan and diff.

It compares four runs:
  recorded        the input as it is
  stock           the stock scheduler, on the pods as written
  stock-rendered  the stock scheduler, with each role's rules written into its pods
  role-scheduler  role-scheduler, on the pods as written

NODES is a name glob or a key=value selector. WORKLOAD and POD are NAME or NAMESPACE/NAME.
Exit status: 0 done, 1 if --fail-on finds something, 2 bad input or usage.`,
		Example: `  simulate -f cluster.json -f policy.yaml
  simulate --live -f policy.yaml --drain pool=old -o html > report.html
  helm template shop ./chart | simulate -n shop -f - -f nodes.yaml -f policy.yaml --fail-on pending`,
		Version: version.String(),
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("unknown command %q; each input needs a -f of its own, and the commands are plan, diff, explain, capacity, survive and export", args[0])
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			if i := slices.Index(failOn, "off-share"); i >= 0 {
				// So the other commands spell it.
				failOn[i] = "offShare"
			}
			if err := exit.OneOf("--fail-on", faultKeys(), failOn...); err != nil {
				return err
			}
			if runs := f.options.Runs; len(failOn) > 0 && len(runs) > 0 && !slices.Contains(runs, replay.RunRoleScheduler) {
				return errors.New("--fail-on checks the role-scheduler run, which --runs leaves out; add role-scheduler to --runs")
			}
			result, err := q.answer(cmd, replay.Run)
			if err != nil {
				return err
			}
			return verdict(result, failOn)
		},
	}
	q.addOutputFlag(cmd, "table")
	cmd.Flags().StringSliceVar(&failOn, "fail-on", nil, "exit 1 if the role-scheduler run has any of these `FAULTS`: "+strings.Join(faultKeys(), ", "))
	complete(cmd, "fail-on", faultKeys())
	return cmd
}

func faultKeys() []string {
	var keys []string
	for _, fault := range report.Faults() {
		keys = append(keys, fault.Key)
	}
	return keys
}

func verdict(result *replay.Report, failOn []string) error {
	var found []string
	if slices.Contains(failOn, "pending") {
		// A pod that is never evicted is never pending either, which must not pass for a good drain.
		failOn = append(slices.Clip(failOn), "blocked")
	}
	for _, fault := range report.Faults() {
		if slices.Contains(failOn, fault.Key) {
			if n := fault.Of(result.Run(replay.RunRoleScheduler).Summary); n > 0 {
				found = append(found, fmt.Sprintf("%d %s", n, fault.Key))
			}
		}
	}
	if len(found) > 0 {
		return exit.FindingsError("the role-scheduler run has " + strings.Join(found, ", "))
	}
	return nil
}

// aboutOne runs a question that takes one name, from wherever name finds it.
func aboutOne[T any](q *question[T], ask func(context.Context, *cluster.Snapshot, replay.Options, string) (*T, error), name func(args []string) string) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		_, err := q.answer(cmd, func(ctx context.Context, snap *cluster.Snapshot, opts replay.Options) (*T, error) {
			return ask(ctx, snap, opts, name(args))
		})
		return err
	}
}

func firstArg(args []string) string { return args[0] }

func oneArg(what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fmt.Errorf("%s takes one %s; see %s --help", cmd.Name(), what, cmd.CommandPath())
		}
		return nil
	}
}

func tableOrJSON[T any](f *flags, table func(io.Writer, *T) error, inputOf func(*T) replay.Input) *question[T] {
	return &question[T]{flags: f, inputOf: inputOf, formats: formats[T]{"table": table, "json": report.JSON[T]}}
}

func explainCommand(f *flags) *cobra.Command {
	q := tableOrJSON(f, report.Explanation, func(e *replay.Explanation) replay.Input { return e.Input })
	return q.addOutputFlag(&cobra.Command{
		Use: "explain POD", Short: "Tell why a pod has its role and its node, or what would place it",
		Long: `explain tells which role a pod has, and why each node won, lost or was refused. For a pending pod it lists
changes that would place it. POD is a pod's or a workload's NAME or NAMESPACE/NAME.

Pods that have a role are placed again first. Add --keep-bound to ask about the cluster as it is.`,
		Example: "  simulate explain shop/web --live --keep-bound",
		Args:    oneArg("pod or workload"), RunE: aboutOne(q, replay.Explain, firstArg),
	}, "table")
}

func capacityCommand(f *flags) *cobra.Command {
	q := tableOrJSON(f, report.Capacity, func(c *replay.CapacityReport) replay.Input { return c.Input })
	return q.addOutputFlag(&cobra.Command{
		Use: "capacity WORKLOAD", Short: "Count how many more replicas fit, and tell what runs out first",
		Long: `capacity adds replicas of a workload until one does not fit. WORKLOAD is NAME or NAMESPACE/NAME.

Pods that have a role are placed again first. Add --keep-bound to ask about the cluster as it is.`,
		Example: "  simulate capacity shop/web --live --keep-bound",
		Args:    oneArg("workload"), RunE: aboutOne(q, replay.Capacity, firstArg),
	}, "table")
}

func exportCommand(f *flags) *cobra.Command {
	q := &question[replay.Exported]{
		flags: f, inputOf: func(e *replay.Exported) replay.Input { return e.Input },
		formats: formats[replay.Exported]{"json": report.JSON[replay.Exported], "yaml": report.YAML[replay.Exported]},
	}
	return q.addOutputFlag(&cobra.Command{
		Use: "export", Short: "Print the simulated cluster as a snapshot for kube-scheduler-simulator", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := q.answer(cmd, replay.Export)
			return err
		},
	}, "json")
}
