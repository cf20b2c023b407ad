package controlplane

import (
	"context"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
	coreinformers "k8s.io/client-go/informers/core/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
)

// RunKubelets stands in for every node's kubelet until the test ends, as far as a rollout needs
// one: bound pods become ready, and deleted ones go away.
func (c *Cluster) RunKubelets(t testing.TB) {
	t.Helper()
	bound := coreinformers.NewFilteredPodInformer(c.Client, metav1.NamespaceAll, 0, nil,
		func(options *metav1.ListOptions) { options.FieldSelector = "spec.nodeName!=" })
	pods := corelisters.NewPodLister(bound.GetIndexer())
	// Errors, such as conflicts, are ignored, since the next round tries again.
	syncPods := func(ctx context.Context) {
		all, _ := pods.List(labels.Everything())
		for _, pod := range all {
			c.SyncPod(ctx, pod)
		}
	}
	var running sync.WaitGroup
	running.Go(func() { bound.RunWithContext(t.Context()) })
	running.Go(func() { wait.UntilWithContext(t.Context(), syncPods, 50*time.Millisecond) })
	t.Cleanup(running.Wait)
}

// SyncPod is one step of RunKubelets, for one bound pod.
func (c *Cluster) SyncPod(ctx context.Context, pod *corev1.Pod) {
	switch {
	case pod.DeletionTimestamp != nil:
		c.EndPod(ctx, pod)
	case pod.Status.Phase == corev1.PodPending:
		pod = pod.DeepCopy()
		pod.Status.Phase = corev1.PodRunning
		pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()})
		_, _ = c.Client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	}
}

// EndPod deletes the pod by force. It reports no failure, so call it until the pod has gone.
func (c *Cluster) EndPod(ctx context.Context, pod *corev1.Pod) {
	now := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))}
	_ = c.Client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, now)
}
