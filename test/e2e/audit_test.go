package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/adopt/audit"
	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/test/controlplane"
	"github.com/role-scheduler/role-scheduler/test/tools"
)

// shell runs a command line as a user would, with kubectl and our programs on the path.
func (c cluster) shell(t *testing.T, line string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), "bash", "-eo", "pipefail", "-c", line)
	path := filepath.Dir(tools.Path(t, "kubectl")) + ":" + filepath.Dir(controlplane.Binary(t, "rolectl")) + ":" + os.Getenv("PATH")
	command.Env = append(os.Environ(), "PATH="+path, "KUBECONFIG="+c.Kubeconfig, "KUBECACHEDIR="+t.TempDir())
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s\n%s", line, output)
	return string(output)
}

func (c cluster) audit(t *testing.T) (report audit.Report) {
	t.Helper()
	stdout, stderr, err := program(t, "rolectl", "audit", "--live", "--kubeconfig", c.Kubeconfig, "-o", "json")
	require.NoError(t, json.Unmarshal(stdout, &report), stderr)
	assert.Equal(t, len(report.Findings) > 0, err != nil)
	return report
}

func TestAuditsFixesMendItsFindings(t *testing.T) {
	t.Parallel()
	tools.Path(t, "kubectl")
	c := cluster{controlplane.Start(t)}
	c.Create(t, read(t, "../../testdata/audit.yaml"))
	before := c.audit(t)
	for findingType, count := range before.Summary {
		// No command mends a share at once. TestAFloorHolds has that finding, and a test under Karpenter has unseen.
		// TestMovingByHand runs the fix for released.
		if findingType != fault.OffShare && findingType != fault.Unseen && findingType != fault.Released {
			assert.Positive(t, count, findingType)
		}
	}
	controlplane.Binary(t, "simulate")
	pods := c.shell(t, "kubectl get pods -o name")
	var leftToSimulate []audit.Finding
	for _, finding := range before.Findings {
		c.shell(t, finding.Fix)
		if strings.HasPrefix(finding.Fix, "simulate ") {
			leftToSimulate = append(leftToSimulate, finding)
		}
	}
	mended := c.audit(t)
	require.Len(t, leftToSimulate, 4, "excludes-role, misplaced, intruder and one-node")
	require.Equal(t, leftToSimulate, mended.Findings)
	assert.Equal(t, pods, c.shell(t, "kubectl get pods -o name"), "no fix deletes a pod")

	c.shell(t, "kubectl delete deployment/torn && kubectl delete pods --all --force")
	dependents := c.audit(t).Dependents
	require.NotEmpty(t, dependents)
	for _, dependent := range dependents {
		c.shell(t, dependent.Fix)
	}
	left := c.audit(t)
	assert.Empty(t, left.Dependents)
	assert.Empty(t, left.Findings)
}

func TestAuditsFixesUnderAdmission(t *testing.T) {
	t.Parallel()
	tools.Path(t, "kubectl")
	c := cluster{controlplane.Start(t)}
	c.RunControllers(t)
	c.RunKubelets(t)
	c.RunScheduler(t, "role-scheduler")
	c.RunScheduler(t, "kube-scheduler")
	c.createNode(t, "old-1", "old")
	c.createNode(t, "new-1", "new")
	c.createNamespace(t, "shop")
	c.createPolicy(t, "shop", `{name: web, workloads: [web], nodeSelectors: [{matchLabels: {pool: old}}]}`)
	c.admit(t, []byte(c.shell(t, "kubectl get rolepolicies -o yaml")))
	awaitPod := func(want string) {
		require.EventuallyWithT(t, func(collect *assert.CollectT) {
			pods, err := c.Client.CoreV1().Pods("shop").List(t.Context(), metav1.ListOptions{})
			require.NoError(collect, err)
			require.Len(collect, pods.Items, 1)
			assert.Equal(collect, want, pods.Items[0].Spec.SchedulerName+" "+pods.Items[0].Spec.NodeName)
		}, patience, poll)
	}
	c.shell(t, "kubectl -n shop create deployment web --image app")
	awaitPod("role-scheduler old-1")

	c.patchPolicy(t, "shop", `[{"op": "replace", "path": "/spec/roles/0/nodeSelectors/0/matchLabels/pool", "value": "new"}]`)
	stale := c.audit(t).Findings[0]
	require.Equal(t, fault.Stale, stale.Type)
	c.shell(t, stale.Fix)
	awaitPod("role-scheduler new-1")

	mended := c.audit(t)
	require.Empty(t, mended.Findings)
	require.Len(t, mended.Dependents, 1)
	c.shell(t, mended.Dependents[0].Fix)
	awaitPod("default-scheduler new-1")
	left := c.audit(t)
	assert.Empty(t, left.Dependents)
	assert.Empty(t, left.Findings)
}
