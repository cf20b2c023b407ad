package simulatecmd

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/role-scheduler/role-scheduler/internal/cli/exit"
	"github.com/role-scheduler/role-scheduler/internal/cli/output"
	htmlreport "github.com/role-scheduler/role-scheduler/internal/cli/output/html"
	"github.com/role-scheduler/role-scheduler/internal/cli/version"
	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/internal/sim/replay"
)

func replayCommand(f *flags) *cobra.Command {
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
	}
	var failOn []string
	cmd.Flags().StringSliceVar(&failOn, "fail-on", nil, "exit 1 if the role-scheduler run has any of these `FAULTS`: "+strings.Join(faultKeys(), ", "))
	complete(cmd, "fail-on", faultKeys())
	return question[report.Report]{
		check: func() error {
			if i := slices.Index(failOn, string(fault.OffShare)); i >= 0 {
				// So the other commands spell it.
				failOn[i] = "offShare"
			}
			if err := exit.OneOf("--fail-on", faultKeys(), failOn...); err != nil {
				return err
			}
			if runs := f.options.Runs; len(failOn) > 0 && len(runs) > 0 && !slices.Contains(runs, report.RunRoleScheduler) {
				return errors.New("--fail-on checks the role-scheduler run, which --runs leaves out; add role-scheduler to --runs")
			}
			return nil
		},
		ask:     replay.Compare,
		inputOf: func(r *report.Report) report.Input { return r.Input },
		formats: formats[report.Report]{"table": output.Table, "html": htmlreport.Write},
		verdict: func(r *report.Report) error { return replayVerdict(r, failOn) },
	}.command(cmd, f)
}

func faultKeys() []string {
	var keys []string
	for _, count := range output.Faults() {
		keys = append(keys, count.Key)
	}
	return keys
}

func replayVerdict(result *report.Report, failOn []string) error {
	var found []string
	if slices.Contains(failOn, string(fault.Pending)) {
		// A pod that is never evicted is never pending either, which must not pass for a good drain.
		failOn = append(slices.Clip(failOn), string(fault.Blocked))
	}
	for _, count := range output.Faults() {
		if slices.Contains(failOn, count.Key) {
			if n := count.Of(result.Run(report.RunRoleScheduler).Summary); n > 0 {
				found = append(found, fmt.Sprintf("%d %s", n, count.Key))
			}
		}
	}
	if len(found) > 0 {
		return exit.FindingsError("the role-scheduler run has " + strings.Join(found, ", "))
	}
	return nil
}
