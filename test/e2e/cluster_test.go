package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	st "k8s.io/kubernetes/pkg/scheduler/testing"

	"github.com/role-scheduler/role-scheduler/internal/cluster/workload"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/test/controlplane"
)

const (
	gitpod = "../../examples/gitpod/"
	cases  = "../../testdata/cases/"

	// patience is well below the five minutes after which the scheduler retries a pod unasked.
	patience = 2 * time.Minute
	poll     = 50 * time.Millisecond
)

// cluster adds to a control plane the steps that these tests share.
type cluster struct{ *controlplane.Cluster }

func read(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return content
}

func awaitOutput(t *testing.T, process *controlplane.Process, text string) {
	t.Helper()
	require.EventuallyWithT(t, func(collect *assert.CollectT) { assert.Contains(collect, process.Output(), text) }, patience, poll)
}

func (c cluster) createNamespace(t *testing.T, name string) {
	t.Helper()
	c.Create(t, []byte("{apiVersion: v1, kind: Namespace, metadata: {name: "+name+"}}"))
}

func (c cluster) createPolicy(t *testing.T, namespace, roles string) {
	t.Helper()
	c.Create(t, []byte("{apiVersion: role-scheduler.dev/v1alpha1, kind: RolePolicy, metadata: {name: "+namespace+"}, "+
		"spec: {namespaces: ["+namespace+"], roles: ["+roles+"]}}"))
}

func (c cluster) patchPolicy(t *testing.T, name, patch string) {
	t.Helper()
	_, err := c.Dynamic.Resource(v1alpha1.RolePolicies).Patch(t.Context(), name, types.JSONPatchType, []byte(patch), metav1.PatchOptions{})
	require.NoError(t, err)
}

func (c cluster) patchNode(t *testing.T, name, patch string) {
	t.Helper()
	_, err := c.Client.CoreV1().Nodes().Patch(t.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	require.NoError(t, err)
}

// createNode creates a node with 2 CPUs in a pool, with a NoSchedule taint for each key.
func (c cluster) createNode(t *testing.T, name, pool string, taintKeys ...string) {
	t.Helper()
	node := st.MakeNode().Name(name).Label(corev1.LabelHostname, name).Label("pool", pool).
		Capacity(map[corev1.ResourceName]string{corev1.ResourceCPU: "2", corev1.ResourceMemory: "8Gi", corev1.ResourcePods: "110"}).Obj()
	for _, key := range taintKeys {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule})
	}
	_, err := c.Client.CoreV1().Nodes().Create(t.Context(), node, metav1.CreateOptions{})
	require.NoError(t, err)
}

// reset removes the nodes, pods and policies of a subtest.
func (c cluster) reset(t *testing.T) {
	t.Helper()
	ctx, now, all := t.Context(), metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}, metav1.ListOptions{}
	namespaces, err := c.Client.CoreV1().Namespaces().List(ctx, all)
	require.NoError(t, err)
	for _, namespace := range namespaces.Items {
		require.NoError(t, c.Client.CoreV1().Pods(namespace.Name).DeleteCollection(ctx, now, all))
	}
	require.NoError(t, c.Client.CoreV1().Nodes().DeleteCollection(ctx, now, all))
	require.NoError(t, c.Dynamic.Resource(v1alpha1.RolePolicies).DeleteCollection(ctx, now, all))
}

// newPod returns a pod for role-scheduler. With no grace period, it needs no kubelet to go away.
func newPod(namespace, name, cpu string) *st.PodWrapper {
	pod := st.MakePod().Namespace(namespace).Name(name).SchedulerName(v1alpha1.SchedulerName).ZeroTerminationGracePeriod()
	return pod.Containers([]corev1.Container{
		st.MakeContainer().Name("main").Image("app:1").ResourceRequests(map[corev1.ResourceName]string{corev1.ResourceCPU: cpu}).Obj(),
	})
}

func (c cluster) createPod(t *testing.T, pod *corev1.Pod) *corev1.Pod {
	t.Helper()
	created, err := c.Client.CoreV1().Pods(pod.Namespace).Create(t.Context(), workload.Creatable(pod), metav1.CreateOptions{})
	require.NoError(t, err)
	return created
}

// bound waits until the pod has a node, and returns it as it is then.
func (c cluster) bound(t *testing.T, pod *corev1.Pod) (current *corev1.Pod) {
	t.Helper()
	require.EventuallyWithT(t, func(collect *assert.CollectT) {
		var err error
		current, err = c.Client.CoreV1().Pods(pod.Namespace).Get(t.Context(), pod.Name, metav1.GetOptions{})
		require.NoError(collect, err)
		require.NotEmpty(collect, current.Spec.NodeName, "%s: %v", pod.Name, current.Status.Conditions)
	}, patience, poll)
	return current
}

// refused waits until the pod's condition and an event from its own scheduler give all the texts.
func (c cluster) refused(t *testing.T, pod *corev1.Pod, texts ...string) {
	t.Helper()
	require.EventuallyWithT(t, func(collect *assert.CollectT) {
		current, err := c.Client.CoreV1().Pods(pod.Namespace).Get(t.Context(), pod.Name, metav1.GetOptions{})
		require.NoError(collect, err)
		require.Empty(collect, current.Spec.NodeName)
		require.NotEmpty(collect, current.Status.Conditions)
		require.NotEqual(collect, corev1.PodReasonSchedulingGated, current.Status.Conditions[0].Reason)
		events, err := c.Client.EventsV1().Events(pod.Namespace).List(t.Context(), metav1.ListOptions{FieldSelector: "regarding.uid=" + string(pod.UID)})
		require.NoError(collect, err)
		var notes []string
		for _, event := range events.Items {
			require.Equal(collect, pod.Spec.SchedulerName, event.ReportingController)
			notes = append(notes, event.Note)
		}
		for _, text := range texts {
			require.Contains(collect, current.Status.Conditions[0].Message, text)
			require.Contains(collect, strings.Join(notes, "\n"), text)
		}
	}, patience, poll)
}

// caughtUp waits until role-scheduler sees a policy for the namespace and the given number of
// nodes. Its informers are not in step with each other.
func (c cluster) caughtUp(t *testing.T, namespace, role string, nodes int) {
	t.Helper()
	c.probe(t, namespace, role, "role "+role+":", fmt.Sprintf("0/%d nodes", nodes))
}

// probe creates and deletes pods that can go nowhere, until one is refused with all the texts.
func (c cluster) probe(t *testing.T, namespace, role string, texts ...string) {
	t.Helper()
	pods := c.Client.CoreV1().Pods(namespace)
	require.EventuallyWithT(t, func(collect *assert.CollectT) {
		probe := newPod(namespace, "", "1000").Label(v1alpha1.RoleLabel, role).Obj()
		probe.GenerateName = "probe-"
		probe = c.createPod(t, probe)
		c.refused(t, probe)
		probe, err := pods.Get(t.Context(), probe.Name, metav1.GetOptions{})
		require.NoError(collect, err)
		require.NoError(collect, pods.Delete(t.Context(), probe.Name, metav1.DeleteOptions{}))
		for _, text := range texts {
			require.Contains(collect, probe.Status.Conditions[0].Message, text)
		}
	}, patience, poll)
}
