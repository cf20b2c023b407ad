package simulatecmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/role-scheduler/role-scheduler/internal/cli/exit"
	"github.com/role-scheduler/role-scheduler/internal/cli/output"
	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/input"
	"github.com/role-scheduler/role-scheduler/internal/input/files"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/internal/sim/diff"
	"github.com/role-scheduler/role-scheduler/internal/sim/run"
)

func diffCommand(f *flags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff -f CLUSTER --apply PATH",
		Short: "Tell what a change would make worse, as a gate for pull requests",
		Long: `diff applies manifests and policies as kubectl apply would, lets the controllers act, and compares
with the same cluster left alone. What-if flags count as part of the change. It changes no cluster.

-f, --policy and --live describe the cluster before the change. To try a new policy, give it to --apply.

Exit status: 0 if nothing gets worse, 1 if something does, 2 bad input or usage.`,
		Example: "  helm template shop ./chart | simulate diff --live -n shop --apply - -o markdown",
		Args:    cobra.NoArgs,
	}
	var paths, deletePaths []string
	var request diff.Request
	cmd.Flags().StringArrayVar(&paths, "apply", nil, "read the change from `PATH`: a file, folder, archive, or - for standard input; can be repeated")
	cmd.Flags().StringArrayVar(&deletePaths, "delete", nil, "delete the workloads, budgets, quotas and policies in `PATH`, as kubectl delete -f would; can be repeated")
	cmd.Flags().BoolVar(&request.AllowDowntime, "allow-downtime", false, "accept that a drain evicts a workload's last ready replica")
	cmd.Flags().StringVar(&request.SurviveBy, "survive", "", "also compare outages: the loss of each node, zone or pool, or of the nodes that share a value of `LABEL`")
	complete(cmd, "survive", []string{"node", "zone", "pool"})
	writers := documentFormats(output.DiffDocument)
	writers["markdown"] = func(w io.Writer, r *report.ChangeReport) error { return output.DiffDocument(r).WriteMarkdown(w) }
	return question[report.ChangeReport]{
		check: func() error { return loadChange(cmd, f, paths, deletePaths, &request) },
		ask: func(ctx context.Context, snap *cluster.Snapshot, opts run.Options) (*report.ChangeReport, error) {
			return diff.Change(ctx, snap, opts, request)
		},
		isFrugal: true,
		inputOf:  func(r *report.ChangeReport) report.Input { return r.Input },
		formats:  writers,
		verdict: func(r *report.ChangeReport) error {
			if len(r.Worse) == 0 {
				return nil
			}
			return exit.FindingsError("the change makes placement worse in " + message.Plural(len(r.Worse), "way"))
		},
	}.command(cmd, f)
}

// loadChange reads what is to be applied and deleted. The what-ifs may be the whole change.
func loadChange(cmd *cobra.Command, f *flags, apply, remove []string, request *diff.Request) (err error) {
	whatIfs := len(f.addNodes) + len(f.labels) + len(f.taints) + len(f.scales) + len(f.options.Cordons) + len(f.options.Drains) + len(f.options.Rollouts)
	if len(apply)+len(remove)+whatIfs == 0 {
		return errors.New("no change: give --apply PATH, --delete PATH or a what-if flag; see simulate diff --help")
	}
	var readers []string
	for i, paths := range [][]string{f.input.Paths, f.input.PolicyPaths, apply, remove} {
		if slices.Contains(paths, files.StdinPath) {
			readers = append(readers, []string{"-f", "--policy", "--apply", "--delete"}[i])
		}
	}
	if len(readers) > 1 {
		return fmt.Errorf("%s and %s cannot both read standard input", readers[0], readers[1])
	}
	request.NamespaceGiven = cmd.Flags().Changed("namespace")
	options := input.Options{Namespace: f.input.Namespace, Stdin: cmd.InOrStdin()}
	if len(apply) > 0 {
		if request.Apply, err = input.Load(cmd.Context(), apply, options); err != nil {
			return fmt.Errorf("--apply: %w", err)
		}
	}
	if len(remove) > 0 {
		if request.Delete, err = input.Load(cmd.Context(), remove, options); err != nil {
			return fmt.Errorf("--delete: %w", err)
		}
	}
	return nil
}
