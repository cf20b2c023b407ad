package e2e

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/kubernetes/pkg/kubelet/lifecycle"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/role-scheduler/role-scheduler/test/controlplane"
)

const onANode = "spec.nodeName!="

// admitting holds the control planes whose bindings are being checked.
var admitting sync.Map

// RunScheduler starts a scheduler, and fails the test if a kubelet would refuse a pod that it binds.
func (c cluster) RunScheduler(t *testing.T, name string, flags ...string) *controlplane.Process {
	t.Helper()
	c.admitAsKubelets(t)
	return c.Cluster.RunScheduler(t, name, flags...)
}

func (c cluster) admitAsKubelets(t *testing.T) {
	t.Helper()
	if _, started := admitting.Load(c.Cluster); started {
		return
	}
	admitting.Store(c.Cluster, c.startAdmission(t))
	t.Cleanup(func() { c.endAdmission(t) })
}

// endAdmission fails the test if a kubelet would have refused a pod. A test that restarts the API
// server calls it itself, as the new server stops before the earlier cleanups run.
func (c cluster) endAdmission(t *testing.T) {
	t.Helper()
	started, _ := admitting.LoadAndDelete(c.Cluster)
	if admission, ok := started.(*kubeletAdmission); ok {
		assert.Empty(t, admission.refusals(t), "the kubelet would refuse these pods")
	}
}

// kubeletAdmission runs the kubelet's admission check on each pod as it is bound.
type kubeletAdmission struct {
	client kubernetes.Interface

	mu      sync.Mutex
	bound   map[types.UID]*corev1.Pod
	refused []string
}

func (c cluster) startAdmission(t *testing.T) *kubeletAdmission {
	t.Helper()
	client, err := kubernetes.NewForConfig(c.Front(t, "", nil).Config)
	require.NoError(t, err)
	k := &kubeletAdmission{client: client, bound: map[types.UID]*corev1.Pod{}}
	// The test's own context ends before the cleanup that reads the result.
	ctx, stop := context.WithCancel(context.WithoutCancel(t.Context()))
	t.Cleanup(stop)
	informer := coreinformers.NewFilteredPodInformer(client, metav1.NamespaceAll, 0, nil, func(options *metav1.ListOptions) { options.FieldSelector = onANode })
	_, err = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(pod any) { k.update(ctx, nil, pod) },
		UpdateFunc: func(before, after any) { k.update(ctx, before, after) },
		DeleteFunc: func(pod any) { k.update(ctx, pod, nil) },
	})
	require.NoError(t, err)
	go informer.RunWithContext(ctx)
	require.Eventually(t, informer.HasSynced, patience, poll)
	return k
}

func (k *kubeletAdmission) update(ctx context.Context, before, after any) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if missed, ok := before.(cache.DeletedFinalStateUnknown); ok {
		before = missed.Obj
	}
	var earlier types.UID
	if pod, ok := before.(*corev1.Pod); ok {
		earlier = pod.UID
		delete(k.bound, earlier)
	}
	pod, ok := after.(*corev1.Pod)
	if !ok {
		return
	}
	// A pod that a test created on its node has no such condition.
	if _, scheduled := podutil.GetPodCondition(&pod.Status, corev1.PodScheduled); scheduled != nil && pod.UID != earlier {
		if result := k.admit(ctx, pod); !result.Admit {
			k.refused = append(k.refused, fmt.Sprintf("%s on %s: %s: %s", pod.Name, pod.Spec.NodeName, result.Reason, result.Message))
		}
	}
	k.bound[pod.UID] = pod
}

func (k *kubeletAdmission) admit(ctx context.Context, pod *corev1.Pod) lifecycle.PodAdmitResult {
	// Tests change nodes, so this reads the node as it was at the binding. It outlasts a restart of the API server.
	var nodes *corev1.NodeList
	var err error
	_ = wait.PollUntilContextTimeout(ctx, poll, patience, true, func(ctx context.Context) (bool, error) {
		nodes, err = k.client.CoreV1().Nodes().List(ctx, metav1.ListOptions{
			FieldSelector: "metadata.name=" + pod.Spec.NodeName, ResourceVersion: pod.ResourceVersion, ResourceVersionMatch: metav1.ResourceVersionMatchExact,
		})
		return err == nil, nil
	})
	switch {
	case err != nil:
		return lifecycle.PodAdmitResult{Reason: "NotChecked", Message: err.Error()}
	case len(nodes.Items) == 0:
		// A deleted node has no kubelet to ask.
		return lifecycle.PodAdmitResult{Admit: true}
	}
	others := slices.DeleteFunc(slices.Collect(maps.Values(k.bound)), func(other *corev1.Pod) bool {
		return other.Spec.NodeName != pod.Spec.NodeName || podutil.IsPodTerminal(other)
	})
	handler := lifecycle.NewPredicateAdmitHandler(
		func(context.Context, bool) (*corev1.Node, error) { return &nodes.Items[0], nil },
		lifecycle.NewAdmissionFailureHandlerStub(),
		func(*framework.NodeInfo, *lifecycle.PodAdmitAttributes) error { return nil })
	return handler.Admit(ctx, &lifecycle.PodAdmitAttributes{Pod: pod, OtherPods: others, Operation: lifecycle.AddOperation})
}

// refusals waits until every bound pod has been checked.
func (k *kubeletAdmission) refusals(t *testing.T) []string {
	t.Helper()
	require.EventuallyWithT(t, func(collect *assert.CollectT) {
		pods, err := k.client.CoreV1().Pods(metav1.NamespaceAll).List(context.WithoutCancel(t.Context()), metav1.ListOptions{FieldSelector: onANode})
		require.NoError(collect, err)
		k.mu.Lock()
		defer k.mu.Unlock()
		for _, pod := range pods.Items {
			require.NotNil(collect, k.bound[pod.UID], "%s is not checked yet", pod.Name)
		}
	}, patience, 2*poll)
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Clone(k.refused)
}

func TestKubeletAdmissionRefusesBadBindings(t *testing.T) {
	t.Parallel()
	c := cluster{controlplane.Start(t)}
	admission := c.startAdmission(t)
	c.createNode(t, "small", "a")
	c.createNode(t, "tainted", "a")
	c.patchNode(t, "tainted", `{"spec": {"taints": [{"key": "app", "effect": "NoExecute"}]}}`)
	bind := func(pod *corev1.Pod, node string) {
		binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: c.createPod(t, pod).Name}, Target: corev1.ObjectReference{Name: node}}
		require.NoError(t, c.Client.CoreV1().Pods("default").Bind(t.Context(), binding, metav1.CreateOptions{}))
	}
	bind(newPod("default", "fits", "1500m").Obj(), "small")
	bind(newPod("default", "too-much", "1").Obj(), "small")
	bind(newPod("default", "intolerant", "1").Obj(), "tainted")
	bind(newPod("default", "tolerant", "0").Toleration("app").Obj(), "tainted")
	bind(newPod("default", "wrong-pool", "0").Toleration("app").NodeSelector(map[string]string{"pool": "b"}).Obj(), "tainted")

	refusals := admission.refusals(t)
	require.Len(t, refusals, 3)
	assert.Contains(t, refusals[0], "too-much on small: OutOfcpu")
	assert.Contains(t, refusals[1], "intolerant on tainted: TaintToleration")
	assert.Contains(t, refusals[2], "wrong-pool on tainted: NodeAffinity")
}
