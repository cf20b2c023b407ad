package e2e

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	st "k8s.io/kubernetes/pkg/scheduler/testing"

	"github.com/role-scheduler/role-scheduler/internal/cluster/workload"
	"github.com/role-scheduler/role-scheduler/test/controlplane"
)

// The tests of this file depend on rates and leases, so they do not run in parallel.

// startWithRole returns a cluster with appRole, some nodes of it, and the priority classes low and high.
func startWithRole(t *testing.T, nodes int) cluster {
	t.Helper()
	c := cluster{controlplane.Start(t)}
	for i := range nodes {
		c.createNode(t, fmt.Sprint("app-", i), "app", "app")
	}
	c.createPolicy(t, "default", appRole)
	c.Create(t, []byte(`{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 1000, preemptionPolicy: Never}`))
	c.Create(t, []byte(`{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: low}, value: -1000}`))
	return c
}

func withClass(class string, pod *st.PodWrapper) *corev1.Pod {
	pod.Spec.PriorityClassName = class
	return pod.Obj()
}

// createBacklog creates copies of a pod, with a number after its name.
func (c cluster) createBacklog(t *testing.T, count int, model *corev1.Pod) {
	t.Helper()
	errs := make([]error, count)
	workqueue.ParallelizeUntil(t.Context(), 8, count, func(i int) {
		pod := workload.Creatable(model.DeepCopy())
		pod.Name = fmt.Sprint(model.Name, "-", i)
		_, errs[i] = c.Client.CoreV1().Pods(pod.Namespace).Create(t.Context(), pod, metav1.CreateOptions{})
	})
	require.NoError(t, cmp.Or(errs...))
}

func (c cluster) boundPods(t *testing.T) []corev1.Pod {
	t.Helper()
	pods, err := c.Client.CoreV1().Pods("default").List(t.Context(), metav1.ListOptions{FieldSelector: onANode})
	require.NoError(t, err)
	return pods.Items
}

func (c cluster) awaitBound(t *testing.T, count int) {
	t.Helper()
	require.Eventually(t, func() bool { return len(c.boundPods(t)) >= count }, 2*patience, 4*poll)
}

// Both schedulers have their default request limits. Each of two nodes has room for our pod or for the default
// scheduler's, which is sent 3 seconds later. One of ours is at the front of a backlog, and one at its end.
func TestRaceWithTheDefaultScheduler(t *testing.T) {
	const backlog = 800
	contested := []string{"app-0", "app-1"}
	c := startWithRole(t, 12)
	// On a busy machine, a lease could run out under the backlog.
	c.RunScheduler(t, "kube-scheduler", "--leader-elect=false")
	c.bound(t, c.createPod(t, newPod("default", "warm-up", "0").SchedulerName(corev1.DefaultSchedulerName).Toleration("app").Obj()))
	filling := func(name, node string) *st.PodWrapper {
		return newPod("default", name, "2").NodeSelector(map[string]string{corev1.LabelHostname: node})
	}
	first := c.createPod(t, withClass("high", filling("ours-first", "app-0")))
	c.createBacklog(t, backlog, newPod("default", "backlog", "0").NodeAffinityNotIn(corev1.LabelHostname, contested).Obj())
	c.createPod(t, withClass("low", filling("ours-last", "app-1")))

	c.RunScheduler(t, "role-scheduler", "--leader-elect=false")
	c.bound(t, first)
	time.Sleep(3 * time.Second)
	for _, node := range contested {
		c.createPod(t, withClass("low", filling("theirs-"+node, node).SchedulerName(corev1.DefaultSchedulerName).Toleration("app")))
	}
	c.awaitBound(t, 1+backlog+2)
	// This one is behind ours-last in the queue.
	c.bound(t, c.createPod(t, withClass("low", newPod("default", "end", "0"))))

	cpus := map[string]int64{}
	for _, pod := range c.boundPods(t) {
		cpus[pod.Spec.NodeName] += pod.Spec.Containers[0].Resources.Requests.Cpu().Value()
	}
	assert.Subset(t, cpus, map[string]int64{"app-0": 2, "app-1": 2})
}

func TestCriticalPodPassesABacklog(t *testing.T) {
	const backlog = 200
	c := startWithRole(t, 2)
	c.createBacklog(t, backlog, newPod("default", "backlog", "0").Obj())
	var requests podWrites
	c.RunScheduler(t, "role-scheduler", "--kubeconfig", c.Front(t, "", requests.record).Kubeconfig, "--kube-api-qps=20", "--kube-api-burst=20")
	c.awaitBound(t, 20)

	critical := c.createPod(t, withClass("high", newPod("default", "critical", "0")))
	before := len(requests.startingWith(""))
	c.bound(t, critical)
	// Two pods are in the window. The rest allows for the delay of the watch on a busy machine.
	assert.Less(t, slices.Index(requests.startingWith(""), "critical/binding POST")-before, 30)
	assert.Less(t, len(c.boundPods(t)), backlog/2, "the flags did not limit the rate, so there was no backlog")
}

func TestPodsThatWaitHoldUpNoOthers(t *testing.T) {
	const waiting = 80
	c := startWithRole(t, 1)
	c.Create(t, []byte(`{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: slow}, provisioner: absent.example.com, volumeBindingMode: WaitForFirstConsumer}`))
	for i := range waiting {
		name := fmt.Sprint("volume-", i)
		c.Create(t, []byte(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: `+name+`},
  spec: {storageClassName: slow, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`))
		c.createPod(t, withClass("high", newPod("default", name, "0").PVC(name)))
	}
	// These fill the window, with requests that get no answer.
	c.createBacklog(t, 2, withClass("high", newPod("default", "stuck", "0")))
	front := c.Front(t, "", func(r *http.Request) controlplane.Fault {
		if strings.Contains(r.URL.Path, "/pods/stuck-") {
			<-t.Context().Done()
		}
		return controlplane.NoFault
	})
	plain := c.createPod(t, newPod("default", "plain", "0").Obj())
	// The window holds two pods. If those with volumes stayed in it as long as the stuck ones, they would take 80 seconds.
	c.RunScheduler(t, "role-scheduler", "--kubeconfig", front.Kubeconfig, "--kube-api-qps=16")
	start := time.Now()
	c.bound(t, plain)
	assert.Less(t, time.Since(start), time.Minute)
	assert.Len(t, c.boundPods(t), 1)
}

func TestThawedLeaderBindsNothing(t *testing.T) {
	const room = 60
	c := startWithRole(t, 3)
	c.createBacklog(t, 100, newPod("default", "web", "100m").Obj())
	lease := []string{"--leader-elect-lease-duration=8s", "--leader-elect-renew-deadline=6s", "--leader-elect-retry-period=1s"}
	var requests podWrites
	frozen := c.RunScheduler(t, "role-scheduler", append(lease,
		"--kubeconfig", c.Front(t, "", requests.record).Kubeconfig, "--kube-api-qps=5", "--kube-api-burst=20")...)
	c.awaitBound(t, 12)
	// Nothing can hold back a request that is frozen as it is sent. Just after one, the next is 200 ms away.
	sent := len(requests.startingWith(""))
	require.Eventually(t, func() bool { return len(requests.startingWith("")) > sent }, patience, time.Millisecond)
	require.NoError(t, frozen.Signal(syscall.SIGSTOP))
	require.Less(t, len(c.boundPods(t)), room, "the leader had finished")

	c.RunScheduler(t, "role-scheduler", lease...)
	c.awaitBound(t, room)
	before := requests.startingWith("")
	require.NoError(t, frozen.Signal(syscall.SIGCONT))
	require.Eventually(t, frozen.Exited, patience, poll)
	assert.Empty(t, requests.startingWith("")[len(before):], "writes after the thaw")
	assert.Equal(t, room, len(c.boundPods(t))) //nolint:testifylint // Len would print every pod.
}
