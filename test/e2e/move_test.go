package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/test/controlplane"
)

// awaitMailer returns the one pod of that Deployment, once there is no other and it runs.
func (r shopReader) awaitMailer(t *testing.T) (pod corev1.Pod) {
	t.Helper()
	require.EventuallyWithT(t, func(collect *assert.CollectT) {
		pods, err := r.Client.CoreV1().Pods("shop").List(t.Context(), metav1.ListOptions{LabelSelector: "app=mailer"})
		require.NoError(collect, err)
		require.Len(collect, pods.Items, 1)
		pod = pods.Items[0]
		require.Equal(collect, corev1.PodRunning, pod.Status.Phase)
	}, patience, poll)
	return pod
}

// startStuckMove returns once the pod is released, and its replacement has no node to go to.
func (r shopReader) startStuckMove(t *testing.T, pod string) *controlplane.Process {
	t.Helper()
	r.run(t, "kubectl cordon -l kubernetes.io/hostname")
	move := controlplane.Run(t, controlplane.Binary(t, "rolectl"), "move", "--kubeconfig", r.Kubeconfig, "-n", "shop", pod)
	require.EventuallyWithT(t, func(collect *assert.CollectT) {
		require.Contains(collect, move.Output(), "released on")
		pods, err := r.Client.CoreV1().Pods("shop").List(t.Context(), metav1.ListOptions{LabelSelector: "app=mailer"})
		require.NoError(collect, err)
		require.Len(collect, pods.Items, 2)
	}, patience, poll)
	return move
}

func (r shopReader) uncordonAllBut(t *testing.T, node string) {
	t.Helper()
	r.run(t, "kubectl cordon "+node+"; kubectl uncordon -l 'kubernetes.io/hostname!="+node+"'")
}

func TestMovingByHand(t *testing.T) {
	t.Parallel()
	r := openShop(t, cluster{controlplane.Start(t)})

	t.Run("an interrupted move puts the pod back", func(t *testing.T) {
		before := r.awaitMailer(t)
		move := r.startStuckMove(t, before.Name)
		require.NoError(t, move.Signal(os.Interrupt))
		require.Error(t, move.Wait())
		assert.Contains(t, move.Output(), "called off; the pod is back in its ReplicaSet")

		after := r.awaitMailer(t)
		assert.Equal(t, before.UID, after.UID)
		assert.Equal(t, before.Labels, after.Labels)
		assert.Equal(t, metav1.GetControllerOf(&before).UID, metav1.GetControllerOf(&after).UID)
		assert.NotContains(t, after.Annotations, v1alpha1.ReleasedAnnotation)
	})

	t.Run("a second command ends a move that was killed", func(t *testing.T) {
		before := r.awaitMailer(t)
		r.startStuckMove(t, before.Name).Kill()
		r.uncordonAllBut(t, before.Spec.NodeName)
		assert.Contains(t, r.run(t, "rolectl move -n shop "+before.Name), "1 move made")
		assert.NotEqual(t, before.Spec.NodeName, r.awaitMailer(t).Spec.NodeName)
	})

	t.Run("a move whose old pod is deleted waits for the replacement", func(t *testing.T) {
		before := r.awaitMailer(t)
		move := r.startStuckMove(t, before.Name)
		r.run(t, "kubectl -n shop delete pod "+before.Name)
		awaitOutput(t, move, "has gone meanwhile")
		assert.False(t, move.Exited())
		r.uncordonAllBut(t, before.Spec.NodeName)
		require.NoError(t, move.Wait())
	})

	t.Run("a stored plan's restart is made by surge", func(t *testing.T) {
		before := r.awaitMailer(t)
		r.uncordonAllBut(t, before.Spec.NodeName)
		const restart = `{"namespace": "shop", "pod": %q, "from": %q, "to": %q, "reason": "uneven", "how": "restart", "command": "false"}`
		moves := []string{fmt.Sprintf(restart, "stays", "web-a", "web-a"), fmt.Sprintf(restart, before.Name, before.Spec.NodeName, "another")}
		plan := `{"apiVersion": "role-scheduler.dev/v1alpha1", "kind": "MovePlan", "moves": [` + strings.Join(moves, ",") + `]}`
		require.NoError(t, os.WriteFile(filepath.Join(r.folder, "plan.json"), []byte(plan), 0o600))
		assert.Regexp(t, "(?s)released on .*1 move made", r.run(t, "rolectl move --plan plan.json"))
		assert.NotEqual(t, before.Spec.NodeName, r.awaitMailer(t).Spec.NodeName)
	})

	t.Run("a lone StatefulSet moves only if downtime is allowed", func(t *testing.T) {
		_, stderr, err := program(t, "rolectl", "move", "--kubeconfig", r.Kubeconfig, "-n", "shop", "postgres-0")
		require.Error(t, err)
		assert.Contains(t, stderr, "stopped after 0 of 1 move")

		r.uncordonAllBut(t, r.run(t, "kubectl -n shop get pod postgres-0 -o jsonpath={.spec.nodeName}"))
		assert.Regexp(t, "(?s)evicted from .*1 move made", r.run(t, "rolectl move -n shop postgres-0 --allow-downtime"))
	})
}
