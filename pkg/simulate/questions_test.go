package simulate_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/pkg/simulate"
	"github.com/role-scheduler/role-scheduler/pkg/snapshot"
)

func explain(t *testing.T, snap *snapshot.Snapshot, name string) *simulate.Explanation {
	t.Helper()
	explanation, err := simulate.Explain(t.Context(), snap, simulate.Options{}, name)
	require.NoError(t, err)
	return explanation
}

func TestExplainAPlacedPod(t *testing.T) {
	snap := load(t, "gitpod", gitpod+"nodes.yaml", gitpod+"policy.yaml", gitpod+"pods.txt")
	e := explain(t, snap, "openvsx-proxy-1")
	assert.Equal(t, `RolePolicy gitpod: workloads has "openvsx-proxy"`, e.Rule)
	require.Len(t, e.Nodes, 7)
	assert.Equal(t, report.NodeVerdict{Node: e.Pod.Node, Verdict: simulate.VerdictChosen}, e.Nodes[0])
	assert.Equal(t, report.NodeVerdict{
		Node: explain(t, snap, "gitpod/openvsx-proxy").Pod.Node, Verdict: simulate.VerdictLost, Rule: "spread", Reason: "replicas by kubernetes.io/hostname: 1 against 0",
	}, e.Nodes[5])
	assert.Equal(t, report.NodeVerdict{
		Node: "gke-core-dev-workspace-0-068e0fea-f7xp", Verdict: simulate.VerdictRefused, Filter: "RoleFit", Reason: "node(s) lacked role ide",
	}, e.Nodes[6])
	assert.True(t, explain(t, snap, "ws-daemon").Stayed)
}

func TestExplainFindsTheSmallestFixes(t *testing.T) {
	assert.Equal(t, []report.Fix{
		{Node: "infra", Changes: []string{"give the pod the toleration infra=only:NoSchedule"}},
		{Node: "plain", Changes: []string{"label node plain pool=infra"}},
		{Node: "plain", Changes: []string{"drop the pod's own nodeSelector pool=infra"}},
		{Node: "plain-another", Changes: []string{"add a node like plain, but labelled pool=infra"}},
	}, explain(t, load(t, "", cases+"tainted-selector.yaml"), "controller").Fixes)

	snap := cluster(t, node("a", "pool: x", ""), node("b", "pool: x", ""), node("c", "", "unschedulable: true"), node("db", "pool: db", ""),
		roles(`{name: x, workloads: [big], nodeSelectors: [{matchLabels: {pool: x}}]}`),
		pod("on-a", "1", "", "nodeName: a"), pod("on-b", "700m", "", "nodeName: b"), pod("on-db", "2", "", "nodeName: db"), pod("big", "1500m", "", ""))
	assert.Equal(t, []report.Fix{
		{Node: "b", Changes: []string{"make room for 200m more cpu on node b"}},
		{Node: "a-another", Changes: []string{"add a node like a"}},
		{Node: "c", Changes: []string{"label node c pool=x", "uncordon node c"}},
		{Node: "db", Changes: []string{"label node db pool=x", "make room for 1500m more cpu on node db"}},
	}, explain(t, snap, "big").Fixes)
}

func TestExplainOffersOnlyFixesThatWork(t *testing.T) {
	apart := `affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: %s, labelSelector: {matchLabels: {app: db}}}]}}`
	fixes := func(key string) []report.Fix {
		return explain(t, cluster(t, node("a", "zone: z", ""), controller("StatefulSet", "db", "1m", "replicas: 2", fmt.Sprintf(apart, key))), "db").Fixes
	}
	assert.Equal(t, []report.Fix{{Node: "a-another", Changes: []string{"add a node like a"}}}, fixes("kubernetes.io/hostname"))
	assert.Empty(t, fixes("zone"), "another node in the same zone would not help")
}

func TestCapacity(t *testing.T) {
	outcome, err := simulate.Capacity(t.Context(), load(t, "", cases+"prefer-spot.yaml"), simulate.Options{}, "descheduler")
	require.NoError(t, err)
	assert.Equal(t, 1, outcome.Placed)
	assert.Equal(t, 2+2+17-1, outcome.More)
	assert.Equal(t, "cpu", outcome.RunsOut)

	outcome, err = simulate.Capacity(t.Context(), cluster(t, node("a", "", ""), controller("Deployment", "idle", "1m", "replicas: 0", "")), simulate.Options{}, "idle")
	require.NoError(t, err)
	assert.Equal(t, 110, outcome.More)
	assert.Equal(t, "pods", outcome.RunsOut)

	outcome, err = simulate.Capacity(t.Context(), load(t, "", gitpod+"pods.txt"), simulate.Options{}, "server")
	require.NoError(t, err)
	assert.True(t, outcome.Unbounded)
}

func TestSurvive(t *testing.T) {
	snap := cluster(t, running(pod("big", "1400m", "", "nodeName: b"))...)
	outcome, err := simulate.Survive(t.Context(), snap, simulate.Options{KeepBound: true}, "zone")
	require.NoError(t, err)
	require.Len(t, outcome.Runs, 2)
	for _, run := range outcome.Runs {
		east, west := run.Outages[0], run.Outages[1]
		assert.Equal(t, "east", east.Domain)
		assert.Empty(t, east.Down)
		assert.Len(t, east.Stranded, 2)
		assert.Equal(t, 2, west.Displaced)
		assert.Equal(t, []string{"default/big"}, west.Down)
		require.Len(t, west.Stranded, 1)
		require.Len(t, west.Stuck, 1)
		assert.Equal(t, "a", west.Stuck[0].AfterForce, "the first outage left something behind")
		assert.Equal(t, "big", west.Stranded[0].Name)
	}
	_, err = simulate.Survive(t.Context(), snap, simulate.Options{}, "topology.kubernetes.io/zones")
	require.ErrorContains(t, err, `did you mean "topology.kubernetes.io/zone"`)
}

func exportToFile(t *testing.T, snap *snapshot.Snapshot) (path, text string) {
	t.Helper()
	exported, err := simulate.Export(t.Context(), snap, simulate.Options{})
	require.NoError(t, err)
	content, err := json.Marshal(exported)
	require.NoError(t, err)
	path = filepath.Join(t.TempDir(), "export.json")
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return path, string(content)
}

func TestExportThenImportGivesTheSamePlacements(t *testing.T) {
	inputs, err := filepath.Glob(cases + "*[^y].yaml")
	require.NoError(t, err)
	snaps := []*snapshot.Snapshot{load(t, "gitpod", gitpod+"nodes.yaml", gitpod+"policy.yaml", gitpod+"pods.txt", gitpod+"outsiders.yaml")}
	for _, input := range inputs {
		snaps = append(snaps, load(t, "", input))
	}
	require.Len(t, snaps, 9)
	for _, snap := range snaps {
		want := nodesOf(run(t, snap, simulate.Options{}).Run(simulate.RunRoleScheduler))
		path, _ := exportToFile(t, snap)
		imported := load(t, "", path)
		imported.Policies = snap.Policies
		outcome := run(t, imported, simulate.Options{})
		assert.Equal(t, want, nodesOf(outcome.Run(simulate.RunRoleScheduler)))
		if recorded := outcome.Run(simulate.RunRecorded); recorded != nil {
			assert.Equal(t, want, nodesOf(recorded))
		}
	}
}

func TestExportHoldsResultsAndNoSecrets(t *testing.T) {
	path, text := exportToFile(t, cluster(t, node("a", "", ""), node("b", "", ""), node("c", "", "taints: [{key: x, effect: NoSchedule}]"),
		`{apiVersion: v1, kind: Pod, metadata: {name: p, annotations: {note: hunter2, helm.sh/hook: hunter2}},
  spec: {containers: [{name: c, image: i, command: [hunter2], args: [hunter2], env: [{name: A, value: hunter2}]}]}}`,
		`{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: s}, provisioner: p, parameters: {key: hunter2}}`))
	assert.NotContains(t, text, "hunter2")
	assert.Len(t, load(t, "", path).Namespaces, 1)

	var exported simulate.Exported
	require.NoError(t, json.Unmarshal([]byte(text), &exported))
	assert.Empty(t, exported.Pods[0].Kind)
	result := func(name string) (byNode map[string]map[string]string) {
		require.NoError(t, json.Unmarshal([]byte(exported.Pods[0].Annotations["kube-scheduler-simulator.sigs.k8s.io/"+name]), &byNode))
		return byNode
	}
	assert.Equal(t, "a", exported.Pods[0].Annotations["kube-scheduler-simulator.sigs.k8s.io/selected-node"])
	assert.Equal(t, "passed", result("filter-result")["a"]["NodeResourcesFit"])
	assert.Equal(t, map[string]string{"RoleFit": "node(s) had untolerated taint x:NoSchedule"}, result("filter-result")["c"])
	assert.Regexp(t, `^\d+$`, result("score-result")["b"]["NodeResourcesFit"])
	assert.Len(t, result("finalscore-result"), 2)
}

func TestALongRunIsAnnouncedAndCanBeStopped(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var events []string
	_, err := simulate.Run(ctx, cluster(t, node("a", "", ""), controller("Deployment", "web", "1m", "replicas: 150000", "")), simulate.Options{
		Runs:   []string{"stock"},
		Notify: func(message string) { events = append(events, message) },
		Progress: func(p simulate.Progress) {
			events = append(events, fmt.Sprint(p))
			stop()
		},
	})
	require.ErrorIs(t, err, context.Canceled)
	require.Len(t, events, 2)
	assert.Regexp(t, `hours; --runs`, events[0])
	assert.Equal(t, "{stock: placing pods 1 150000}", events[1])
}
