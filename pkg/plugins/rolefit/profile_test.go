package rolefit_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	configv1 "k8s.io/kube-scheduler/config/v1"

	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
	"github.com/role-scheduler/role-scheduler/pkg/plugins/rolefit"
)

func profileWithStock(names ...string) *configv1.KubeSchedulerProfile {
	profile := rolefit.Profile()
	disabled := &profile.Plugins.MultiPoint.Disabled
	*disabled = slices.DeleteFunc(*disabled, func(p configv1.Plugin) bool { return slices.Contains(names, p.Name) })
	return &profile
}

func TestRefusesAProfileThatWouldUndoIt(t *testing.T) {
	light, noPreBind := rolefit.Profile(), rolefit.Profile()
	light.Plugins.MultiPoint.Enabled[0].Weight = new(int32(6))
	noPreBind.Plugins.PreBind.Disabled = []configv1.Plugin{{Name: rolefit.Name}}
	for want, profile := range map[string]*configv1.KubeSchedulerProfile{
		"TaintToleration would refuse":           profileWithStock("TaintToleration"),
		"PodTopologySpread would count":          profileWithStock("PodTopologySpread"),
		"weight of RoleFit from 6 to at least 7": &light,
		"not enabled at preBind":                 &noPreBind,
		`unknown field "requireRoles"`:           profileWithArgs(`{"requireRoles": true}`),
		"requireRole: true or false":             profileWithArgs(`{"requireRole": "yes"}`),
	} {
		_, err := engine.New(t.Context(), engine.Config{Profiles: engine.Profiles{Ours: profile}})
		assert.ErrorContains(t, err, want)
	}
}

// The stock plugins keep their state under the keys that RoleFit's own instances use.
func TestRunsBesideHarmlessStockPlugins(t *testing.T) {
	cfg := withRoles(t, `{name: web, workloads: [web], nodeSelectors: [{matchLabels: {pool: web}}]}`)
	cfg.Profiles.Ours, cfg.Plain = profileWithStock("NodeAffinity", "InterPodAffinity"), true
	e := start(t, cfg, []*corev1.Node{
		node("role-only", "4").Label("pool", "web").Obj(),
		node("own-only", "4").Label("disk", "ssd").Obj(),
		node("both", "4").Label("pool", "web").Label("disk", "ssd").Obj(),
	})
	defer e.Close()
	pod := replica("web-1", "web", "v1").NodeSelector(map[string]string{"disk": "ssd"}).Obj()
	require.Equal(t, []string{"both"}, feasible(t, e, engine.Ours, pod))
}
