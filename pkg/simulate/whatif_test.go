package simulate_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/pkg/simulate"
)

func TestWhatIfCases(t *testing.T) {
	scaled := ours(t, simulate.Options{Scales: []simulate.Scale{{Workload: "descheduler", Replicas: 6}}}, "prefer-spot.yaml")
	assert.Equal(t, map[string]int{"spot-1": 2, "spot-2": 2, "on-demand-1": 2}, workload(t, scaled, "descheduler").PerNode)
	assert.Zero(t, scaled.Summary.Pending)

	labelled := ours(t, simulate.Options{Labels: []simulate.LabelChange{{Nodes: "plain", Key: "pool", Value: "infra"}}}, "tainted-selector.yaml")
	assert.Equal(t, "plain", labelled.Pods[0].Node)
}

// running has two replicas on a, one on b, and a DaemonSet pod on each.
func running(more ...string) []string {
	db := ownedBy("StatefulSet", "db")
	return append([]string{
		node("a", "topology.kubernetes.io/zone: east", ""), node("b", "topology.kubernetes.io/zone: west", ""),
		pod("db-0", "500m", db, "nodeName: a"), pod("db-1", "500m", db, "nodeName: a"), pod("db-2", "500m", db, "nodeName: b"),
		pod("logs-a", "1m", ownedBy("DaemonSet", "logs"), "nodeName: a"), pod("logs-b", "1m", ownedBy("DaemonSet", "logs"), "nodeName: b"),
	}, more...)
}

func TestScaleRunningPods(t *testing.T) {
	scale := func(n int) simulate.Options {
		return simulate.Options{KeepBound: true, Scales: []simulate.Scale{{Workload: "default/db", Replicas: n}}}
	}
	nodes, result := place(t, scale(4), running()...)
	assert.Equal(t, "b", nodes["db-3"])
	assert.Len(t, result.Run(simulate.RunRecorded).Pods, 5, "the recorded run knows of no what-if")
	nodes, _ = place(t, scale(1), running()...)
	assert.Equal(t, map[string]string{"db-0": "a", "logs-a": "a", "logs-b": "b"}, nodes)
}

func TestAddedNodesGetTheirDaemonPods(t *testing.T) {
	opts := simulate.Options{AddNodes: []simulate.NodeAddition{{Like: "a", Count: 1}}}
	for _, input := range [][]string{running(), running(controller("DaemonSet", "logs", "1m", "", ""))} {
		_, result := place(t, opts, input...)
		for _, name := range []string{"db", "logs"} {
			assert.Equal(t, map[string]int{"a": 1, "b": 1, "a-new-1": 1}, workload(t, result.Run(simulate.RunRoleScheduler), name).PerNode)
		}
		assert.Equal(t, 3, result.Input.Nodes)
	}
}

func TestNoExecuteTaintEvicts(t *testing.T) {
	for effect, want := range map[corev1.TaintEffect]string{corev1.TaintEffectNoSchedule: "b", corev1.TaintEffectNoExecute: "a"} {
		change := simulate.TaintChange{Nodes: "topology.kubernetes.io/zone=west", Taint: corev1.Taint{Key: "x", Effect: effect}}
		nodes, _ := place(t, simulate.Options{KeepBound: true, Taints: []simulate.TaintChange{change}}, running()...)
		assert.Equal(t, want, nodes["db-2"])
	}
}

func budget(name, spec string) string {
	return `{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: ` + name + `}, spec: {selector: {matchLabels: {app: db}}, ` + spec + `}}`
}

func TestDrain(t *testing.T) {
	for spec, want := range map[string]struct {
		node    string
		budgets []report.Budget
	}{
		"minAvailable: 1":    {"b", nil},
		"maxUnavailable: 1":  {"b", []report.Budget{{Namespace: "default", Name: "db", Allowed: 1, Evicted: 2}}},
		"minAvailable: 100%": {"a", []report.Budget{{Namespace: "default", Name: "db", Evicted: 2, ForGood: true}}},
	} {
		nodes, result := place(t, simulate.Options{Drains: []string{"a"}}, running(budget("db", spec), pod("waiting", "1m", "", ""))...)
		assert.Equal(t, map[string]string{"db-0": want.node, "db-1": want.node, "db-2": "b", "logs-a": "a", "logs-b": "b", "waiting": ""}, nodes, spec)
		assert.Equal(t, want.budgets, result.Run(simulate.RunRoleScheduler).BlockingBudgets, spec)
		assert.Equal(t, want.node == "a", strings.Contains(warnings(result), "for good: default/db"), spec)
	}

	_, result := place(t, simulate.Options{Drains: []string{"*"}}, running(budget("db", "maxUnavailable: 1"))...)
	ours := result.Run(simulate.RunRoleScheduler)
	assert.True(t, ours.BlockingBudgets[0].ForGood, "no replacement can start")
	assert.Equal(t, report.Summary{Placed: 4, Pending: 1, Blocked: 2}, ours.Summary)
}

func TestWhatIfsThatNameNothing(t *testing.T) {
	snap := cluster(t, running(pod("db-0", "1m", "namespace: other, "+ownedBy("StatefulSet", "db"), ""))...)
	for want, opts := range map[string]simulate.Options{
		`--drain: "c*" matches no node`:                   {Drains: []string{"c*"}},
		`did you mean "topology.kubernetes.io/zone=east"`: {Labels: []simulate.LabelChange{{Nodes: "topology.kubernetes.io/zone=eest"}}},
		`no node or file "c"`:                             {AddNodes: []simulate.NodeAddition{{Like: "c", Count: 1}}},
		"limit of 50000 nodes":                            {AddNodes: []simulate.NodeAddition{{Like: "a", Count: 49_999}}},
		"no number of replicas":                           {Scales: []simulate.Scale{{Workload: "logs"}}},
		"StatefulSet default/db, StatefulSet other/db":    {Scales: []simulate.Scale{{Workload: "db"}}},
		"limit of 1000000 pods":                           {Namespace: "other", Scales: []simulate.Scale{{Workload: "db", Replicas: 2_000_000_000}}},
	} {
		_, err := simulate.Run(t.Context(), snap, opts)
		require.ErrorContains(t, err, want)
	}
}

func TestBudgetsThatDoNotBlock(t *testing.T) {
	const budget = `{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: db}, spec: {selector: {matchLabels: {app: db}}, minAvailable: 1}}`
	db, opts := ownedBy("StatefulSet", "db"), simulate.Options{Drains: []string{"a"}}
	blocks := func(opts simulate.Options, pods ...string) bool {
		_, result := place(t, opts, append(pods, node("a", "", ""), node("b", "", ""), budget)...)
		return len(result.Run(simulate.RunRoleScheduler).BlockingBudgets) > 0
	}
	lone := pod("db-0", "1m", db, "nodeName: a")
	assert.True(t, blocks(opts, lone))
	unready := strings.TrimSuffix(lone, "}") + `, status: {conditions: [{type: Ready, status: "False"}]}}`
	assert.False(t, blocks(opts, unready, pod("db-1", "1m", db, "nodeName: b")))
	opts.Scales = []simulate.Scale{{Workload: "db", Replicas: 2}}
	assert.False(t, blocks(opts, lone))
}

func TestATolerationThatRunsOutDoesNotKeepAPod(t *testing.T) {
	taint := func(effect corev1.TaintEffect) simulate.TaintChange {
		return simulate.TaintChange{Nodes: "a", Taint: corev1.Taint{Key: "x", Effect: effect}}
	}
	input := []string{node("a", "", ""), node("b", "", ""), pod("p", "1m", "", "nodeName: a, tolerations: [{key: x, effect: NoExecute, tolerationSeconds: 300}]")}
	_, result := place(t, simulate.Options{KeepBound: true, Taints: []simulate.TaintChange{taint(corev1.TaintEffectNoExecute)}}, input...)
	assert.Contains(t, warnings(result), "only for a time")
	nodes, _ := place(t, simulate.Options{KeepBound: true, Taints: []simulate.TaintChange{taint(corev1.TaintEffectNoExecute), taint(corev1.TaintEffectNoSchedule)}}, input...)
	assert.Equal(t, "b", nodes["p"])
}

func TestScaleAJobNamedLikeACronJobs(t *testing.T) {
	job := `{apiVersion: batch/v1, kind: Job, metadata: {name: migrate-20240101}, spec: {template: {` + podSpec("1m", "") + `}}}`
	nodes, _ := place(t, simulate.Options{Scales: []simulate.Scale{{Workload: "migrate-20240101", Replicas: 3}}}, node("a", "", ""), job)
	assert.Len(t, nodes, 3)
}
