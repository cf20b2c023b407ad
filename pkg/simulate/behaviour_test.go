package simulate_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/pkg/simulate"
	"github.com/role-scheduler/role-scheduler/pkg/snapshot"
)

// cluster loads YAML documents.
func cluster(t *testing.T, documents ...string) *snapshot.Snapshot {
	t.Helper()
	stdin := strings.NewReader("---\n" + strings.Join(documents, "\n---\n"))
	snap, err := snapshot.Load(t.Context(), []string{"-"}, snapshot.Options{Stdin: stdin})
	require.NoError(t, err)
	return snap
}

// node has 2 CPUs. labels and spec are the insides of YAML flow mappings, as below.
func node(name, labels, spec string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {kubernetes.io/hostname: %[1]s, %s}}, spec: {%s},
  status: {allocatable: {cpu: 2, memory: 8Gi, pods: 110}}}`, name, labels, spec)
}

func podSpec(cpu, spec string) string {
	return fmt.Sprintf(`spec: {containers: [{name: main, image: app, resources: {limits: {cpu: %s}}}], %s}`, cpu, spec)
}

func pod(name, cpu, metadata, spec string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s, %s}, %s}`, name, metadata, podSpec(cpu, spec))
}

func controller(kind, name, cpu, outer, spec string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: %s}, spec: {selector: {matchLabels: {app: %[2]s}},
  template: {metadata: {labels: {app: %[2]s}}, %s}, %s}}`, kind, name, podSpec(cpu, spec), outer)
}

func ownedBy(kind, name string) string {
	return fmt.Sprintf(`labels: {app: %s}, ownerReferences: [{apiVersion: apps/v1, kind: %s, name: %[1]s, uid: %[1]s, controller: true}]`, name, kind)
}

func roles(list string) string {
	return `{apiVersion: role-scheduler.dev/v1alpha1, kind: RolePolicy, metadata: {name: test}, spec: {namespaces: [default], roles: [` + list + `]}}`
}

func nodesOf(run *report.RunReport) map[string]string {
	nodes := map[string]string{}
	for _, pod := range run.Pods {
		nodes[pod.Name] = pod.Node
	}
	return nodes
}

func place(t *testing.T, opts simulate.Options, documents ...string) (map[string]string, *simulate.Report) {
	t.Helper()
	result := run(t, cluster(t, documents...), opts)
	return nodesOf(result.Run(simulate.RunRoleScheduler)), result
}

func TestWhatMoves(t *testing.T) {
	input := []string{
		node("a", "", "unschedulable: true"), node("b", "", ""), roles(`{name: r, workloads: ["role-*"]}`),
		pod("role-bare", "1m", "", "nodeName: a"),
		pod("role-custom", "1m", ownedBy("Cluster", "role-db"), "nodeName: a"),
		pod("named", "1m", "", "nodeName: a, schedulerName: role-scheduler"),
		pod("other", "1m", "", "nodeName: a"),
		pod("custom", "1m", ownedBy("Cluster", "db"), "nodeName: a"),
		pod("role-daemon", "1m", ownedBy("DaemonSet", "role-logs"), "nodeName: a"),
		pod("role-leaving", "1m", "deletionTimestamp: '2024-01-01T00:00:00Z'", "nodeName: a"),
	}
	for want, opts := range map[string]simulate.Options{
		"role-bare role-custom named": {}, "role-bare role-custom named other": {All: true}, "": {All: true, KeepBound: true},
	} {
		_, result := place(t, opts, input...)
		var moved []string
		for _, pod := range result.Run(simulate.RunRoleScheduler).Pods {
			assert.False(t, pod.New)
			if pod.From == "a" && pod.Node == "b" {
				moved = append(moved, pod.Name)
			}
		}
		assert.Equal(t, want, strings.Join(moved, " "))
	}
}

func TestOrderIsPriorityThenInput(t *testing.T) {
	class := `{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 10}`
	nodes, _ := place(t, simulate.Options{}, node("a", "", ""), class,
		controller("StatefulSet", "first", "1", "", ""), pod("second", "1", "", ""), pod("urgent", "1", "", "priorityClassName: high"))
	assert.Equal(t, map[string]string{"urgent": "a", "first-0": "a", "second": ""}, nodes)
}

func TestPendingPodsAreTriedAgain(t *testing.T) {
	follows := `affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: db}}}]}}`
	_, result := place(t, simulate.Options{}, node("a", "", ""),
		controller("Deployment", "web", "1m", "replicas: 3", follows), pod("db", "1m", "labels: {app: db}", ""),
		pod("gated", "1m", "", "schedulingGates: [{name: quota}]"))
	for _, run := range result.Runs {
		assert.Equal(t, report.Summary{Placed: 4, Pending: 1}, run.Summary, run.Name)
	}
}

func TestAdmission(t *testing.T) {
	nodes, result := place(t, simulate.Options{}, node("a", "", ""), node("b", "sandbox: 'yes'", ""),
		`{apiVersion: v1, kind: LimitRange, metadata: {name: l}, spec: {limits: [{type: Container, default: {memory: 5Gi}}]}}`,
		`{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: kata}, handler: kata, scheduling: {nodeSelector: {sandbox: 'yes'}}}`,
		pod("boxed", "1m", "", "runtimeClassName: kata"), pod("second", "1m", "", ""), pod("third", "1m", "", "priorityClassName: unknown"))
	assert.Equal(t, map[string]string{"boxed": "b", "second": "a", "third": ""}, nodes)
	assert.Contains(t, warnings(result), "count as priority 0: unknown")
}

func TestVolumes(t *testing.T) {
	volume := func(name, class, host string) string {
		return fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: %s}, spec: {storageClassName: %s, capacity: {storage: 1Gi},
  accessModes: [ReadWriteOnce], local: {path: /d}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [%s]}]}]}}}}`, name, class, host)
	}
	const claimSpec = `accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}`
	uses := func(claim string) string {
		return "volumes: [{name: v, persistentVolumeClaim: {claimName: " + claim + "}}]"
	}
	_, result := place(t, simulate.Options{}, node("a", "", ""), node("b", "", ""), volume("known", "manual", "b"), volume("free", "local", "b"),
		`{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: local}, provisioner: kubernetes.io/no-provisioner, volumeBindingMode: WaitForFirstConsumer}`,
		`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: known}, spec: {volumeName: known, `+claimSpec+`}}`,
		pod("held", "1m", "", uses("known")), pod("loose", "1m", "", "nodeSelector: {kubernetes.io/hostname: a}, "+uses("missing")),
		controller("StatefulSet", "db", "1m", `replicas: 2, volumeClaimTemplates: [{metadata: {name: d}, spec: {storageClassName: local, `+claimSpec+`}}]`, ""))
	for _, run := range result.Runs {
		assert.Equal(t, map[string]string{"held": "b", "loose": "a", "db-0": "b", "db-1": ""}, nodesOf(&run), run.Name)
	}
	assert.Contains(t, warnings(result), "fit anywhere: default/missing")
}

func TestDaemonSetsFollowTheirTemplate(t *testing.T) {
	_, result := place(t, simulate.Options{}, node("in", "pool: x", "taints: [{key: x, effect: NoSchedule}]"), node("out", "", ""),
		controller("DaemonSet", "agent", "1m", "", ""),
		roles(`{name: x, workloads: [agent], nodeSelectors: [{matchLabels: {pool: x}}], tolerations: [{key: x}]}`))
	assert.Equal(t, report.Summary{Placed: 1, Misplaced: 1, Unenforced: 1}, result.Run(simulate.RunStock).Summary)
	assert.Equal(t, map[string]int{"in": 1}, workload(t, result.Run(simulate.RunStockRendered), "agent").PerNode)
	assert.Equal(t, report.Summary{Pending: 1, Unenforced: 1}, result.Run(simulate.RunRoleScheduler).Summary)
	assert.Contains(t, warnings(result), "need rolectl render")

	_, result = place(t, simulate.Options{}, node("in", "pool: x", ""), roles(`{name: x, workloads: [agent], nodeSelectors: [{matchLabels: {pool: x}}]}`),
		controller("DaemonSet", "agent", "1m", "", `affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [
  {matchExpressions: [{key: pool, operator: In, values: [x]}]}]}}}`))
	for _, run := range result.Runs {
		assert.Equal(t, report.Summary{Placed: 1}, run.Summary, "the template carries the role")
	}
}

func TestUneven(t *testing.T) {
	stacked := []string{node("a", "", ""), node("b", "", ""),
		pod("db-0", "500m", ownedBy("StatefulSet", "db"), "nodeName: a"), pod("db-1", "500m", ownedBy("StatefulSet", "db"), "nodeName: a")}
	_, result := place(t, simulate.Options{}, stacked...)
	assert.False(t, workload(t, result.Run(simulate.RunRecorded), "db").Even)
	assert.Equal(t, 1, result.Run(simulate.RunRecorded).Summary.Uneven)
	assert.True(t, workload(t, result.Run(simulate.RunRoleScheduler), "db").Even)

	_, result = place(t, simulate.Options{}, append(stacked, pod("filler", "2", "", "nodeName: b"))...)
	assert.Zero(t, result.Run(simulate.RunRecorded).Summary.Uneven, "with no room elsewhere, no replica would move")
}

func TestWarnings(t *testing.T) {
	_, result := place(t, simulate.Options{}, node("a", "spot: x", ""), node("b", "", ""),
		roles(`{name: cheap, workloads: [web], prefer: [{matchLabels: {spot: x}}]}, {name: idle, nodeSelectors: [{matchLabels: {gpu: x}}]}`),
		controller("Deployment", "web", "1m", "replicas: 2", ""), pod("filler", "2", "", "nodeName: b"))
	for _, want := range []string{"match no pod: test/idle", "match no node: test/idle", "keeps them apart: default/web"} {
		assert.Contains(t, warnings(result), want)
	}
}

func TestSameInputSamePlacements(t *testing.T) {
	var input []string
	for i := range 250 {
		input = append(input, node(fmt.Sprint("n", i), fmt.Sprint("topology.kubernetes.io/zone: z", i%3), ""))
	}
	var named []string
	for i := range 20 {
		named = append(named, fmt.Sprintf("{matchFields: [{key: metadata.name, operator: In, values: [n%d]}]}", 200+i))
	}
	input = append(input, controller("Deployment", "named", "1m", "replicas: 3",
		"affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: ["+strings.Join(named, ", ")+"]}}}"))
	snap := cluster(t, append(input, controller("Deployment", "web", "1m", "replicas: 40", ""), controller("StatefulSet", "db", "1", "replicas: 9", ""))...)
	first, second := run(t, snap, simulate.Options{}), run(t, snap, simulate.Options{})
	for i := range first.Runs {
		assert.Equal(t, first.Runs[i].Pods, second.Runs[i].Pods, first.Runs[i].Name)
	}
}
