package controlplane

import (
	"bytes"
	"context"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// InstallGate installs the gate of install.yaml, and nothing else of it, until the test ends.
func (c *Cluster) InstallGate(t testing.TB) {
	t.Helper()
	manifest, err := os.ReadFile(inRepository("manifests", "install.yaml"))
	require.NoError(t, err)
	for document := range bytes.SplitSeq(manifest, []byte("\n---\n")) {
		if bytes.Contains(document, []byte("app.kubernetes.io/component: gate")) {
			c.Create(t, document)
		}
	}
	t.Cleanup(func() {
		api, ctx, name := c.Client.AdmissionregistrationV1(), context.Background(), v1alpha1.SchedulerName+"-gate"
		assert.NoError(t, api.MutatingAdmissionPolicyBindings().Delete(ctx, name, metav1.DeleteOptions{}))
		assert.NoError(t, api.MutatingAdmissionPolicies().Delete(ctx, name, metav1.DeleteOptions{}))
		c.AwaitGate(t, false)
	})
	c.AwaitGate(t, true)
}

// AwaitGate waits until the API server gives new pods our gate, or no longer does.
func (c *Cluster) AwaitGate(t testing.TB, wanted bool) {
	t.Helper()
	probe := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "gate-probe"}, Spec: corev1.PodSpec{
		SchedulerName: v1alpha1.SchedulerName, Containers: []corev1.Container{{Name: "main", Image: "app:1"}},
	}}
	require.EventuallyWithT(t, func(collect *assert.CollectT) {
		// Not t.Context(), which ends before the cleanups.
		created, err := c.Client.CoreV1().Pods(metav1.NamespaceDefault).Create(context.Background(), probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		require.NoError(collect, err)
		require.Equal(collect, wanted, policy.HasGate(&created.Spec))
	}, time.Minute, 50*time.Millisecond)
}
