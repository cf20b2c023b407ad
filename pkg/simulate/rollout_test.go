package simulate_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/pkg/simulate"
)

func TestRolloutCase(t *testing.T) {
	before := nodesOf(ours(t, simulate.Options{}, "rollout.yaml"))
	after := ours(t, simulate.Options{Rollouts: []string{"web"}}, "rollout.yaml")
	assert.Equal(t, []int{2, 2, 1}, shape(workload(t, after, "web")))
	assert.Equal(t, report.Summary{Placed: 5}, after.Summary)
	for _, pod := range after.Pods {
		assert.NotContains(t, before, pod.Name)
	}
}

// Both replicas together fill the one node.
func TestRolloutFollowsTheStrategy(t *testing.T) {
	for strategy, want := range map[string]struct{ replaced, pending int }{
		"": {pending: 1},
		"strategy: {rollingUpdate: {maxSurge: 100%, maxUnavailable: 0}}": {pending: 2},
		"strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 1}}":    {replaced: 2},
		"strategy: {type: Recreate}":                                     {replaced: 2},
	} {
		input := []string{node("a", "", ""), controller("Deployment", "web", "1", "replicas: 2, "+strategy, "")}
		before, _ := place(t, simulate.Options{}, input...)
		after, result := place(t, simulate.Options{Rollouts: []string{"default/w*"}}, input...)
		replaced := 0
		for name := range before {
			if after[name] == "" {
				replaced++
			}
		}
		assert.Equal(t, want.replaced, replaced, strategy)
		assert.Equal(t, report.Summary{Placed: 2, Pending: want.pending}, result.Run(simulate.RunRoleScheduler).Summary, strategy)
		assert.Equal(t, want.pending > 0, strings.Contains(warnings(result), "stall"), strategy)
	}
}

func TestRolloutOfRecordedPods(t *testing.T) {
	stacked := []string{node("a", "", ""), node("b", "", ""),
		pod("db-0", "1m", ownedBy("StatefulSet", "db"), "nodeName: a"), pod("db-1", "1m", ownedBy("StatefulSet", "db"), "nodeName: a")}
	opts := simulate.Options{KeepBound: true, Rollouts: []string{"db"}}
	nodes, result := place(t, opts, stacked...)
	assert.Equal(t, map[string]string{"db-0": "a", "db-1": "b"}, nodes)
	assert.Equal(t, "a", result.Run(simulate.RunRoleScheduler).Pods[0].From)
	assert.Contains(t, warnings(result), "new pods copy one of their pods")

	nodes, _ = place(t, opts, append(stacked, controller("StatefulSet", "db", "1m", "replicas: 2, updateStrategy: {rollingUpdate: {partition: 2}}", ""))...)
	assert.Equal(t, map[string]string{"db-0": "a", "db-1": "a"}, nodes)

	_, err := simulate.Run(t.Context(), cluster(t, stacked...), simulate.Options{Rollouts: []string{"dbb"}})
	require.ErrorContains(t, err, `did you mean "db"`)
}
