package controlplane

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	// karpenterModule pins Karpenter, whose dependencies stay out of our own go.mod.
	karpenterModule = "hack/karpenter"

	// NodePoolLabel is on each node that Karpenter makes.
	NodePoolLabel = "karpenter.sh/nodepool"
)

// RunKarpenter runs a real Karpenter until the test ends. Its cloud provider, kwok, makes only
// Node objects, and those become ready at once.
func (c *Cluster) RunKarpenter(t testing.TB) *Process {
	t.Helper()
	binary := Binary(t, "karpenter")
	c.installKarpentersCRDs(t)
	c.createOnceServed(t, `{apiVersion: karpenter.kwok.sh/v1alpha1, kind: KWOKNodeClass, metadata: {name: default}}`)
	var running sync.WaitGroup
	running.Go(func() { wait.UntilWithContext(t.Context(), c.markNodesReady, 100*time.Millisecond) })
	t.Cleanup(running.Wait)
	return Run(t, "env", "KUBECONFIG="+c.Kubeconfig, binary, "--disable-leader-election", "--metrics-port=0", "--health-probe-port=0")
}

// KarpenterSource returns the folder of Karpenter's module.
func KarpenterSource(t testing.TB) string {
	t.Helper()
	source, err := exec.Command("go", "-C", inRepository(karpenterModule), "list", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/karpenter").Output()
	require.NoError(t, err)
	return strings.TrimSpace(string(source))
}

func (c *Cluster) installKarpentersCRDs(t testing.TB) {
	t.Helper()
	crds, err := filepath.Glob(filepath.Join(KarpenterSource(t), "*", "apis", "crds", "*.yaml"))
	require.NoError(t, err)
	require.NotEmpty(t, crds)
	for _, path := range crds {
		crd, err := os.ReadFile(path)
		require.NoError(t, err)
		c.Create(t, crd)
	}
}

func (c *Cluster) createOnceServed(t testing.TB, manifest string) {
	t.Helper()
	require.EventuallyWithT(t, func(collect *assert.CollectT) {
		require.NoError(collect, c.TryCreate(t.Context(), []byte(manifest)))
	}, time.Minute, 100*time.Millisecond)
}

// CreateNodePool creates a pool of on-demand nodes with 4 CPUs, which Karpenter consolidates at once.
// They have the label pool=NAME, and a NoSchedule taint for each key.
func (c *Cluster) CreateNodePool(t testing.TB, name string, taintKeys ...string) {
	t.Helper()
	c.createNodePool(t, name, "s-4x-amd64-linux", "on-demand", taintKeys)
}

// CreateMixedNodePool is CreateNodePool for nodes of 1 to 8 CPUs, on spot or on demand.
func (c *Cluster) CreateMixedNodePool(t testing.TB, name string) {
	t.Helper()
	c.createNodePool(t, name, "s-1x-amd64-linux, s-2x-amd64-linux, s-4x-amd64-linux, s-8x-amd64-linux", "spot, on-demand", nil)
}

// CreateOnDemandNodePool is CreateNodePool for nodes of those types.
func (c *Cluster) CreateOnDemandNodePool(t testing.TB, name string, instanceTypes []string) {
	t.Helper()
	c.createNodePool(t, name, strings.Join(instanceTypes, ", "), "on-demand", nil)
}

func (c *Cluster) createNodePool(t testing.TB, name, instanceTypes, capacityTypes string, taintKeys []string) {
	t.Helper()
	var taints []string
	for _, key := range taintKeys {
		taints = append(taints, "{key: "+key+", effect: NoSchedule}")
	}
	c.createOnceServed(t, fmt.Sprintf(`apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: %[1]s}
spec:
  disruption: {consolidationPolicy: WhenEmptyOrUnderutilized, consolidateAfter: 0s, budgets: [{nodes: "100%%"}]}
  template:
    metadata: {labels: {pool: %[1]s}}
    spec:
      nodeClassRef: {group: karpenter.kwok.sh, kind: KWOKNodeClass, name: default}
      taints: [%[2]s]
      requirements:
      - {key: node.kubernetes.io/instance-type, operator: In, values: [%[3]s]}
      - {key: topology.kubernetes.io/zone, operator: In, values: [test-zone-a, test-zone-b, test-zone-c, test-zone-d]}
      - {key: karpenter.sh/capacity-type, operator: In, values: [%[4]s]}`, name, strings.Join(taints, ", "), instanceTypes, capacityTypes))
}

// markNodesReady ignores errors, such as conflicts, since the next round tries again.
func (c *Cluster) markNodesReady(ctx context.Context) {
	nodes, err := c.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return
	}
	for _, node := range nodes.Items {
		if len(node.Status.Conditions) == 0 {
			node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}}
			_, _ = c.Client.CoreV1().Nodes().UpdateStatus(ctx, &node, metav1.UpdateOptions{})
		}
	}
}
