// Package rolectlcmd is the rolectl command. Nothing that it imports may link the scheduler.
package rolectlcmd

import (
	"github.com/spf13/cobra"

	"github.com/role-scheduler/role-scheduler/internal/cli/version"
)

// New returns the command.
func New() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rolectl",
		Short: "Draft, check, audit and apply RolePolicies",
		Long: `rolectl drafts, checks, audits and applies RolePolicies. It changes no cluster.

Exit status: 0 done, 1 for audit's findings, 2 bad input or usage.`,
		Version: version.String(),
		RunE:    runBare,
	}
	cmd.AddCommand(renderCommand())
	cmd.AddCommand(reviewCommands()...)
	return cmd
}
