package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/util/workqueue"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/cluster/workload"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/test/controlplane"
)

const (
	throughputNodes  = 1000
	throughputLoad   = 30_000
	throughputPlaced = 1000
	newPodsSelector  = workloadLabel
)

// BenchmarkThroughput binds pods through a real API server, with each scheduler in a process of
// its own. Run it with -benchtime 1x.
func BenchmarkThroughput(b *testing.B) {
	snap := fleet(throughputNodes, throughputLoad, throughputPlaced)(0)
	plane := controlplane.Start(b)
	populate(b, plane, snap)
	for _, variant := range []struct {
		name, binary, schedulerName string
		// written gives the pods their form: stock's are effective pods, which need no patch.
		written setup
	}{
		{"stock", "kube-scheduler", corev1.DefaultSchedulerName, stock},
		{"role-scheduler", "role-scheduler", v1alpha1.SchedulerName, ours},
		{"role-scheduler-rendered", "role-scheduler", v1alpha1.SchedulerName, stock},
	} {
		b.Run("setup="+variant.name, func(b *testing.B) {
			for b.Loop() {
				createPods(b, plane, waitingPods(snap, variant.written, variant.schedulerName))
				b.ReportMetric(bindAll(b, plane, variant.binary), "pods/s")
				removeNewPods(b, plane, snap)
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}

func namespacesOf(snap *cluster.Snapshot) []string {
	names := sets.New[string]()
	for _, pod := range snap.Pods {
		names.Insert(pod.Namespace)
	}
	return sets.List(names)
}

func populate(b *testing.B, plane *controlplane.Cluster, snap *cluster.Snapshot) {
	createNamespacesAndPolicy(b, plane, snap)
	for _, node := range snap.Nodes {
		_, err := plane.Client.CoreV1().Nodes().Create(b.Context(), node, metav1.CreateOptions{})
		require.NoError(b, err)
	}
	createPods(b, plane, snap.Pods)
}

func createNamespacesAndPolicy(b *testing.B, plane *controlplane.Cluster, snap *cluster.Snapshot) {
	for _, name := range namespacesOf(snap) {
		plane.Create(b, fmt.Appendf(nil, "{apiVersion: v1, kind: Namespace, metadata: {name: %s}}", name))
	}
	rolePolicy := snap.Policies[0]
	rolePolicy.APIVersion, rolePolicy.Kind = v1alpha1.SchemeGroupVersion.String(), "RolePolicy"
	manifest, err := json.Marshal(rolePolicy)
	require.NoError(b, err)
	plane.Create(b, manifest)
}

func createPods(b *testing.B, plane *controlplane.Cluster, pods []*corev1.Pod) {
	errs := make([]error, len(pods))
	workqueue.ParallelizeUntil(b.Context(), 16, len(pods), func(i int) {
		_, errs[i] = plane.Client.CoreV1().Pods(pods[i].Namespace).Create(b.Context(), workload.Creatable(pods[i]), metav1.CreateOptions{})
	})
	require.NoError(b, cmp.Or(errs...))
}

// waitingPods have no ReplicaSets behind them, which spares the stock scheduler its default spread.
func waitingPods(snap *cluster.Snapshot, written setup, schedulerName string) []*corev1.Pod {
	policies, factory := policy.NewSet(snap.Policies...), workload.NewFactory(&cluster.Snapshot{}, &message.Warnings{})
	var pods []*corev1.Pod
	for _, w := range snap.Workloads {
		prepared := written.prepare(w, roleOf(policies, w))
		prepared.Template.Spec.SchedulerName = schedulerName
		revision := factory.Revision(prepared, 0)
		for range w.Replicas {
			pods = append(pods, revision.Pod(0))
		}
	}
	return pods
}

// bindAll starts a scheduler, and returns its rate from when it takes its lease, with its caches full,
// to the last binding. So the time covers building the index.
func bindAll(b *testing.B, plane *controlplane.Cluster, binary string) float64 {
	ctx, cancel := context.WithTimeout(b.Context(), 10*time.Minute)
	defer cancel()
	bound, err := plane.Client.CoreV1().Pods("").Watch(ctx, metav1.ListOptions{LabelSelector: newPodsSelector, FieldSelector: "spec.nodeName!="})
	require.NoError(b, err)
	leaseName := newLeaseName()
	scheduler := plane.RunScheduler(b, binary, "--kube-api-qps=5000", "--kube-api-burst=5000", "--leader-elect-resource-name="+leaseName,
		"--leader-elect-lease-duration=10m", "--leader-elect-renew-deadline=9m", "--leader-elect-retry-period=1m")
	defer scheduler.Kill()
	for count := 0; count < throughputPlaced; {
		event, open := <-bound.ResultChan()
		require.True(b, open, "the watch ended after %d pods", count)
		if event.Type == watch.Added {
			count++
		}
	}
	end := time.Now()
	lease, err := plane.Client.CoordinationV1().Leases(metav1.NamespaceSystem).Get(ctx, leaseName, metav1.GetOptions{})
	require.NoError(b, err)
	return throughputPlaced / end.Sub(lease.Spec.AcquireTime.Time).Seconds()
}

// newLeaseName spares a scheduler the wait for the lease of the one before it.
func newLeaseName() string { return "bench-" + string(uuid.NewUUID()) }

func removeNewPods(b *testing.B, plane *controlplane.Cluster, snap *cluster.Snapshot) {
	for _, namespace := range namespacesOf(snap) {
		require.NoError(b, plane.Client.CoreV1().Pods(namespace).DeleteCollection(b.Context(),
			metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}, metav1.ListOptions{LabelSelector: newPodsSelector}))
	}
}
