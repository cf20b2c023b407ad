package simulatecmd

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/utils/ptr"

	"github.com/role-scheduler/role-scheduler/internal/input/files"
	schedulerconfig "github.com/role-scheduler/role-scheduler/internal/scheduling/config"
	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
	"github.com/role-scheduler/role-scheduler/internal/sim/replay"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// applyConfig takes the profiles of one --config. Those with RoleFit are ours, and the others stock's.
func applyConfig(ctx context.Context, flag string, opts *replay.Options) (warnings []string, err error) {
	side, path, _ := strings.Cut(flag, "=")
	if side != replay.RunStock && side != replay.RunRoleScheduler {
		side, path = "", flag
	}
	cfg, err := readConfig(path)
	if err != nil {
		return nil, fmt.Errorf("--config %s: %w", path, err)
	}
	profiles := sidesOf(cfg, side)
	if profiles == (engine.Profiles{}) {
		return nil, fmt.Errorf("--config %s: it has no profile for the %s side", path, side)
	}
	// Only building the profiles finds a plugin that this program lacks, or one that undoes RoleFit.
	trial, err := engine.New(ctx, engine.Config{Profiles: profiles})
	if err != nil {
		return nil, fmt.Errorf("--config %s: %w", path, err)
	}
	trial.Close()
	opts.StockProfile, opts.RoleSchedulerProfile = cmp.Or(profiles.Stock, opts.StockProfile), cmp.Or(profiles.Ours, opts.RoleSchedulerProfile)
	if len(cfg.Extenders) > 0 {
		warnings = append(warnings, path+": extenders are not called")
	}
	if used := len(slices.DeleteFunc([]*configv1.KubeSchedulerProfile{profiles.Stock, profiles.Ours}, isNil)); used < len(cfg.Profiles) {
		warnings = append(warnings, path+": only one profile for each side is used, whichever scheduler a pod names")
	}
	return warnings, nil
}

func isNil(profile *configv1.KubeSchedulerProfile) bool { return profile == nil }

func readConfig(path string) (*configv1.KubeSchedulerConfiguration, error) {
	text, err := files.ReadDocument(path)
	if err != nil {
		return nil, err
	}
	return schedulerconfig.Decode(text)
}

// sidesOf picks a profile for each side, or only for the one that is named.
func sidesOf(cfg *configv1.KubeSchedulerConfiguration, only string) engine.Profiles {
	if len(cfg.Profiles) == 0 {
		cfg.Profiles = []configv1.KubeSchedulerProfile{{}}
	}
	if only == replay.RunRoleScheduler && len(cfg.Profiles) == 1 {
		cfg.Profiles[0].SchedulerName = ptr.To(v1alpha1.SchedulerName)
	}
	var sides engine.Profiles
	for i := range cfg.Profiles {
		profile := &cfg.Profiles[i]
		schedulerconfig.DefaultProfile(profile)
		profile.PercentageOfNodesToScore = cmp.Or(profile.PercentageOfNodesToScore, cfg.PercentageOfNodesToScore)
		slot, side, usualName := &sides.Stock, replay.RunStock, corev1.DefaultSchedulerName
		if schedulerconfig.MentionsRoleFit(profile.Plugins) {
			slot, side, usualName = &sides.Ours, replay.RunRoleScheduler, v1alpha1.SchedulerName
		}
		if (only == "" || only == side) && (*slot == nil || ptr.Deref(profile.SchedulerName, "") == usualName) {
			*slot = profile
		}
	}
	return sides
}
