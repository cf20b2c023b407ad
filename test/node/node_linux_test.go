package node

import (
	"context"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
)

const shop = `---
{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: restricted}}}
---
{apiVersion: role-scheduler.dev/v1alpha1, kind: RolePolicy, metadata: {name: shop}, spec: {namespaces: [shop], rebalance: {fix: [Misplaced, Draining], settle: 1s},
  roles: [{name: web, workloads: [web], nodeSelectors: [{matchLabels: {pool: a}}]}]}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web, namespace: shop}, spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop}, spec: {replicas: 1, selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {schedulerName: role-scheduler, containers: [{name: main, image: ` + serverImage + `, args: [serve],
    readinessProbe: {httpGet: {port: 8080}, periodSeconds: 1},
    securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}}]}}}}`

func TestASingleReplicaIsMovedAndDrainedWithNoFailedRequest(t *testing.T) {
	stage := os.Getenv(stageVariable)
	if stage == "" {
		runIsolated(t)
		return
	}
	c := startControlPlane(t, stage)
	t.Cleanup(func() {
		if t.Failed() {
			state, _ := exec.Command("kubectl", "get", "nodes,pods,events", "-A", "-o", "wide").CombinedOutput()
			t.Logf("%s", state)
		}
	})
	c.writeServerImage()
	c.startNode("a", 1)
	c.startNode("b", 2)
	c.eventually("two ready nodes", func(collect *assert.CollectT) {
		require.NoError(collect, exec.CommandContext(t.Context(), "kubectl", "wait", "node/a", "node/b", "--for=condition=Ready", "--timeout=1s").Run())
	})

	execute(t, "kubectl", "create", "namespace", "role-scheduler")
	execute(t, "kubectl", "label", "namespace", "role-scheduler", "pod-security.kubernetes.io/enforce=restricted")
	execute(t, "helm", "install", "role-scheduler", filepath.Join(stage, "chart"), "-n", "role-scheduler", "--wait", "--timeout", patience.String(),
		"--set", "image.tag=test,image.pullPolicy=Never,controller.enabled=true")
	execute(t, "kubectl", "apply", "-f", c.write("shop.yaml", shop))
	c.awaitOnlyOn("a")

	stop := c.keepAsking()
	execute(t, "kubectl", "patch", "rolepolicy", "shop", "--type=json", "-p", `[{"op": "replace", "path": "/spec/roles/0/nodeSelectors/0/matchLabels/pool", "value": "b"}]`)
	c.awaitOnlyOn("b")
	execute(t, "kubectl", "label", "node", "a", "pool=b", "--overwrite")
	execute(t, "kubectl", "drain", "b", "--timeout", patience.String())
	c.awaitOnlyOn("a")

	answered, failures := stop()
	t.Logf("requests answered, by pod: %v", answered)
	assert.Empty(t, failures)
	assert.Len(t, answered, 3, "the first pod, and one for each move")
}

func (c *realCluster) awaitOnlyOn(node string) {
	c.t.Helper()
	c.eventually("web on "+node, func(collect *assert.CollectT) {
		pods, err := c.client.CoreV1().Pods("shop").List(c.t.Context(), metav1.ListOptions{})
		require.NoError(collect, err)
		require.Len(collect, pods.Items, 1)
		require.Equal(collect, node, pods.Items[0].Spec.NodeName)
		require.True(collect, podutil.IsPodReady(&pods.Items[0]))
	})
}

// keepAsking sends a request to each ready pod, 20 times a second, as a Service would pick them. Having no ready pod is a failure too.
func (c *realCluster) keepAsking() (stop func() (answered map[string]int, failures []string)) {
	ctx, cancel := context.WithCancel(c.t.Context())
	client := &http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	answered, failures := map[string]int{}, []string{}
	var running sync.WaitGroup
	running.Go(func() {
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			pods, err := c.client.CoreV1().Pods("shop").List(context.WithoutCancel(ctx), metav1.ListOptions{})
			if err != nil {
				failures = append(failures, err.Error())
				return
			}
			ready := slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil || !podutil.IsPodReady(&pod) })
			if len(ready) == 0 {
				failures = append(failures, "no pod is ready")
			}
			for _, pod := range ready {
				response, err := client.Get("http://" + net.JoinHostPort(pod.Status.PodIP, "8080"))
				if err != nil {
					failures = append(failures, err.Error())
					continue
				}
				_ = response.Body.Close()
				answered[pod.Name]++
			}
		}, 50*time.Millisecond)
	})
	return func() (map[string]int, []string) {
		cancel()
		running.Wait()
		return answered, failures
	}
}
