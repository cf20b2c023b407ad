package e2e

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/test/controlplane"
	"github.com/role-scheduler/role-scheduler/test/tools"
)

var restFor = flag.Duration("rest", time.Second, "how long to watch that Karpenter leaves the pods alone, once it has consolidated")

const (
	// Karpenter looks for a node to remove every 10 seconds, and makes sure of it for 15.
	karpentersPatience = 3 * time.Minute

	shopJob = `{apiVersion: batch/v1, kind: Job, metadata: {name: agent, namespace: shop},
  spec: {template: {spec: {schedulerName: role-scheduler, restartPolicy: Never, containers: [{name: main, image: "app:1"}]}}}}`
)

// startWithKarpenter installs the chart with its defaults. The pool app is tainted and has no node.
// The node spare has room for everything, and Karpenter could add more like it.
func startWithKarpenter(t *testing.T, apiServer string, controllerFlags ...string) chartCluster {
	t.Helper()
	c := startForChart(t, apiServer)
	c.RunControllers(t, controllerFlags...)
	c.RunKarpenter(t)
	c.helm(t, "helm4", "install", "--create-namespace", "--values", writeFile(t, "values.yaml", []byte("{policies: {shop: "+shopPolicy+"}}")))
	c.createNamespace(t, "shop")
	c.CreateNodePool(t, "app", "app")
	c.CreateNodePool(t, "general")
	c.createNode(t, "spare", "general")
	c.runSchedulerPod(t).awaitProbes(t)
	return c
}

// awaitInPool waits until the namespace shop has just so many pods, all ready in the pool. It returns their nodes by their UIDs.
func (c cluster) awaitInPool(t *testing.T, pool string, count int) (nodes map[string]string) {
	t.Helper()
	require.EventuallyWithT(t, func(collect *assert.CollectT) {
		pods, err := c.Client.CoreV1().Pods("shop").List(t.Context(), metav1.ListOptions{})
		require.NoError(collect, err)
		require.Len(collect, pods.Items, count)
		nodes = map[string]string{}
		for _, pod := range pods.Items {
			require.True(collect, podutil.IsPodReady(&pod) && pod.DeletionTimestamp == nil, "%s: %v", pod.Name, pod.Status.Conditions)
			node, err := c.Client.CoreV1().Nodes().Get(t.Context(), pod.Spec.NodeName, metav1.GetOptions{})
			require.NoError(collect, err)
			require.Equal(collect, pool, node.Labels[controlplane.NodePoolLabel], pod.Name)
			nodes[string(pod.UID)] = node.Name
		}
	}, karpentersPatience, 4*poll)
	return nodes
}

// awaitConsolidation shows that Karpenter does remove a node whose pods fit on spare.
func (c cluster) awaitConsolidation(t *testing.T) {
	t.Helper()
	c.patchNode(t, "spare", `{"spec": {"taints": [{"key": "closed", "effect": "NoSchedule"}]}}`)
	c.CreateNodePool(t, "control", "control")
	c.shell(t, `kubectl patch nodepool control --type merge -p '{"spec": {"weight": 100}}'`)
	node := c.bound(t, c.createPod(t, newPod("default", "control", "100m").Toleration("control").Obj())).Spec.NodeName
	require.NotEqual(t, "spare", node)
	c.patchNode(t, "spare", `{"spec": {"taints": null}}`)
	weight := 0
	require.Eventually(t, func() bool {
		// Karpenter that has found nothing to remove rests for 5 minutes, or until a pool changes.
		weight++
		c.shell(t, fmt.Sprintf(`kubectl patch nodepool general --type merge -p '{"spec": {"weight": %d}}'`, weight))
		nodes, err := c.Client.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{FieldSelector: "metadata.name=" + node})
		return err == nil && len(nodes.Items) == 0
	}, karpentersPatience, 3*time.Second)
	time.Sleep(*restFor)
}

func TestKarpenterGrowsAndKeepsTheRolesPool(t *testing.T) {
	t.Parallel()
	c := startWithKarpenter(t, controlplane.Binary(t, "kube-apiserver"))
	c.AwaitGate(t, true)
	start := time.Now()
	c.Create(t, shopWorkload("Deployment", "web", "replicas: 2,"))
	c.Create(t, shopWorkload("StatefulSet", "db", "replicas: 2,"))
	c.Create(t, []byte(shopJob))
	c.createPod(t, newPod("shop", "huge", "100m").Obj())
	placed := c.awaitInPool(t, "app", 6)
	t.Logf("the pool grew from zero, and the pods were ready, in %s", time.Since(start).Round(100*time.Millisecond))
	assert.Empty(t, c.shell(t, "kubectl get nodeclaims -o name -l "+controlplane.NodePoolLabel+"!=app"))
	assert.Empty(t, c.audit(t).Findings)

	c.awaitConsolidation(t)
	assert.Equal(t, placed, c.awaitInPool(t, "app", 6))

	c.shell(t, "kubectl delete nodeclaims -l "+controlplane.NodePoolLabel+"=app")
	// Nothing but its owner makes a bare pod again.
	c.createPod(t, newPod("shop", "huge", "100m").Obj())
	for _, node := range c.awaitInPool(t, "app", 6) {
		assert.NotContains(t, slices.Collect(maps.Values(placed)), node)
	}
	assert.Empty(t, c.shell(t, "kubectl get nodeclaims -o name -l "+controlplane.NodePoolLabel+"!=app"))
	c.assertNothingForbidden(t, chartRelease)

	output := c.shell(t, commandsUnder(t, "docs/tasks/autoscaler.md", "## Check that it works"))
	assert.Contains(t, output, "role=app; node=pool In app; tolerate=app:")
	assert.Contains(t, output, "no findings")
}

func TestKarpenterKeepsThePoolOfPodsWithNoGate(t *testing.T) {
	t.Parallel()
	c := startWithKarpenter(t, tools.Path(t, oldAPIServer), "--emulated-version=1.34")
	seed := c.bound(t, c.createPod(t, newPod("default", "seed", "100m").Toleration("app").NodeSelector(map[string]string{"pool": "app"}).Obj()))
	c.Create(t, shopWorkload("Deployment", "web", "replicas: 2,"))
	placed := c.awaitInPool(t, "app", 2)
	require.NoError(t, c.Client.CoreV1().Pods(seed.Namespace).Delete(t.Context(), seed.Name, metav1.DeleteOptions{}))

	c.awaitConsolidation(t)
	assert.Equal(t, placed, c.awaitInPool(t, "app", 2))

	findings := c.audit(t).Findings
	require.Len(t, findings, 1)
	assert.Equal(t, []string{string(fault.Unseen), "web"}, []string{string(findings[0].Type), findings[0].Name})
	c.shell(t, findings[0].Fix+"\nkubectl -n shop rollout status deployment/web")
	c.awaitInPool(t, "app", 2)
	assert.Empty(t, c.audit(t).Findings)
	assert.False(t, slices.ContainsFunc(c.podsOf(t, "shop"), func(pod corev1.Pod) bool { return pod.Annotations[policy.DoNotDisruptAnnotation] != "" }))
	c.assertNothingForbidden(t, chartRelease)
}
