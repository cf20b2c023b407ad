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
	var paths []string
	var surviveBy string
	var change *cluster.Snapshot
	cmd.Flags().StringArrayVar(&paths, "apply", nil, "read the change from `PATH`: a file, folder, archive, or - for standard input; can be repeated")
	cmd.Flags().StringVar(&surviveBy, "survive", "", "also compare outages: the loss of each node, zone or pool, or of the nodes that share a value of `LABEL`")
	complete(cmd, "survive", []string{"node", "zone", "pool"})
	writers := documentFormats(output.DiffDocument)
	writers["markdown"] = func(w io.Writer, r *report.ChangeReport) error { return output.DiffDocument(r).WriteMarkdown(w) }
	return question[report.ChangeReport]{
		check: func() (err error) {
			change, err = loadChange(cmd, f, paths)
			return err
		},
		ask: func(ctx context.Context, snap *cluster.Snapshot, opts run.Options) (*report.ChangeReport, error) {
			return diff.Change(ctx, snap, opts, change, surviveBy)
		},
		inputOf: func(r *report.ChangeReport) report.Input { return r.Input },
		formats: writers,
		verdict: func(r *report.ChangeReport) error {
			if len(r.Worse) == 0 {
				return nil
			}
			return exit.FindingsError("the change makes placement worse in " + message.Plural(len(r.Worse), "way"))
		},
	}.command(cmd, f)
}

// loadChange returns nil where the what-ifs are the whole change.
func loadChange(cmd *cobra.Command, f *flags, paths []string) (*cluster.Snapshot, error) {
	whatIfs := len(f.addNodes) + len(f.labels) + len(f.taints) + len(f.scales) + len(f.options.Cordons) + len(f.options.Drains) + len(f.options.Rollouts)
	switch {
	case len(paths) == 0 && whatIfs == 0:
		return nil, errors.New("no change: give --apply PATH or a what-if flag; see simulate diff --help")
	case len(paths) == 0:
		return nil, nil
	case slices.Contains(paths, files.StdinPath) && slices.Contains(f.input.Paths, files.StdinPath):
		return nil, errors.New("-f and --apply cannot both read standard input")
	case slices.Contains(paths, files.StdinPath) && slices.Contains(f.input.PolicyPaths, files.StdinPath):
		return nil, errors.New("--policy and --apply cannot both read standard input")
	}
	change, err := input.Load(cmd.Context(), paths, input.Options{Namespace: f.input.Namespace, Stdin: cmd.InOrStdin()})
	if err != nil {
		return nil, fmt.Errorf("--apply: %w", err)
	}
	return change, nil
}
