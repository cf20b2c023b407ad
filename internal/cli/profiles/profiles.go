// Package profiles reads a scheduler's configuration file for a simulation.
package profiles

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/utils/ptr"

	"github.com/role-scheduler/role-scheduler/internal/input/files"
	"github.com/role-scheduler/role-scheduler/internal/report"
	schedulerconfig "github.com/role-scheduler/role-scheduler/internal/scheduling/config"
	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// Read returns the file's profile for each side, or only for the side that is named, and the whole configuration.
func Read(ctx context.Context, path, side string) (engine.Profiles, *configv1.KubeSchedulerConfiguration, error) {
	var none engine.Profiles
	text, err := files.ReadDocument(path)
	if err != nil {
		return none, nil, err
	}
	cfg, err := schedulerconfig.Decode(text)
	if err != nil {
		return none, nil, err
	}
	sides := sidesOf(cfg, side)
	if sides == none {
		return none, nil, fmt.Errorf("it has no profile for the %s side", side)
	}
	// Only building the profiles finds a plugin that this program lacks, or one that undoes RoleFit.
	trial, err := engine.New(ctx, engine.Config{Profiles: sides})
	if err != nil {
		return none, nil, err
	}
	trial.Close()
	return sides, cfg, nil
}

// sidesOf picks a profile for each side, or only for the one that is named.
func sidesOf(cfg *configv1.KubeSchedulerConfiguration, only string) engine.Profiles {
	if len(cfg.Profiles) == 0 {
		cfg.Profiles = []configv1.KubeSchedulerProfile{{}}
	}
	if only == report.RunRoleScheduler && len(cfg.Profiles) == 1 {
		cfg.Profiles[0].SchedulerName = ptr.To(v1alpha1.SchedulerName)
	}
	var sides engine.Profiles
	for i := range cfg.Profiles {
		profile := &cfg.Profiles[i]
		schedulerconfig.DefaultProfile(profile)
		profile.PercentageOfNodesToScore = cmp.Or(profile.PercentageOfNodesToScore, cfg.PercentageOfNodesToScore)
		slot, side, usualName := &sides.Stock, report.RunStock, corev1.DefaultSchedulerName
		if schedulerconfig.MentionsRoleFit(profile.Plugins) {
			slot, side, usualName = &sides.Ours, report.RunRoleScheduler, v1alpha1.SchedulerName
		}
		if (only == "" || only == side) && (*slot == nil || ptr.Deref(profile.SchedulerName, "") == usualName) {
			*slot = profile
		}
	}
	return sides
}
