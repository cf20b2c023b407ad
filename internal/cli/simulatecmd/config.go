package simulatecmd

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	configv1 "k8s.io/kube-scheduler/config/v1"

	"github.com/role-scheduler/role-scheduler/internal/cli/profiles"
	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/internal/sim/run"
)

// applyConfig takes the profiles of one --config. Those with RoleFit are ours, and the others stock's.
func applyConfig(ctx context.Context, flag string, opts *run.Options) (warnings []string, err error) {
	side, path, _ := strings.Cut(flag, "=")
	if side != report.RunStock && side != report.RunRoleScheduler {
		side, path = "", flag
	}
	sides, cfg, err := profiles.Read(ctx, path, side)
	if err != nil {
		return nil, fmt.Errorf("--config %s: %w", path, err)
	}
	opts.StockProfile, opts.RoleSchedulerProfile = cmp.Or(sides.Stock, opts.StockProfile), cmp.Or(sides.Ours, opts.RoleSchedulerProfile)
	if len(cfg.Extenders) > 0 {
		warnings = append(warnings, path+": extenders are not called")
	}
	if used := len(slices.DeleteFunc([]*configv1.KubeSchedulerProfile{sides.Stock, sides.Ours}, isNil)); used < len(cfg.Profiles) {
		warnings = append(warnings, path+": it has more profiles than are used; simulate takes one with RoleFit and one without, whichever scheduler a pod names")
	}
	return warnings, nil
}

func isNil(profile *configv1.KubeSchedulerProfile) bool { return profile == nil }
