package simulatecmd

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/cli/exit"
	"github.com/role-scheduler/role-scheduler/internal/cli/output"
	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/internal/sim/run"
	"github.com/role-scheduler/role-scheduler/internal/sim/survive"
)

// harms maps each word of survive's --fail-on to how much of that harm an outage does.
var harms = map[string]func(report.Outage) int{
	"down":           func(o report.Outage) int { return len(o.Down) },
	"badly-spread":   func(o report.Outage) int { return len(o.BadlySpread) },
	"single-replica": func(o report.Outage) int { return len(o.SingleReplica) },
	"stranded":       func(o report.Outage) int { return len(o.Stranded) },
	"stuck":          func(o report.Outage) int { return len(o.Stuck) },
	"preempted":      func(o report.Outage) int { return len(o.Preemptions) },
}

func surviveCommand(f *flags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "survive --by LABEL",
		Short: "Show what the loss of each node, zone or pool would do",
		Long: `survive loses each node, zone or pool in turn, and shows the harm. It does so for the cluster
as it is (the recorded run), and as role-scheduler would place it (the role-scheduler run).

--fail-on checks every run that is shown; --runs picks among them. It takes:
  badly-spread    a workload has several replicas, and loses all that are ready
  single-replica  a workload loses its only replica
  down            either of those
  stranded        a pod gets no new node, or had none to begin with
  stuck           a lost pod gets a new node only once it is removed by force
  preempted       a running pod is evicted to make room for a lost one

Exit status: 0 done, 1 if --fail-on finds something, 2 bad input or usage.`,
		Example: "  simulate survive --live --by zone --runs recorded --fail-on badly-spread,stranded",
		Args:    cobra.NoArgs,
	}
	var by string
	var failOn []string
	harmNames := slices.Sorted(maps.Keys(harms))
	cmd.Flags().StringVar(&by, "by", "node", "what is lost at once: a node, a zone, a pool, or the nodes that share a value of `LABEL`")
	cmd.Flags().StringSliceVar(&failOn, "fail-on", nil, "exit 1 if an outage causes any of these `HARMS`: "+strings.Join(harmNames, ", "))
	complete(cmd, "by", []string{"node", "zone", "pool"})
	complete(cmd, "fail-on", harmNames)
	return question[report.SurvivalReport]{
		check: func() error { return exit.OneOf("--fail-on", harmNames, failOn...) },
		ask: func(ctx context.Context, snap *cluster.Snapshot, opts run.Options) (*report.SurvivalReport, error) {
			opts.Gates = len(failOn) > 0
			return survive.Outages(ctx, snap, opts, by)
		},
		inputOf: func(r *report.SurvivalReport) report.Input { return r.Input },
		formats: formats[report.SurvivalReport]{"table": output.Survival, "html": documentFormats(output.SurvivalDocument)["html"]},
		verdict: func(r *report.SurvivalReport) error { return survivalVerdict(r, sets.List(sets.New(failOn...))) },
	}.command(cmd, f)
}

// survivalVerdict judges every run, so that a good fresh placement cannot hide a fragile cluster.
func survivalVerdict(result *report.SurvivalReport, failOn []string) error {
	var found []string
	for _, ofRun := range result.Runs {
		for _, harm := range failOn {
			outages := 0
			for _, outage := range ofRun.Outages {
				if harms[harm](outage) > 0 {
					outages++
				}
			}
			if outages > 0 {
				found = append(found, "the "+ofRun.Name+" run has "+harm+" in "+message.Plural(outages, "outage"))
			}
		}
	}
	if len(found) > 0 {
		return exit.FindingsError("--fail-on: " + strings.Join(found, "; "))
	}
	return nil
}
