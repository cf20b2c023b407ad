package rolectlcmd

import (
	"encoding/json"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/role-scheduler/role-scheduler/internal/adopt/audit"
	"github.com/role-scheduler/role-scheduler/internal/adopt/draft"
	"github.com/role-scheduler/role-scheduler/internal/cli/exit"
	"github.com/role-scheduler/role-scheduler/internal/cli/inputflags"
	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/message"
)

// withSnapshot gives a command the input flags, and runs it on what they name.
func withSnapshot(input *inputflags.Flags, cmd *cobra.Command, run func(*cobra.Command, *cluster.Snapshot) error) *cobra.Command {
	input.AddTo(cmd.Flags())
	cmd.Args = cobra.NoArgs
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		snap, err := input.Load(cmd)
		if err != nil {
			return err
		}
		return run(cmd, snap)
	}
	return cmd
}

func initCommand() *cobra.Command {
	return withSnapshot(&inputflags.Flags{}, &cobra.Command{
		Use:     "init -f PATH... | --live",
		Short:   "Draft a policy from the node selectors and tolerations that workloads have now",
		Example: "  rolectl init --live > policy.yaml",
	}, func(cmd *cobra.Command, snap *cluster.Snapshot) error {
		if len(snap.Pods)+len(snap.Workloads) == 0 {
			return errors.New("the input holds no pods or workloads to draft a policy from")
		}
		policies, warnings := draft.Policies(snap)
		text, err := draft.YAML(policies, draft.CountableNodes(snap))
		if err != nil {
			return err
		}
		message.Warn(cmd.ErrOrStderr(), warnings...)
		_, err = io.WriteString(cmd.OutOrStdout(), text)
		return err
	})
}

func auditCommand() *cobra.Command {
	var output string
	var input inputflags.Flags
	cmd := withSnapshot(&input, &cobra.Command{
		Use:   "audit -f PATH... | --live",
		Short: "Find the pods, workloads and nodes that do not follow the policies",
		Long: `audit finds the pods, workloads and nodes that do not follow the policies, and prints a command that
fixes each. Read the commands, and run them in the order shown.

Exit status: 0 no findings, 1 findings, 2 bad input or usage.`,
		Example: "  rolectl audit --live",
		PreRunE: func(*cobra.Command, []string) error { return exit.OneOf("-o", []string{"table", "json"}, output) },
	}, func(cmd *cobra.Command, snap *cluster.Snapshot) error {
		if len(snap.Policies) == 0 {
			return errNoPolicy
		}
		report := audit.Run(snap, input.Words()...)
		if err := writeAudit(cmd.OutOrStdout(), report, output); err != nil || len(report.Findings) == 0 {
			return err
		}
		return exit.FindingsError(message.Plural(len(report.Findings), "finding"))
	})
	cmd.Flags().StringVarP(&output, "output", "o", "table", "output `FORMAT`: table, json")
	return cmd
}

func writeAudit(w io.Writer, report *audit.Report, format string) error {
	if format == "table" {
		return report.WriteTable(w)
	}
	return writeJSON(w, report)
}

func writeJSON[T any](w io.Writer, report *T) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(report)
}
