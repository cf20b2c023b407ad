package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/test/controlplane"
)

// startWithPools returns a cluster with three nodes in each of the pools demand and spot.
func startWithPools(t *testing.T, roles string) cluster {
	t.Helper()
	c := cluster{controlplane.Start(t)}
	c.createPool(t, "demand")
	c.createPool(t, "spot")
	c.createPolicy(t, "default", roles)
	return c
}

func (c cluster) createPool(t *testing.T, pool string) {
	t.Helper()
	for i := range 3 {
		c.createNode(t, fmt.Sprint(pool, "-", i), pool)
	}
}

func poolOf(node string) string {
	pool, _, _ := strings.Cut(node, "-")
	return pool
}

func (c cluster) createDeployment(t *testing.T, name string, replicas int) {
	t.Helper()
	c.Create(t, fmt.Appendf(nil, `{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s}, spec: {replicas: %d, selector: {matchLabels: {app: %[1]s}},
  template: {metadata: {labels: {app: %[1]s}}, spec: {schedulerName: role-scheduler, containers: [{name: main, image: "app:1"}]}}}}`, name, replicas))
}

// awaitReplicas waits until the app has just that many pods, all of the image and in the phase.
func (c cluster) awaitReplicas(t *testing.T, app, image string, count int, phase corev1.PodPhase) (pods []corev1.Pod) {
	t.Helper()
	require.EventuallyWithT(t, func(collect *assert.CollectT) {
		list, err := c.Client.CoreV1().Pods("default").List(t.Context(), metav1.ListOptions{LabelSelector: "app=" + app})
		require.NoError(collect, err)
		pods = list.Items
		require.Equal(collect, count, len(pods)) //nolint:testifylint // Len would print every pod.
		for _, pod := range pods {
			require.Equal(collect, image, pod.Spec.Containers[0].Image)
			require.Equal(collect, phase, pod.Status.Phase)
		}
	}, 2*patience, 4*poll)
	return pods
}

func podsPerNode(pods []corev1.Pod) map[string]int {
	perNode := map[string]int{}
	for _, pod := range pods {
		perNode[pod.Spec.NodeName]++
	}
	return perNode
}

func TestAFloorHolds(t *testing.T) {
	t.Parallel()
	const replicas = 24
	c := startWithPools(t, `{name: web, workloads: [web], prefer: [{matchLabels: {pool: spot}}], shares: [{nodes: {matchLabels: {pool: demand}}, atLeast: 3}]},
  {name: batch, workloads: [batch], shares: [{nodes: {matchLabels: {pool: demand}}, atMost: 1}]}`)
	c.RunControllers(t)
	c.RunKubelets(t)
	want := map[string]int{"demand-0": 1, "demand-1": 1, "demand-2": 1, "spot-0": 7, "spot-1": 7, "spot-2": 7}

	// All wait before the scheduler starts, so it places each while earlier ones are not yet bound.
	c.createDeployment(t, "web", replicas)
	c.awaitReplicas(t, "web", "app:1", replicas, corev1.PodPending)
	scheduler := c.runReplica(t)
	require.Equal(t, want, podsPerNode(c.awaitReplicas(t, "web", "app:1", replicas, corev1.PodRunning)), "after a burst")

	_, err := c.Client.AppsV1().Deployments("default").Patch(t.Context(), "web", types.JSONPatchType,
		[]byte(`[{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "app:2"}]`), metav1.PatchOptions{})
	require.NoError(t, err)
	rolled := c.awaitReplicas(t, "web", "app:2", replicas, corev1.PodRunning)
	require.Equal(t, want, podsPerNode(rolled), "after a rollout")

	now := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}
	require.NoError(t, c.Client.CoreV1().Nodes().DeleteCollection(t.Context(), now, metav1.ListOptions{LabelSelector: "pool=spot"}))
	c.caughtUp(t, "default", "web", 3)
	// This is what the pod garbage collector does.
	for _, pod := range rolled {
		if poolOf(pod.Spec.NodeName) == "spot" {
			require.NoError(t, c.Client.CoreV1().Pods("default").Delete(t.Context(), pod.Name, now))
		}
	}
	assert.Equal(t, map[string]int{"demand-0": 8, "demand-1": 8, "demand-2": 8},
		podsPerNode(c.awaitReplicas(t, "web", "app:2", replicas, corev1.PodRunning)), "after the loss of the spot pool")

	// With no other node left, the second and third replicas have to go over their ceiling.
	c.createDeployment(t, "batch", 3)
	c.awaitReplicas(t, "batch", "app:1", 3, corev1.PodRunning)
	require.EventuallyWithT(t, func(collect *assert.CollectT) {
		values, err := scheduler.metrics()
		require.NoError(collect, err)
		for series, want := range map[string]float64{
			`shares_missed_total{policy="default",profile="role-scheduler",role="web"}`:   0,
			`shares_missed_total{policy="default",profile="role-scheduler",role="batch"}`: 2,
			`pods_placed_total{policy="default",profile="role-scheduler",role="batch"}`:   3,
		} {
			require.Contains(collect, values, "role_scheduler_"+series)
			require.InDelta(collect, want, values["role_scheduler_"+series], 0, series)
		}
	}, patience, 4*poll)

	findings := c.audit(t).Findings
	require.Len(t, findings, 1)
	assert.Equal(t, fault.OffShare, findings[0].Type)
	assert.Equal(t, "batch", findings[0].Name)
}

// With no kubelet the victims never go, so no replica is bound while the others choose.
func TestSharesHoldThroughABurstOfPreemptors(t *testing.T) {
	t.Parallel()
	const replicas = 4
	c := startWithPools(t, `{name: web, workloads: ["web-*"], spreadScope: Role, shares: [{nodes: {matchLabels: {pool: spot}}, atMost: 50%}]}`)
	c.Create(t, []byte(`{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: demand}, value: -1}`))
	// Left to itself, preemption would take every spot node first.
	c.Create(t, []byte(`{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: spot}, value: -2}`))
	for _, node := range []string{"demand-0", "demand-1", "demand-2", "spot-0", "spot-1", "spot-2"} {
		filler := withClass(poolOf(node), newPod("default", "filler-"+node, "2").Node(node))
		filler.Spec.TerminationGracePeriodSeconds = new(int64(3600))
		_, err := c.Client.CoreV1().Pods("default").Create(t.Context(), filler, metav1.CreateOptions{})
		require.NoError(t, err)
	}
	c.createBacklog(t, replicas, newPod("default", "web", "2").Label("app", "web").Obj())
	c.RunScheduler(t, "role-scheduler")

	var perPool map[string]int
	require.EventuallyWithT(t, func(collect *assert.CollectT) {
		perPool = map[string]int{}
		for _, pod := range c.awaitReplicas(t, "web", "app:1", replicas, corev1.PodPending) {
			require.NotEmpty(collect, pod.Status.NominatedNodeName)
			perPool[poolOf(pod.Status.NominatedNodeName)]++
		}
	}, patience, 4*poll)
	assert.Equal(t, map[string]int{"demand": 2, "spot": 2}, perPool)
}
