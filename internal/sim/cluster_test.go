package sim_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/role-scheduler/role-scheduler/internal/input"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
)

const storage = `
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: local}, provisioner: kubernetes.io/no-provisioner, volumeBindingMode: WaitForFirstConsumer}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: cloud}, provisioner: disk.example.com, volumeBindingMode: WaitForFirstConsumer}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: only}, spec: {storageClassName: local, capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /d}}}`

func node(name, zone string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {kubernetes.io/hostname: %[1]s, topology.kubernetes.io/zone: %s}},
  status: {allocatable: {cpu: 4, memory: 8Gi, pods: 110}}}`, name, zone)
}

// controller has pods that ask for one CPU. spec is the inside of a YAML flow mapping.
func controller(kind, name, spec string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: %s}, spec: {selector: {matchLabels: {app: %[2]s}},
  template: {metadata: {labels: {app: %[2]s}}, spec: {schedulerName: role-scheduler, containers: [{name: c, image: i, resources: {requests: {cpu: 1}}}]}}, %s}}`, kind, name, spec)
}

func withClaim(name, class string) string {
	return controller("StatefulSet", name, `volumeClaimTemplates: [{metadata: {name: d}, spec: {storageClassName: `+class+`, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]`)
}

func start(t *testing.T, config sim.Config, documents ...string) *sim.Cluster {
	t.Helper()
	snap, err := input.Load(t.Context(), []string{"-"}, input.Options{Stdin: strings.NewReader("---\n" + strings.Join(documents, "\n---\n"))})
	require.NoError(t, err)
	config.Warnings = &message.Warnings{}
	c, err := sim.New(t.Context(), snap, config)
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

func workloadNamed(c *sim.Cluster, name string) *sim.Workload {
	workloads := c.Workloads()
	return workloads[slices.IndexFunc(workloads, func(w *sim.Workload) bool { return w.Name == name })]
}

// state is the cluster as its callers see it, and as the scheduler sees it for each pod.
func state(t *testing.T, c *sim.Cluster) []string {
	t.Helper()
	var lines []string
	for _, node := range c.Nodes() {
		lines = append(lines, fmt.Sprint(node, c.PodsOn(node.Name)))
	}
	for _, w := range c.Workloads() {
		lines = append(lines, fmt.Sprint(w, w.Source.Replicas, w.Pods()))
	}
	for _, p := range c.Pods() {
		object, err := json.MarshalIndent(p.Object, "", "")
		require.NoError(t, err)
		lines = append(append(lines, strings.Split(string(object), "\n")...), p.Reason, p.Blocked, fmt.Sprint(p.Object.Status.StartTime))
		require.NoError(t, c.Probe(p, func(probe *engine.Probe) error {
			byName := func(a, b fwk.NodeInfo) int { return cmp.Compare(a.Node().Name, b.Node().Name) }
			for _, node := range slices.SortedFunc(slices.Values(probe.Nodes), byName) {
				lines = append(lines, fmt.Sprint(node.Node(), node.GetRequested().GetMilliCPU(), len(node.GetPods()), probe.Filter(node)))
			}
			return nil
		}))
	}
	return lines
}

func changeAtRandom(c *sim.Cluster, random *rand.Rand) error {
	nodes, pods, workloads := c.Nodes(), c.Pods(), c.Workloads()
	node, p, w := nodes[random.IntN(len(nodes))], pods[random.IntN(len(pods))], workloads[random.IntN(len(workloads))]
	switch random.IntN(11) {
	case 0:
		c.AddNode(sim.NodeLike(node, fmt.Sprint("new-", len(nodes))))
		return c.Controllers.SyncDaemonSets()
	case 1:
		c.EditNode(node.Name, func(node *corev1.Node) { node.Labels[corev1.LabelTopologyZone] += "x" })
	case 2:
		return c.Controllers.Replace(p)
	case 3:
		if w.Rolls() {
			return c.Controllers.Scale(w, 1+random.IntN(4))
		}
	case 4:
		if w.Rolls() {
			_, err := c.Controllers.RollOut(w)
			return err
		}
	case 5:
		return c.Try(func() error { return changeAtRandom(c, random) })
	case 6:
		_, err := c.Lose(node.Name)
		return err
	case 7:
		c.EditNode(node.Name, sim.Cordon)
		_, err := c.Drain(c.PodsOn(node.Name))
		return err
	default:
		return c.Schedule(c.PodsOn(""))
	}
	return nil
}

func TestTryLeavesTheClusterAsItWas(t *testing.T) {
	c := start(t, sim.Config{}, storage, node("a", "east"), node("b", "east"), node("c", "west"), controller("DaemonSet", "logs", ""),
		controller("Deployment", "web", "replicas: 3"), withClaim("placed", "cloud"), withClaim("waiting", "cloud"), withClaim("first", "local"), withClaim("second", "local"))
	require.NoError(t, c.Controllers.SyncDaemonSets())
	require.NoError(t, c.Schedule(slices.Concat(workloadNamed(c, "web").Pods(), workloadNamed(c, "placed").Pods())))
	before, changed := state(t, c), 0
	for seed := range uint64(40) {
		var outcomes [2][]string
		for i := range outcomes {
			random := rand.New(rand.NewPCG(seed, 0))
			require.NoError(t, c.Try(func() error {
				for range 8 {
					require.NoError(t, changeAtRandom(c, random), "seed %d", seed)
				}
				outcomes[i] = state(t, c)
				return nil
			}))
			require.Equal(t, before, state(t, c), "seed %d", seed)
		}
		require.Equal(t, outcomes[0], outcomes[1], "seed %d: the same change, tried twice", seed)
		if !slices.Equal(before, outcomes[0]) {
			changed++
		}
	}
	assert.Greater(t, changed, 30)
}

func TestTryGivesAVolumeBack(t *testing.T) {
	// The two go through different profiles, which must agree on who has the volume.
	scheduler := func(p *sim.Pod) engine.Side {
		return map[string]engine.Side{"first": engine.Ours, "second": engine.Stock}[p.Workload.Name]
	}
	c := start(t, sim.Config{Scheduler: scheduler}, storage, node("a", "east"), withClaim("first", "local"), withClaim("second", "local"))
	first, second := c.Pods()[0], c.Pods()[1]
	failure := errors.New("the change failed")
	require.ErrorIs(t, c.Try(func() error {
		require.NoError(t, c.Schedule(c.Pods()))
		assert.Equal(t, []string{"a", ""}, []string{first.Node(), second.Node()})
		return failure
	}), failure)

	require.NoError(t, c.Schedule([]*sim.Pod{second, first}))
	assert.Equal(t, []string{"", "a"}, []string{first.Node(), second.Node()})
}
