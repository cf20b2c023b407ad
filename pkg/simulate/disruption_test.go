package simulate_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/pkg/simulate"
	"github.com/role-scheduler/role-scheduler/pkg/snapshot"
)

func drain(nodes string) simulate.Options { return simulate.Options{Drains: []string{nodes}} }

func survive(t *testing.T, snap *snapshot.Snapshot, by string) []report.Outage {
	t.Helper()
	result, err := simulate.Survive(t.Context(), snap, simulate.Options{Runs: []string{simulate.RunRecorded}}, by)
	require.NoError(t, err)
	return result.Runs[0].Outages
}

func withStatus(pod, status string) string {
	return strings.TrimSuffix(pod, "}") + ", status: {" + status + "}}"
}

func TestALostZoneStillCountsForHardSpread(t *testing.T) {
	outages := survive(t, load(t, "", cases+"truth/zone-outage.yaml"), "zone")
	require.Len(t, outages, 3)
	for _, outage := range outages {
		require.Len(t, outage.Stranded, 1, outage.Domain)
		assert.Contains(t, outage.Stranded[0].Reason, "topology spread")
	}
}

func TestWhatAnOutageNeverReplaces(t *testing.T) {
	const (
		unreachable = "{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 300}"
		everything  = "{operator: Exists}"
		apart       = `affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, labelSelector: {matchLabels: {app: apart}}}]}}`
	)
	outage := survive(t, cluster(t, node("a", "zone: z", ""), node("b", "zone: z", ""),
		pod("db-0", "1m", ownedBy("StatefulSet", "db"), "nodeName: a"),
		pod("clings", "1m", ownedBy("ReplicaSet", "clings"), "nodeName: a, tolerations: ["+everything+", "+unreachable+"]"),
		pod("waits", "1m", ownedBy("ReplicaSet", "waits"), "nodeName: a, tolerations: ["+unreachable+", {operator: Exists, effect: NoExecute}]"),
		pod("apart", "1m", ownedBy("ReplicaSet", "apart"), "nodeName: a, "+apart)), "node")[0]

	stuck := map[string]bool{}
	for _, pod := range slices.Concat(outage.Stranded, outage.Stuck) {
		stuck[pod.Name] = pod.Stuck
	}
	assert.Equal(t, map[string]bool{"db-0": true, "clings": true, "apart": false}, stuck, "the terminating pod repels its successor")
	require.Len(t, outage.Moved, 1)
	assert.Equal(t, report.Pod{Namespace: "default", Name: "waits", Workload: "waits", From: "a", Node: "b"}, outage.Moved[0])
}

func TestAPodUnderTwoBudgetsIsNeverEvicted(t *testing.T) {
	run := ours(t, drain("a0"), "truth/two-budgets.yaml")
	assert.Equal(t, report.Summary{Placed: 3, Blocked: 1}, run.Summary)
	require.Len(t, run.BlockingBudgets, 2)
	assert.True(t, run.BlockingBudgets[0].ForGood && run.BlockingBudgets[1].ForGood)
	assert.Contains(t, run.Pods[0].Blocked, "more than one disruption budget")
}

func TestBudgetsCountAsTheControllerDoes(t *testing.T) {
	db := ownedBy("StatefulSet", "db")
	first, second := pod("db-0", "1m", db, "nodeName: a"), pod("db-1", "1m", db, "nodeName: b")
	unready := withStatus(first, `conditions: [{type: Ready, status: "False"}]`)
	for name, test := range map[string]struct {
		blocked int
		input   []string
	}{
		"all replicas are there":     {0, []string{budget("b", "maxUnavailable: 1"), first, second, controller("StatefulSet", "db", "1m", "replicas: 2", "")}},
		"a replica is missing":       {1, []string{budget("b", "maxUnavailable: 1"), first, second, controller("StatefulSet", "db", "1m", "replicas: 3", "")}},
		"a Job has no scale":         {1, []string{budget("b", "maxUnavailable: 5"), pod("job", "1m", ownedBy("Job", "db"), "nodeName: a")}},
		"a Job under a whole number": {0, []string{budget("b", "minAvailable: 0"), pod("job", "1m", ownedBy("Job", "db"), "nodeName: a")}},
		"a bare pod has no scale":    {1, []string{budget("b", "minAvailable: 0%"), pod("bare", "1m", "labels: {app: db}", "nodeName: a")}},
		"a Pending pod always goes":  {0, []string{budget("b", "minAvailable: 9"), budget("c", "minAvailable: 9"), withStatus(first, "phase: Pending")}},
		"unready, budget not met":    {1, []string{budget("b", "minAvailable: 2"), unready, second}},
		"unready, always allowed":    {0, []string{budget("b", "minAvailable: 2, unhealthyPodEvictionPolicy: AlwaysAllow"), unready, second}},
	} {
		_, result := place(t, drain("a"), append(test.input, node("a", "", ""), node("b", "", ""))...)
		assert.Equal(t, test.blocked, result.Run(simulate.RunRoleScheduler).Summary.Blocked, name)
	}
}

func TestACordonIsATaint(t *testing.T) {
	web := ours(t, drain("a0"), "truth/drain-cordons.yaml")
	assert.Equal(t, []int{2, 1}, shape(workload(t, web, "web")))
	assert.Zero(t, web.Summary.Pending)

	result := run(t, load(t, "", cases+"truth/returns-to-drained.yaml"), drain("big"))
	assert.Equal(t, map[string]int{"big": 1}, workload(t, result.Run(simulate.RunRoleScheduler), "operator").PerNode)
	assert.Contains(t, warnings(result), "come back to a drained node, as they tolerate its cordon: default/operator-")
}

func TestADrainOfNothingSaysSo(t *testing.T) {
	_, result := place(t, drain("a"), node("a", "", ""), node("b", "", ""), pod("p", "1m", "", "nodeName: b"))
	assert.Regexp(t, "evicts nothing.*: a", warnings(result))
}

func TestDaemonSetPodsComeAndGo(t *testing.T) {
	unlabel := simulate.Options{Labels: []simulate.LabelChange{{Nodes: "n1", Key: "gpu", Remove: true}}}
	assert.Equal(t, map[string]int{"n2": 1}, workload(t, ours(t, unlabel, "truth/daemon-label.yaml"), "driver").PerNode)

	const selects = "nodeSelector: {gpu: x}"
	podsOnly := []string{node("a", "gpu: x", ""), node("b", "", ""), pod("driver-a", "1m", ownedBy("DaemonSet", "driver"), "nodeName: a, "+selects)}
	label := []simulate.LabelChange{{Nodes: "b", Key: "gpu", Value: "x"}}
	for _, input := range [][]string{podsOnly, append(slices.Clone(podsOnly), controller("DaemonSet", "driver", "1m", "", selects))} {
		for effect, want := range map[corev1.TaintEffect]map[string]int{corev1.TaintEffectNoSchedule: {"a": 1, "b": 1}, corev1.TaintEffectNoExecute: {"b": 1}} {
			_, result := place(t, simulate.Options{Labels: label, Taints: []simulate.TaintChange{{Nodes: "a", Taint: corev1.Taint{Key: "t", Effect: effect}}}}, input...)
			assert.Equal(t, want, workload(t, result.Run(simulate.RunRoleScheduler), "driver").PerNode, effect)
		}
	}
}

func TestPreemptionSparesABudget(t *testing.T) {
	snap, opts := load(t, "", cases+"truth/preemption.yaml"), simulate.Options{KeepBound: true}
	ours := run(t, snap, opts).Run(simulate.RunRoleScheduler)
	assert.Equal(t, map[string]int{"n2": 1}, workload(t, ours, "urgent").PerNode)
	assert.Equal(t, map[string]int{"n1": 1}, workload(t, ours, "guarded").PerNode)
	assert.Equal(t, report.Summary{Placed: 2, Pending: 1, Preempted: 1}, ours.Summary)
	want := []report.Preemption{{Namespace: "default", Pod: "filler-6d48f9cbd8-bbbbb", Workload: "filler", Node: "n2", By: "default/" + ours.Pods[2].Name}}
	assert.Equal(t, want, ours.Preemptions)

	for _, name := range []string{"urgent", "filler"} {
		explanation, err := simulate.Explain(t.Context(), snap, opts, name)
		require.NoError(t, err)
		assert.Equal(t, want, explanation.Preemptions, name)
	}
}

func TestPreemptionNamesTheBudgetAndTheSuccessor(t *testing.T) {
	const onA = "priority: 5, nodeSelector: {kubernetes.io/hostname: a}"
	input := []string{node("a", "", ""), node("b", "", ""), budget("db", "maxUnavailable: 0"),
		pod("db-0", "1", ownedBy("StatefulSet", "db"), "nodeName: a"), pod("bare", "1", "", "nodeName: a")}
	_, result := place(t, simulate.Options{KeepBound: true}, append(input, pod("urgent", "2", "", onA))...)
	for _, name := range []string{simulate.RunStock, simulate.RunRoleScheduler} {
		assert.Equal(t, []report.Preemption{
			{Namespace: "default", Pod: "db-0", Workload: "db", Node: "a", By: "default/urgent", Budgets: []string{"db"}, Successor: "b"},
			{Namespace: "default", Pod: "bare", Workload: "bare", Node: "a", By: "default/urgent", Gone: true},
		}, result.Run(name).Preemptions)
	}

	nodes, _ := place(t, simulate.Options{KeepBound: true}, append(input, pod("urgent", "2", "", onA+", preemptionPolicy: Never"))...)
	assert.Equal(t, map[string]string{"db-0": "a", "bare": "a", "urgent": ""}, nodes)
}

func TestAnOrderedStatefulSetRecreatesAVictimBeforeTheNextPreemption(t *testing.T) {
	input := []string{node("a", "", ""), node("b", "", ""), controller("StatefulSet", "db", "2", "replicas: 2", "")}
	for i, name := range []string{"a", "b"} {
		started := fmt.Sprintf(`phase: Running, startTime: "2026-01-0%dT00:00:00Z"`, i+1)
		input = append(input, pod(fmt.Sprint("urgent-", i), "2", "", "priority: 5"),
			withStatus(pod(fmt.Sprint("db-", i), "2", "labels: {app: db}, "+ownedBy("StatefulSet", "db"), "nodeName: "+name), started))
	}
	nodes, _ := place(t, simulate.Options{KeepBound: true}, input...)
	assert.Equal(t, map[string]string{"urgent-0": "b", "urgent-1": "a", "db-0": "", "db-1": ""}, nodes)
}

func TestPreemptionAmongEqualsRepeats(t *testing.T) {
	input := []string{pod("urgent", "1", "", "priority: 5")}
	for i := range 20 {
		name := fmt.Sprint("n", i/2)
		input = append(input, node(name, "", ""), pod(fmt.Sprint("filler-", i), "1", "", "nodeName: "+name))
	}
	first, _ := place(t, simulate.Options{KeepBound: true}, input...)
	require.NotEmpty(t, first["urgent"])
	for range 5 {
		again, _ := place(t, simulate.Options{KeepBound: true}, input...)
		assert.Equal(t, first, again)
	}
}

func TestPodsOnNodesOfUnknownLabelsStay(t *testing.T) {
	result := run(t, load(t, "", cases+"inputs/pods-only.yaml"), simulate.Options{})
	for _, run := range result.Runs {
		assert.Equal(t, report.Summary{Placed: 2, Unchecked: 2}, run.Summary, run.Name)
		assert.Equal(t, map[string]int{"n1": 1, "n2": 1}, workload(t, &run, "web").PerNode)
	}
	assert.Contains(t, warnings(result), "kubectl get nodes")
}
