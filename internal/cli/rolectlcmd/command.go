// Package rolectlcmd is the rolectl command. Nothing that it imports may link the scheduler.
package rolectlcmd

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/role-scheduler/role-scheduler/internal/cli/version"
)

const keepSchedulerHelp = "do not set schedulerName, so that pods stay with the scheduler they have"

var errNoPolicy = errors.New("the input holds no RolePolicy; give --policy PATH or -f PATH")

// New returns the command.
func New() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rolectl",
		Short: "Draft and check RolePolicies, and bring workloads under their roles",
		Long: `rolectl drafts and checks RolePolicies, and brings workloads under their roles.
Only move changes a cluster. The other commands print, and change no file.

Exit status: 0 done, 1 if audit or validate --strict finds something or a move fails, 2 bad input or usage.`,
		Version: version.String(),
		RunE:    runBare,
	}
	cmd.AddCommand(initCommand(), validateCommand(), auditCommand(), renderCommand(), admissionCommand(), moveCommand())
	return cmd
}
