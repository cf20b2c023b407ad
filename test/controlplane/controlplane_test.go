package controlplane

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestRunCapturesOutputAndStatus(t *testing.T) {
	process := Run(t, "sh", "-c", "echo out; echo err >&2; exit 3")
	var exit *exec.ExitError
	require.ErrorAs(t, process.Wait(), &exit)
	assert.Equal(t, 3, exit.ExitCode())
	assert.Equal(t, "out\nerr\n", process.Output())
}

func TestRunStopsAtCleanup(t *testing.T) {
	var process *Process
	t.Run("owner", func(t *testing.T) { process = Run(t, "sleep", "600") })
	assert.ErrorContains(t, process.Wait(), "killed")
}

func TestCreate(t *testing.T) {
	const policy = "{apiVersion: role-scheduler.dev/v1alpha1, kind: RolePolicy, metadata: {name: p}, spec: {namespaces: [a]}}"
	cluster := Start(t, WithoutCRD())
	require.ErrorContains(t, cluster.TryCreate(t.Context(), []byte(policy)), "no matches for kind")
	cluster.InstallCRD(t)
	cluster.Create(t, []byte(`# A comment alone.
---
`+policy+`
---
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: Node, metadata: {name: n1}}
- {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: c, image: i}]}}
`))
	node, err := cluster.Client.CoreV1().Nodes().Get(t.Context(), "n1", metav1.GetOptions{})
	require.NoError(t, err)
	assert.Empty(t, node.Spec.Taints)
	_, err = cluster.Client.CoreV1().Pods("default").Get(t.Context(), "web", metav1.GetOptions{})
	require.NoError(t, err)
	assert.ErrorContains(t, cluster.TryCreate(t.Context(), []byte(policy)), "already exists")
}
