package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/pkg/simulate"
	"github.com/role-scheduler/role-scheduler/pkg/snapshot"
	"github.com/role-scheduler/role-scheduler/test/controlplane"
)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// program runs one of our programs to its end.
func program(t *testing.T, name string, args ...string) (stdout []byte, stderr string, err error) {
	t.Helper()
	var errors strings.Builder
	command := exec.CommandContext(t.Context(), controlplane.Binary(t, name), args...)
	command.Stderr = &errors
	stdout, err = command.Output()
	return stdout, errors.String(), err
}

func (c cluster) simulateLive(t *testing.T, flags ...string) (*simulate.Report, string) {
	t.Helper()
	stdout, stderr, err := program(t, "simulate", append([]string{"--live", "--kubeconfig", c.Kubeconfig, "-o", "json"}, flags...)...)
	require.NoError(t, err, stderr)
	var result simulate.Report
	require.NoError(t, json.Unmarshal(stdout, &result))
	return &result, stderr
}

func TestLive(t *testing.T) {
	t.Parallel()
	c := cluster{controlplane.Start(t, controlplane.WithoutCRD(), controlplane.WithAPIServerFlags("--authorization-mode=RBAC"))}
	files := []string{gitpod + "nodes.yaml", gitpod + "policy.yaml", gitpod + "pods.txt"}
	snap := loadFiles(t, "gitpod", files...)

	t.Run("an export goes into an API server and comes back the same", func(t *testing.T) {
		exported, err := simulate.Export(t.Context(), snap, simulate.Options{})
		require.NoError(t, err)
		for _, namespace := range exported.Namespaces {
			c.createNamespace(t, namespace.Name)
		}
		for _, node := range exported.Nodes {
			_, err := c.Client.CoreV1().Nodes().Create(t.Context(), node, metav1.CreateOptions{})
			require.NoError(t, err)
		}
		want := map[string]string{}
		for _, pod := range exported.Pods {
			want[pod.Name] = c.createPod(t, pod).Spec.NodeName
		}
		result, _ := c.simulateLive(t, "-f", gitpod+"policy.yaml")
		assert.Equal(t, report.Summary{Placed: 20}, result.Run(simulate.RunRecorded).Summary)
		for _, pod := range result.Run(simulate.RunRecorded).Pods {
			assert.Equal(t, want[pod.Name], pod.Node)
		}
	})

	t.Run("it only lists, page by page", func(t *testing.T) {
		c.InstallCRD(t)
		c.Create(t, read(t, gitpod+"policy.yaml"))
		for i := range 600 {
			c.createPod(t, newPod("default", fmt.Sprint("pod-", i), "1m").Obj())
		}
		podPages, config := 0, rest.CopyConfig(c.Config)
		config.Wrap(func(next http.RoundTripper) http.RoundTripper {
			return roundTripper(func(r *http.Request) (*http.Response, error) {
				assert.Equal(t, http.MethodGet, r.Method)
				assert.Equal(t, "500", r.URL.Query().Get("limit"))
				assert.NotContains(t, r.URL.Path, "secrets")
				if r.URL.Path == "/api/v1/pods" {
					podPages++
				}
				return next.RoundTrip(r)
			})
		})
		live, err := snapshot.Load(t.Context(), nil, snapshot.Options{Cluster: config})
		require.NoError(t, err)
		assert.Equal(t, 2, podPages)
		assert.Len(t, live.Pods, 620)
		assert.Len(t, live.Nodes, 7)
		assert.Len(t, live.Policies, 1)
		assert.Empty(t, live.Warnings)
	})

	t.Run("it names what it may not list", func(t *testing.T) {
		c.Create(t, []byte(`
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: pods, namespace: gitpod}, rules: [{apiGroups: [""], resources: [pods], verbs: [list]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: pods, namespace: gitpod},
 roleRef: {kind: Role, name: pods}, subjects: [{kind: User, name: tenant}]}`))
		require.Eventually(t, func() bool {
			_, _, err := program(t, "simulate", "--live", "--kubeconfig", c.Kubeconfig, "--as", "tenant", "-n", "gitpod")
			return err == nil
		}, patience, poll)
		result, stderr := c.simulateLive(t, "--as", "tenant", "-n", "gitpod")
		assert.Equal(t, 20, result.Input.Pods)
		assert.Contains(t, stderr, "pods in gitpod")
		assert.Regexp(t, `forbidden to list.*nodes, deployments.*rolepolicies`, stderr)

		_, stderr, err := program(t, "simulate", "--live", "--kubeconfig", c.Kubeconfig, "--as", "tenant")
		require.EqualError(t, err, "exit status 2")
		assert.Contains(t, stderr, "forbidden to list nodes, and to list pods")
	})
}
