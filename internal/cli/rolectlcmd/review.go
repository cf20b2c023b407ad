package rolectlcmd

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/role-scheduler/role-scheduler/internal/adopt/advice"
	"github.com/role-scheduler/role-scheduler/internal/adopt/audit"
	"github.com/role-scheduler/role-scheduler/internal/adopt/draft"
	"github.com/role-scheduler/role-scheduler/internal/cli/exit"
	"github.com/role-scheduler/role-scheduler/internal/cli/inputflags"
	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/message"
)

func reviewCommands() []*cobra.Command {
	return []*cobra.Command{validateCommand(), initCommand(), auditCommand(), admissionCommand()}
}

var errNoPolicy = errors.New("the input holds no RolePolicy; add -f POLICY")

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

func validateCommand() *cobra.Command {
	return withSnapshot(&inputflags.Flags{}, &cobra.Command{
		Use:   "validate -f POLICY [-f SNAPSHOT]",
		Short: "Report every error in policies and, with a snapshot, the roles that cannot work",
	}, func(cmd *cobra.Command, snap *cluster.Snapshot) error {
		if len(snap.Policies) == 0 {
			return errNoPolicy
		}
		message.Warn(cmd.ErrOrStderr(), advice.Warnings(snap)...)
		var page message.Page
		for _, p := range snap.Policies {
			page.Line("RolePolicy %s is valid", p.Name)
		}
		_, err := page.WriteTo(cmd.OutOrStdout())
		return err
	})
}

func initCommand() *cobra.Command {
	return withSnapshot(&inputflags.Flags{}, &cobra.Command{
		Use:   "init -f SNAPSHOT",
		Short: "Draft a policy from the selectors and tolerations in use",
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
		Use:     "audit -f PATH... | --live",
		Short:   "Find what breaks or escapes the policies, with the commands that mend it",
		PreRunE: func(*cobra.Command, []string) error { return exit.OneOf("-o", []string{"table", "json"}, output) },
	}, func(cmd *cobra.Command, snap *cluster.Snapshot) error {
		if len(snap.Policies) == 0 {
			return errNoPolicy
		}
		report := audit.Run(snap, input.Words()...)
		if err := writeAudit(cmd.OutOrStdout(), report, output); err != nil || len(report.Findings) == 0 {
			return err
		}
		return exit.FindingsError(fmt.Sprint("findings: ", len(report.Findings)))
	})
	cmd.Flags().StringVarP(&output, "output", "o", "table", "format: table, json")
	return cmd
}

func writeAudit(w io.Writer, report *audit.Report, format string) error {
	if format == "table" {
		return report.WriteTable(w)
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(report)
}
