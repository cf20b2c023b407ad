package engine

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"

	schedulerconfig "github.com/role-scheduler/role-scheduler/internal/scheduling/config"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/pkg/plugins/rolefit"
)

// Side picks one of an engine's two profiles.
type Side string

// The sides of a comparison.
const (
	Stock Side = corev1.DefaultSchedulerName
	Ours  Side = v1alpha1.SchedulerName
)

// Profiles replaces the profile of either side. Nil stands for the one that ships.
type Profiles struct {
	Stock, Ours *configv1.KubeSchedulerProfile
}

func (p Profiles) complete() ([]config.KubeSchedulerProfile, error) {
	if p.Stock == nil {
		p.Stock = &configv1.KubeSchedulerProfile{}
	}
	if p.Ours == nil {
		p.Ours = new(rolefit.Profile())
	}
	stock, err := completeAs(Stock, *p.Stock)
	if err != nil {
		return nil, err
	}
	ours, err := completeAs(Ours, *p.Ours)
	return []config.KubeSchedulerProfile{stock, ours}, err
}

// completeAs gives a profile its defaults and the name of its side.
func completeAs(side Side, versioned configv1.KubeSchedulerProfile) (config.KubeSchedulerProfile, error) {
	profile, err := schedulerconfig.Complete(versioned)
	if err != nil {
		return profile, fmt.Errorf("profile %s: %w", side, err)
	}
	profile.SchedulerName = string(side)
	return profile, nil
}
