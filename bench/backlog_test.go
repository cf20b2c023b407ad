package main

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	st "k8s.io/kubernetes/pkg/scheduler/testing"

	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/test/controlplane"
)

const (
	backlogNodes = 50
	backlogPods  = 500
	criticalPod  = "critical"
	// bucketRefill is how long every limit below takes to earn back its burst.
	bucketRefill = 2 * time.Second

	backlogObjects = `
apiVersion: role-scheduler.dev/v1alpha1
kind: RolePolicy
metadata: {name: shop}
spec:
  namespaces: [default]
  roles: [{name: app, podSelector: {}, nodeSelectors: [{matchLabels: {pool: app}}], tolerations: [{key: app, operator: Exists}]}]
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: critical}
value: 1000000`
)

// backlogSetup is a scheduler, and the form of its pods.
type backlogSetup struct {
	name, binary string
	// hasRules is set where the pods carry their role's selector and toleration.
	hasRules bool
	flags    []string
}

// BenchmarkBacklog creates 500 pods of a tainted role at once, and then a critical one, under a
// scheduler that is running and idle. Run it with -benchtime 1x.
func BenchmarkBacklog(b *testing.B) {
	plane := controlplane.Start(b)
	plane.Create(b, []byte(backlogObjects))
	for i := range backlogNodes {
		name := fmt.Sprint("app-", i)
		node := st.MakeNode().Name(name).Label(corev1.LabelHostname, name).Label("pool", "app").
			Taints([]corev1.Taint{{Key: "app", Effect: corev1.TaintEffectNoSchedule}}).
			Capacity(map[corev1.ResourceName]string{corev1.ResourceCPU: "8", corev1.ResourceMemory: "32Gi", corev1.ResourcePods: "110"})
		_, err := plane.Client.CoreV1().Nodes().Create(b.Context(), node.Obj(), metav1.CreateOptions{})
		require.NoError(b, err)
	}
	stockLimit, ourLimit := []string{"--kube-api-qps=50", "--kube-api-burst=100"}, []string{"--kube-api-qps=200", "--kube-api-burst=400"}
	for _, setup := range []backlogSetup{
		{name: "stock", binary: "kube-scheduler", hasRules: true},
		{name: "role-scheduler", binary: "role-scheduler"},
		{name: "role-scheduler-rendered", binary: "role-scheduler", hasRules: true},
		{name: "stock-at-200", binary: "kube-scheduler", hasRules: true, flags: ourLimit},
		{name: "role-scheduler-at-50", binary: "role-scheduler", flags: stockLimit},
		{name: "role-scheduler-rendered-at-50", binary: "role-scheduler", hasRules: true, flags: stockLimit},
	} {
		b.Run("setup="+setup.name, func(b *testing.B) {
			// The stock scheduler does not pay for our admission policies.
			if setup.binary == v1alpha1.SchedulerName {
				plane.InstallGate(b)
			}
			for b.Loop() {
				before := podWrites(b, plane)
				all, critical := bindBacklog(b, plane, setup)
				// A run also has a pod to warm up with, and the critical one.
				b.ReportMetric((podWrites(b, plane)-before)/(backlogPods+2), "requests/pod")
				b.ReportMetric(all.Seconds(), "all-bound-s")
				b.ReportMetric(critical.Seconds(), "critical-wait-s")
				require.NoError(b, plane.Client.CoreV1().Pods(metav1.NamespaceDefault).DeleteCollection(b.Context(),
					metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}, metav1.ListOptions{}))
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}

var podWriteCount = regexp.MustCompile(`(?m)^apiserver_request_total\{.*resource="pods".*(?:subresource="binding"|verb="PATCH"|verb="PUT").*\} (\S+)$`)

// podWrites returns how many bindings, patches and updates of pods the API server has been sent.
func podWrites(b *testing.B, plane *controlplane.Cluster) (total float64) {
	metrics, err := plane.Client.Discovery().RESTClient().Get().AbsPath("/metrics").DoRaw(b.Context())
	require.NoError(b, err)
	for _, match := range podWriteCount.FindAllSubmatch(metrics, -1) {
		count, err := strconv.ParseFloat(string(match[1]), 64)
		require.NoError(b, err)
		total += count
	}
	return total
}

func (s backlogSetup) pod(name string) *corev1.Pod {
	container := st.MakeContainer().Name("main").Image("app:1").ResourceRequests(map[corev1.ResourceName]string{corev1.ResourceCPU: "100m"})
	pod := st.MakePod().Namespace(metav1.NamespaceDefault).Name(name).Label("app", "web").Containers([]corev1.Container{container.Obj()})
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "web", UID: "web", Controller: new(true)}}
	if s.binary == v1alpha1.SchedulerName {
		pod.SchedulerName(v1alpha1.SchedulerName)
	}
	if s.hasRules {
		pod.NodeSelector(map[string]string{"pool": "app"}).Toleration("app")
	}
	if name == criticalPod {
		pod.Spec.PriorityClassName = criticalPod
	}
	return pod.Obj()
}

// bindBacklog returns the time from the first creation to the last binding, and the critical pod's wait.
func bindBacklog(b *testing.B, plane *controlplane.Cluster, setup backlogSetup) (all, critical time.Duration) {
	ctx, cancel := context.WithTimeout(b.Context(), 5*time.Minute)
	defer cancel()
	bindings := watchBindings(ctx, b, plane)
	scheduler := plane.RunScheduler(b, setup.binary, append(setup.flags, "--leader-elect-resource-name="+newLeaseName())...)
	defer scheduler.Kill()
	createPods(b, plane, []*corev1.Pod{setup.pod("warm-up")})
	<-bindings
	time.Sleep(bucketRefill)

	pods := make([]*corev1.Pod, backlogPods)
	for i := range pods {
		pods[i] = setup.pod(fmt.Sprint("web-", i))
	}
	start := time.Now()
	createPods(b, plane, pods)
	criticalStart := time.Now()
	createPods(b, plane, []*corev1.Pod{setup.pod(criticalPod)})
	for count := range backlogPods + 1 {
		binding, open := <-bindings
		require.True(b, open, "the watch ended after %d pods", count)
		all = binding.at.Sub(start)
		if binding.pod == criticalPod {
			critical = binding.at.Sub(criticalStart)
		}
	}
	return all, critical
}

type seenBinding struct {
	pod string
	at  time.Time
}

func watchBindings(ctx context.Context, b *testing.B, plane *controlplane.Cluster) <-chan seenBinding {
	pods := cache.NewListWatchFromClient(plane.Client.CoreV1().RESTClient(), "pods", metav1.NamespaceDefault, fields.OneTermNotEqualSelector("spec.nodeName", ""))
	now, err := plane.Client.CoreV1().Pods(metav1.NamespaceDefault).List(ctx, metav1.ListOptions{})
	require.NoError(b, err)
	// On a busy machine, the API server may drop a watch that falls behind.
	bound, err := watchtools.NewRetryWatcherWithContext(ctx, now.ResourceVersion, pods)
	require.NoError(b, err)
	bindings := make(chan seenBinding, 2*backlogPods)
	go func() {
		defer close(bindings)
		for event := range bound.ResultChan() {
			if pod, ok := event.Object.(*corev1.Pod); ok && event.Type == watch.Added {
				bindings <- seenBinding{pod.Name, time.Now()}
			}
		}
	}()
	return bindings
}
