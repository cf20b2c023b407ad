package config_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"sigs.k8s.io/yaml"

	schedulerconfig "github.com/role-scheduler/role-scheduler/internal/scheduling/config"
	"github.com/role-scheduler/role-scheduler/pkg/plugins/rolefit"
)

func defaulted(t *testing.T, text string) configv1.KubeSchedulerConfiguration {
	t.Helper()
	var cfg configv1.KubeSchedulerConfiguration
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), &cfg))
	schedulerconfig.Default(&cfg)
	return cfg
}

func TestNeverTakesTheDefaultSchedulersPlace(t *testing.T) {
	for _, text := range []string{`{}`, `profiles: [{}]`, `profiles: [{schedulerName: role-scheduler}]`} {
		cfg := defaulted(t, text)
		assert.Equal(t, []configv1.KubeSchedulerProfile{rolefit.Profile()}, cfg.Profiles, text)
		assert.Equal(t, "role-scheduler", cfg.LeaderElection.ResourceName)
	}
}

func TestKeepsWhatTheUserSet(t *testing.T) {
	cfg := defaulted(t, `
leaderElection: {resourceName: mine}
profiles:
- {schedulerName: other}
- {schedulerName: strict, pluginConfig: [{name: RoleFit}], plugins: {score: {disabled: [{name: ImageLocality}]}}}
- {schedulerName: role-scheduler, plugins: {filter: {enabled: [{name: RoleFit}]}}}`)
	assert.Equal(t, "mine", cfg.LeaderElection.ResourceName)
	assert.Nil(t, cfg.Profiles[0].Plugins)
	assert.Equal(t, rolefit.Profile().Plugins.MultiPoint, cfg.Profiles[1].Plugins.MultiPoint)
	assert.Equal(t, "ImageLocality", cfg.Profiles[1].Plugins.Score.Disabled[0].Name)
	assert.Empty(t, cfg.Profiles[2].Plugins.MultiPoint)
}

func TestBringsAStoredProfileUpToDate(t *testing.T) {
	const on = "{enabled: [{name: RoleFit}]}"
	const required = "preFilter: " + on + ", filter: " + on + ", preScore: " + on + ", score: " + on + ", preBind: " + on
	const added = "multiPoint: " + on + ", postFilter: " + on + ", reserve: " + on
	for stored, want := range map[string]string{
		required:            required + ", " + added + ", bind: " + on,
		"multiPoint: " + on: added + ", bind: " + on,
		added + ", bind: {enabled: [{name: DefaultBinder}, {name: RoleFit}]}": added + ", bind: {enabled: [{name: RoleFit}, {name: DefaultBinder}]}",
		"multiPoint: " + on + ", bind: {disabled: [{name: RoleFit}]}":         added + ", bind: {disabled: [{name: RoleFit}]}",
		"multiPoint: {disabled: [{name: RoleFit}]}":                           "multiPoint: {disabled: [{name: RoleFit}]}",
	} {
		var plugins configv1.Plugins
		require.NoError(t, yaml.UnmarshalStrict([]byte("{"+want+"}"), &plugins))
		cfg := defaulted(t, "profiles: [{plugins: {"+stored+"}}]")
		assert.Equal(t, &plugins, cfg.Profiles[0].Plugins, stored)
		schedulerconfig.Default(&cfg)
		assert.Equal(t, &plugins, cfg.Profiles[0].Plugins, "a second time: %s", stored)
	}
}

func TestRequestLimits(t *testing.T) {
	defaults := defaulted(t, `{}`).ClientConnection
	assert.InDelta(t, 200, defaults.QPS, 0)
	assert.EqualValues(t, 400, defaults.Burst)
	given := defaulted(t, `clientConnection: {qps: 50, burst: 7}`).ClientConnection
	assert.InDelta(t, 50, given.QPS, 0)
	assert.EqualValues(t, 7, given.Burst)
}
