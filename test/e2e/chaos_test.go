package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/test/controlplane"
)

const (
	// Version v of the policy allows the nodes of slots v to v+window-1, and comes with a Deployment.
	edits       = 50
	window      = 25
	podsPerEdit = 40

	installNamespace = "role-scheduler"
	chaosPatience    = 5 * time.Minute
	chaosPoll        = 100 * time.Millisecond
	isLeader         = `leader_election_master_status{name="kube-scheduler"}`
)

// chaos is a cluster with two replicas of the scheduler, kept running as a kubelet would keep them.
type chaos struct {
	cluster
	front    controlplane.Front
	replicas [2]*replica

	mu               sync.Mutex
	writes, injected int
	faulty           atomic.Bool
	// boundBy holds, for each bound pod, the newest version of the policy when it was first seen so.
	boundBy map[string]int
}

// faultFor fails every tenth patch and binding of a pod, half of them after they took effect.
func (c *chaos) faultFor(r *http.Request) controlplane.Fault {
	if !c.faulty.Load() || r.Method == http.MethodGet || !strings.Contains(r.URL.Path, "/pods/") {
		return controlplane.NoFault
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.writes++
	if c.writes%10 != 0 {
		return controlplane.NoFault
	}
	c.injected++
	return []controlplane.Fault{controlplane.Refused, controlplane.AnswerLost}[c.injected%2]
}

func (c *chaos) revive(t *testing.T) {
	t.Helper()
	for i, r := range c.replicas {
		if r == nil || r.Exited() {
			c.replicas[i] = c.runReplica(t, "--kubeconfig", c.front.Kubeconfig, "--leader-elect-resource-namespace", installNamespace,
				"--kube-api-qps=500", "--kube-api-burst=500", "--leader-elect-lease-duration=20s", "--leader-elect-renew-deadline=18s", "--leader-elect-retry-period=1s")
		}
	}
}

// until polls in the test's own goroutine, which alone may start replicas.
func (c *chaos) until(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(chaosPatience); !holds(); time.Sleep(chaosPoll) {
		require.True(t, time.Now().Before(deadline), "gave up waiting until %s", what)
		c.revive(t)
	}
}

func (c *chaos) leader(t *testing.T) (leader *replica, metrics map[string]float64) {
	t.Helper()
	c.until(t, "a replica leads", func() bool {
		return slices.ContainsFunc(c.replicas[:], func(r *replica) bool {
			leader = r
			metrics, _ = r.metrics()
			return metrics[isLeader] == 1
		})
	})
	return leader, metrics
}

func (c *chaos) pods(t *testing.T, options metav1.ListOptions) []corev1.Pod {
	t.Helper()
	pods, err := c.Client.CoreV1().Pods("default").List(t.Context(), options)
	require.NoError(t, err)
	return pods.Items
}

// noteBound returns how many pods are bound.
func (c *chaos) noteBound(t *testing.T, version int) int {
	t.Helper()
	for _, pod := range c.pods(t, metav1.ListOptions{FieldSelector: "spec.nodeName!="}) {
		if _, seen := c.boundBy[pod.Name]; !seen {
			c.boundBy[pod.Name] = version
		}
	}
	return len(c.boundBy)
}

func slotSelectors(version int) string {
	var slots []string
	for slot := range window {
		slots = append(slots, strconv.Quote(strconv.Itoa(version+slot)))
	}
	return `[{"matchExpressions": [{"key": "pool", "operator": "In", "values": [` + strings.Join(slots, ", ") + `]}]}]`
}

func (c *chaos) deploy(t *testing.T, name string, version, replicas int, cpu string) {
	t.Helper()
	c.Create(t, fmt.Appendf(nil, `{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s}, spec: {replicas: %d, selector: {matchLabels: {app: %[1]s}},
  template: {metadata: {labels: {app: %[1]s, version: "%[3]d"}}, spec: {schedulerName: role-scheduler, terminationGracePeriodSeconds: 0,
  containers: [{name: main, image: app, resources: {requests: {cpu: %[4]s}}}]}}}}`, name, replicas, version, cpu))
	c.until(t, name+" has its pods", func() bool { return len(c.pods(t, metav1.ListOptions{LabelSelector: "app=" + name})) >= replicas })
}

// This keeps two cores busy, so it does not run in parallel.
func TestChaos(t *testing.T) {
	c := &chaos{cluster: cluster{controlplane.Start(t, controlplane.WithoutCRD(), controlplane.WithAPIServerFlags("--authorization-mode=RBAC"))}, boundBy: map[string]int{}}
	c.Create(t, read(t, "../../manifests/install.yaml"))
	c.AwaitCRD(t)
	c.front = c.Front(t, "system:serviceaccount:"+installNamespace+":role-scheduler", c.faultFor)
	unfaulted := c.Front(t, "", nil).Kubeconfig
	controllers := c.RunControllers(t, "--kubeconfig", unfaulted)
	// The nodes of the next ten versions are there early, and are the emptiest: a tempting mistake.
	for slot := range window + 10 {
		c.createNode(t, strconv.Itoa(slot), strconv.Itoa(slot), "app")
	}
	c.createPolicy(t, "default", `{name: app, podSelector: {}, tolerations: [{key: app}], nodeSelectors: `+slotSelectors(0)+`}`)
	c.revive(t)
	c.deploy(t, "too-large", 0, 1, "64")
	c.caughtUp(t, "default", "app", window+10)
	_, atRest := c.leader(t)

	c.faulty.Store(true)
	for version := 1; version <= edits; version++ {
		c.step(t, version)
	}
	// A ReplicaSet whose pod was made and deleted while its watch was down waits five minutes or more to see that pod.
	controllers.Kill()
	c.RunControllers(t, "--kubeconfig", unfaulted)
	var waiting []corev1.Pod
	t.Cleanup(func() {
		t.Logf("%d pods were bound, and %d waited; the first: %v", len(c.boundBy), len(waiting), waiting[:min(1, len(waiting))])
	})
	c.until(t, "every pod is bound", func() bool {
		time.Sleep(time.Second)
		waiting = slices.DeleteFunc(c.pods(t, metav1.ListOptions{FieldSelector: "spec.nodeName=", LabelSelector: "app!=too-large"}), isHalfDeleted)
		return c.noteBound(t, edits) >= edits*podsPerEdit && len(waiting) == 0
	})
	c.faulty.Store(false)
	c.checkPlaces(t)
	c.endAdmission(t)
	c.checkAtRest(t, atRest)
}

func (c *chaos) step(t *testing.T, version int) {
	t.Helper()
	if version%5 == 1 {
		c.noteBound(t, version-1)
	}
	c.patchPolicy(t, "default", `[{"op": "replace", "path": "/spec/roles/0/nodeSelectors", "value": `+slotSelectors(version)+`}]`)
	joining := strconv.Itoa(version + window + 9)
	c.createNode(t, joining, joining, "app")
	if version%2 == 0 {
		// This one is still allowed, and may have pods on their way to it.
		require.NoError(t, c.Client.CoreV1().Nodes().Delete(t.Context(), strconv.Itoa(version), metav1.DeleteOptions{}))
	}
	c.deploy(t, fmt.Sprint("app-", version), version, podsPerEdit, "1m")
	switch version {
	case 10:
		leader, _ := c.leader(t)
		leader.Kill()
	case 20:
		c.leader(t)
	case 35:
		c.Restart(t)
		c.AwaitCRD(t)
	}
}

// isHalfDeleted is for a stale pod whose deletion the API server's restart cut short. A real cluster's pod collector would end it.
func isHalfDeleted(pod corev1.Pod) bool {
	return pod.DeletionTimestamp != nil && pod.Spec.NodeName == ""
}

func (c *chaos) checkPlaces(t *testing.T) {
	t.Helper()
	for _, pod := range slices.DeleteFunc(c.pods(t, metav1.ListOptions{}), isHalfDeleted) {
		if pod.Labels["app"] == "too-large" {
			assert.Empty(t, pod.Spec.NodeName)
			continue
		}
		slot, err := strconv.Atoi(pod.Spec.NodeName)
		require.NoError(t, err, pod.Name)
		created, err := strconv.Atoi(pod.Labels["version"])
		require.NoError(t, err)
		assert.True(t, created <= slot && slot < c.boundBy[pod.Name]+window, "%s waited from version %d to %d, and is in slot %d", pod.Name, created, c.boundBy[pod.Name], slot)
		assert.Contains(t, pod.Spec.Tolerations, corev1.Toleration{Key: "app", Operator: corev1.TolerationOpEqual}, pod.Name)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	assert.Greater(t, c.injected, 100)
}

// checkAtRest empties the cluster, and compares the leader with the first one before any load.
func (c *chaos) checkAtRest(t *testing.T, before map[string]float64) {
	t.Helper()
	const (
		heap, goroutines = "go_memstats_heap_alloc_bytes", "go_goroutines"
		// Upstream remembers events for some minutes, and keeps its histograms' buckets and its maps' room.
		heapSlack, goroutineSlack = 10 << 20, 10
	)
	leader, loaded := c.leader(t)
	all := metav1.ListOptions{}
	require.NoError(t, c.Client.AppsV1().Deployments("default").DeleteCollection(t.Context(), metav1.DeleteOptions{}, all))
	require.NoError(t, c.Client.AppsV1().ReplicaSets("default").DeleteCollection(t.Context(), metav1.DeleteOptions{}, all))
	c.until(t, "the pods are gone", func() bool {
		require.NoError(t, c.Client.CoreV1().Pods("default").DeleteCollection(t.Context(), metav1.DeleteOptions{}, all))
		return len(c.pods(t, all)) == 0
	})
	var after map[string]float64
	require.EventuallyWithT(t, func(collect *assert.CollectT) {
		// The index catches up in a cycle.
		c.caughtUp(t, "default", "app", window+10+edits/2)
		after, _ = leader.metrics()
		require.Contains(collect, after, heap)
		assert.Zero(collect, after[`role_scheduler_index_entries{profile="role-scheduler",type="keys"}`])
		assert.LessOrEqual(collect, after[goroutines], before[goroutines]+goroutineSlack)
		assert.LessOrEqual(collect, after[heap], before[heap]+heapSlack)
	}, patience, time.Second)
	t.Logf("before, loaded and after: %.0f, %.0f and %.0f goroutines; %.1f, %.1f and %.1f MiB of heap",
		before[goroutines], loaded[goroutines], after[goroutines], before[heap]/(1<<20), loaded[heap]/(1<<20), after[heap]/(1<<20))
}
