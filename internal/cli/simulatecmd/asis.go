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
	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/input"
	"github.com/role-scheduler/role-scheduler/internal/input/files"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/sim/replay"
)

// documentFormats returns the formats of a result that is laid out as a report.Document.
func documentFormats[T any](layOut func(*T) *report.Document) formats[T] {
	return formats[T]{
		"json":  report.JSON[T],
		"table": func(w io.Writer, result *T) error { return layOut(result).WriteTable(w) },
		"html":  func(w io.Writer, result *T) error { return htmlreport.WriteDocument(w, layOut(result)) },
	}
}

func planCommand(f *flags) *cobra.Command {
	var asked replay.PlanOptions
	q := &question[replay.MovePlan]{flags: f, formats: documentFormats(report.PlanDocument), inputOf: func(p *replay.MovePlan) replay.Input { return p.Input }}
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "List the fewest safe moves that mend the cluster as it is",
		Long: `plan lists, in order, the fewest moves that mend the cluster as it is, and the commands that make them.
Each move is tried in the simulator first. plan itself changes nothing.`,
		Example: "  simulate plan --live\n  simulate plan -f cluster.json -f policy.yaml --adopted",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := exit.OneOf("--fix", replay.PlanReasons(), asked.Fix...); err != nil {
				return err
			}
			if cmd.Flags().Changed("max-moves") && asked.MaxMoves < 1 {
				return errors.New("--max-moves takes 1 or more; leave it out for no limit")
			}
			_, err := q.answer(cmd, func(ctx context.Context, snap *cluster.Snapshot, opts replay.Options) (*replay.MovePlan, error) {
				return replay.Plan(ctx, snap, opts, asked)
			})
			return err
		},
	}
	cmd.Flags().StringSliceVar(&asked.Fix, "fix", nil, "fix only these `REASONS`: "+strings.Join(replay.PlanReasons(), ", ")+" (default all but unpreferred)")
	cmd.Flags().BoolVar(&asked.AllowDowntime, "allow-downtime", false, "also evict a workload's only ready replica, if its replacement cannot start first")
	cmd.Flags().BoolVar(&asked.Adopted, "adopted", false, "assume that every pod with a role already names role-scheduler")
	cmd.Flags().IntVar(&asked.MaxMoves, "max-moves", 0, "list at most `N` moves")
	complete(cmd, "fix", replay.PlanReasons())
	return q.addOutputFlag(cmd, "table")
}

func diffCommand(f *flags) *cobra.Command {
	var paths []string
	var surviveBy string
	q := &question[replay.ChangeReport]{flags: f, formats: documentFormats(report.DiffDocument), inputOf: func(c *replay.ChangeReport) replay.Input { return c.Input }}
	q.formats["markdown"] = func(w io.Writer, result *replay.ChangeReport) error {
		return report.DiffDocument(result).WriteMarkdown(w)
	}
	cmd := &cobra.Command{
		Use:   "diff -f CLUSTER --apply PATH",
		Short: "Tell what a change would make worse, as a gate for pull requests",
		Long: `diff applies manifests and policies as kubectl apply would, lets the controllers act, and compares
with the same cluster left alone. What-if flags count as part of the change. It changes no cluster.

-f, --policy and --live describe the cluster before the change. To try a new policy, give it to --apply.

Exit status: 0 if nothing gets worse, 1 if something does, 2 bad input or usage.`,
		Example: "  helm template shop ./chart | simulate diff --live -n shop --apply - -o markdown",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			change, err := loadChange(cmd, f, paths)
			if err != nil {
				return err
			}
			result, err := q.answer(cmd, func(ctx context.Context, snap *cluster.Snapshot, opts replay.Options) (*replay.ChangeReport, error) {
				return replay.Diff(ctx, snap, opts, change, surviveBy)
			})
			if err != nil || len(result.Worse) == 0 {
				return err
			}
			return exit.FindingsError("the change makes placement worse in " + message.Plural(len(result.Worse), "way"))
		},
	}
	cmd.Flags().StringArrayVar(&paths, "apply", nil, "read the change from `PATH`: a file, folder, archive, or - for standard input; can be repeated")
	cmd.Flags().StringVar(&surviveBy, "survive", "", "also compare outages: the loss of each node, zone or pool, or of the nodes that share a value of `LABEL`")
	complete(cmd, "survive", []string{"node", "zone", "pool"})
	return q.addOutputFlag(cmd, "table")
}

// loadChange returns nil where the what-ifs are the whole change.
func loadChange(cmd *cobra.Command, f *flags, paths []string) (*cluster.Snapshot, error) {
	whatIfs := len(f.addNodes) + len(f.labels) + len(f.taints) + len(f.scales) + len(f.options.Drains) + len(f.options.Rollouts)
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
