package rolectlcmd

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/role-scheduler/role-scheduler/internal/input"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// loadPolicies reads the paths of --policy.
func loadPolicies(cmd *cobra.Command, paths []string) ([]*v1alpha1.RolePolicy, error) {
	if len(paths) == 0 {
		return nil, errors.New("no policy: give --policy PATH")
	}
	snap, err := input.Load(cmd.Context(), paths, input.Options{Stdin: cmd.InOrStdin()})
	if err != nil {
		return nil, err
	}
	if len(snap.Policies) == 0 {
		return nil, fmt.Errorf("%s: holds no RolePolicy", strings.Join(paths, ", "))
	}
	message.Warn(cmd.ErrOrStderr(), snap.Warnings...)
	return snap.Policies, nil
}
