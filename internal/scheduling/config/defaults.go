// Package config gives a KubeSchedulerConfiguration role-scheduler's defaults. The
// scheduler and the simulator share it, so that both run the same profile.
package config

import (
	"cmp"
	"slices"

	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/utils/ptr"

	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/pkg/plugins/rolefit"
)

// The default limits on requests to the API server. A pod as written costs two requests where the
// stock scheduler's costs one, so four times upstream's limits bind twice as many pods.
const (
	DefaultQPS   = 200
	DefaultBurst = 400
)

// Default fills in what upstream's defaults would get wrong for a second scheduler: they would
// take the default scheduler's name and lease. Upstream's defaults must run after it.
func Default(cfg *configv1.KubeSchedulerConfiguration) {
	if cfg.LeaderElection.ResourceName == "" {
		cfg.LeaderElection.ResourceName = v1alpha1.SchedulerName
	}
	cfg.ClientConnection.QPS = cmp.Or(cfg.ClientConnection.QPS, DefaultQPS)
	cfg.ClientConnection.Burst = cmp.Or(cfg.ClientConnection.Burst, DefaultBurst)
	if len(cfg.Profiles) == 0 {
		cfg.Profiles = []configv1.KubeSchedulerProfile{{}}
	}
	if len(cfg.Profiles) == 1 && cfg.Profiles[0].SchedulerName == nil {
		cfg.Profiles[0].SchedulerName = ptr.To(v1alpha1.SchedulerName)
	}
	for i := range cfg.Profiles {
		DefaultProfile(&cfg.Profiles[i])
	}
}

// DefaultProfile adds RoleFit to a profile that is named role-scheduler or has args for RoleFit,
// unless its plugins already enable or disable RoleFit. Those are brought up to date instead.
func DefaultProfile(profile *configv1.KubeSchedulerProfile) {
	if MentionsRoleFit(profile.Plugins) {
		bringUpToDate(profile.Plugins)
		return
	}
	hasArgs := slices.ContainsFunc(profile.PluginConfig, func(c configv1.PluginConfig) bool { return c.Name == rolefit.Name })
	wanted := hasArgs || ptr.Deref(profile.SchedulerName, "") == v1alpha1.SchedulerName
	if !wanted {
		return
	}
	ours := rolefit.Profile()
	if profile.PercentageOfNodesToScore == nil {
		profile.PercentageOfNodesToScore = ours.PercentageOfNodesToScore
	}
	if profile.Plugins == nil {
		profile.Plugins = &configv1.Plugins{}
	}
	added := pluginSets(ours.Plugins)
	for i, set := range pluginSets(profile.Plugins) {
		set.Enabled = slices.Concat(added[i].Enabled, set.Enabled)
		set.Disabled = slices.Concat(added[i].Disabled, set.Disabled)
	}
}

// bringUpToDate puts RoleFit first at postFilter, reserve and bind, except where it is disabled by name.
func bringUpToDate(p *configv1.Plugins) {
	roleFit := configv1.Plugin{Name: rolefit.Name}
	if !slices.ContainsFunc(p.MultiPoint.Enabled, isRoleFit) {
		for _, required := range []configv1.PluginSet{p.PreFilter, p.Filter, p.PreScore, p.Score, p.PreBind} {
			if !slices.ContainsFunc(required.Enabled, isRoleFit) {
				return // RoleFit is off, or will refuse this profile and say why.
			}
		}
		// Only a plugin of multiPoint can come before the stock ones. The weight under score still holds.
		p.MultiPoint.Enabled = append(p.MultiPoint.Enabled, roleFit)
	}
	for _, set := range []*configv1.PluginSet{&p.PostFilter, &p.Reserve, &p.Bind} {
		if !slices.ContainsFunc(set.Disabled, isRoleFit) {
			set.Enabled = slices.Insert(slices.DeleteFunc(set.Enabled, isRoleFit), 0, roleFit)
		}
	}
}

func isRoleFit(plugin configv1.Plugin) bool { return plugin.Name == rolefit.Name }

// MentionsRoleFit reports whether the plugins enable or disable RoleFit anywhere.
func MentionsRoleFit(plugins *configv1.Plugins) bool {
	return plugins != nil && slices.ContainsFunc(pluginSets(plugins), func(set *configv1.PluginSet) bool {
		return slices.ContainsFunc(slices.Concat(set.Enabled, set.Disabled), isRoleFit)
	})
}

// pluginSets returns the extension points that RoleFit has.
func pluginSets(p *configv1.Plugins) []*configv1.PluginSet {
	return []*configv1.PluginSet{
		&p.MultiPoint, &p.PreFilter, &p.Filter, &p.PostFilter, &p.PreScore, &p.Score, &p.Reserve, &p.PreBind, &p.Bind, &p.PostBind,
	}
}
