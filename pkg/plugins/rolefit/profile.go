package rolefit

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/klog/v2"
	configv1 "k8s.io/kube-scheduler/config/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	"k8s.io/utils/ptr"

	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

const (
	// profileWeight leaves room for more score plugins than the stock ones, whose weights sum to 6.
	// RoleFit rounds its part of the stock scores to a multiple of it, so it should not be larger.
	profileWeight = 20
	everyNode     = 100
)

// Profile returns the role-scheduler profile: the stock one, with RoleFit in place of the plugins
// that it runs itself.
func Profile() configv1.KubeSchedulerProfile {
	first := func() configv1.PluginSet { return configv1.PluginSet{Enabled: []configv1.Plugin{{Name: Name}}} }
	return configv1.KubeSchedulerProfile{
		SchedulerName:            ptr.To(v1alpha1.SchedulerName),
		PercentageOfNodesToScore: ptr.To[int32](everyNode),
		Plugins: &configv1.Plugins{
			MultiPoint: configv1.PluginSet{
				Enabled: []configv1.Plugin{{Name: Name, Weight: ptr.To[int32](profileWeight)}},
				Disabled: []configv1.Plugin{
					{Name: names.TaintToleration}, {Name: names.NodeAffinity},
					{Name: names.PodTopologySpread}, {Name: names.InterPodAffinity},
				},
			},
			// A node outside the role reports that, and not some shortage.
			PreFilter: first(), Filter: first(), PostFilter: first(),
			// Reserve compares nodes before a volume is set aside, and Bind comes before DefaultBinder.
			Reserve: first(), Bind: first(),
		},
	}
}

// profileReader is the part of the framework, behind every Handle, that describes its profile.
type profileReader interface {
	ListPlugins() *config.Plugins
	PercentageOfNodesToScore() *int32
}

// checkProfile refuses a profile that would skip or overrule RoleFit.
func checkProfile(logger klog.Logger, handle fwk.Handle) (scoreWeights, error) {
	profile, ok := handle.(profileReader)
	if !ok {
		return scoreWeights{}, fmt.Errorf("%s cannot check its profile through a %T", Name, handle)
	}
	plugins := profile.ListPlugins()
	weights := weightsOf(plugins)
	errs := slices.Concat(checkExtensionPoints(plugins), checkFilters(plugins))
	if enables(plugins.Score, Name) && weights.own <= weights.others {
		errs = append(errs, fmt.Errorf("the other score plugins, whose weights sum to %d, would overrule the ranking: raise the weight of %s from %d to at least %d",
			weights.others, Name, weights.own, weights.others+1))
	}
	if len(errs) > 0 {
		return weights, fmt.Errorf("profile %s would undo %s:\n%w", handle.ProfileName(), Name, errors.Join(errs...))
	}
	if !enables(plugins.PostFilter, Name) {
		logger.Info("Autoscalers will not see the rules of Pending pods: enable RoleFit at postFilter", "profile", handle.ProfileName())
	}
	// Only a warning: the value may be set for the whole scheduler, where plugins cannot see it.
	if ptr.Deref(profile.PercentageOfNodesToScore(), 0) != everyNode {
		logger.Info("Sampling may hide the best nodes from RoleFit: set percentageOfNodesToScore to 100", "profile", handle.ProfileName())
	}
	return weights, nil
}

func checkExtensionPoints(plugins *config.Plugins) []error {
	var errs []error
	for _, point := range []struct {
		name string
		set  config.PluginSet
	}{
		{"preFilter", plugins.PreFilter}, {"filter", plugins.Filter}, {"preScore", plugins.PreScore},
		{"score", plugins.Score}, {"preBind", plugins.PreBind},
	} {
		if !enables(point.set, Name) {
			errs = append(errs, fmt.Errorf("%s is not enabled at %s: enable it under multiPoint", Name, point.name))
		}
	}
	return errs
}

func checkFilters(plugins *config.Plugins) []error {
	var errs []error
	for _, filter := range []struct{ name, harm string }{
		{names.TaintToleration, "refuse the nodes that a role tolerates"},
		{names.PodTopologySpread, "count domains outside a pod's role"},
	} {
		if enables(plugins.Filter, filter.name) {
			errs = append(errs, fmt.Errorf("%s would %s: disable it under multiPoint, as %s runs it on the effective pod", filter.name, filter.harm, Name))
		}
	}
	return errs
}

func weightsOf(plugins *config.Plugins) scoreWeights {
	var weights scoreWeights
	for _, plugin := range plugins.Score.Enabled {
		if plugin.Name == Name {
			weights.own = int64(plugin.Weight)
		} else {
			weights.others += int64(plugin.Weight)
		}
	}
	return weights
}

func enables(set config.PluginSet, name string) bool {
	return slices.ContainsFunc(set.Enabled, func(plugin config.Plugin) bool { return plugin.Name == name })
}
