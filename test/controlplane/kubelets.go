package controlplane

import (
	"context"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
)

// RunKubelets stands in for every node's kubelet until the test ends, as far as a rollout needs
// one: bound pods become ready, and deleted ones go away.
func (c *Cluster) RunKubelets(t testing.TB) {
	t.Helper()
	var running sync.WaitGroup
	running.Go(func() { wait.UntilWithContext(t.Context(), c.syncPods, 50*time.Millisecond) })
	t.Cleanup(running.Wait)
}

// syncPods ignores errors, such as conflicts, since the next round tries again.
func (c *Cluster) syncPods(ctx context.Context) {
	bound, err := c.Client.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName!="})
	if err != nil {
		return
	}
	for i := range bound.Items {
		c.SyncPod(ctx, &bound.Items[i])
	}
}

// SyncPod is one step of RunKubelets, for one bound pod.
func (c *Cluster) SyncPod(ctx context.Context, pod *corev1.Pod) {
	pods := c.Client.CoreV1().Pods(pod.Namespace)
	switch {
	case pod.DeletionTimestamp != nil:
		_ = pods.Delete(ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))})
	case pod.Status.Phase == corev1.PodPending:
		pod = pod.DeepCopy()
		pod.Status.Phase = corev1.PodRunning
		pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()})
		_, _ = pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	}
}
