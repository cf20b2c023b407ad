package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/scheme"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/validation"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins"

	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/pkg/plugins/rolefit"
)

// Decode reads a KubeSchedulerConfiguration strictly and checks it, but leaves it undefaulted,
// since the defaults depend on which scheduler it is for.
func Decode(text []byte) (*configv1.KubeSchedulerConfiguration, error) {
	decoder := scheme.Codecs.UniversalDeserializer()
	object, kind, err := decoder.Decode(text, nil, nil)
	if err != nil {
		return nil, fmt.Errorf("want a KubeSchedulerConfiguration of %s: %w", configv1.SchemeGroupVersion, err)
	}
	cfg, ok := object.(*configv1.KubeSchedulerConfiguration)
	if !ok {
		return nil, fmt.Errorf("want a KubeSchedulerConfiguration, got %s", kind.Kind)
	}
	if err := cfg.DecodeNestedObjects(decoder); err != nil {
		return nil, err
	}
	complete, err := complete(cfg)
	if err != nil {
		return nil, err
	}
	if problems := validation.ValidateKubeSchedulerConfiguration(complete); problems != nil {
		return nil, errors.Join(problems.Errors()...)
	}
	return cfg, CheckPluginArgs(complete.Profiles)
}

// CheckPluginArgs refuses args for a plugin that does not exist. Upstream drops them, so a typo
// in RoleFit's name would silently turn requireRole off.
func CheckPluginArgs(profiles []config.KubeSchedulerProfile) error {
	known := append(slices.Sorted(maps.Keys(plugins.NewInTreeRegistry())), rolefit.Name)
	for i, profile := range profiles {
		for j, args := range profile.PluginConfig {
			if !slices.Contains(known, args.Name) {
				return fmt.Errorf("profiles[%d].pluginConfig[%d]: there is no plugin %q%s", i, j, args.Name, message.Hint(args.Name, known))
			}
		}
	}
	return nil
}

// Complete gives one profile upstream's defaults, and converts it to the form that the scheduler takes.
func Complete(profile configv1.KubeSchedulerProfile) (config.KubeSchedulerProfile, error) {
	cfg, err := complete(&configv1.KubeSchedulerConfiguration{Profiles: []configv1.KubeSchedulerProfile{profile}})
	if err != nil {
		return config.KubeSchedulerProfile{}, err
	}
	return cfg.Profiles[0], nil
}

func complete(versioned *configv1.KubeSchedulerConfiguration) (*config.KubeSchedulerConfiguration, error) {
	versioned = versioned.DeepCopy()
	scheme.Scheme.Default(versioned)
	var cfg config.KubeSchedulerConfiguration
	err := scheme.Scheme.Convert(versioned, &cfg, nil)
	cfg.APIVersion = configv1.SchemeGroupVersion.String()
	return &cfg, err
}
