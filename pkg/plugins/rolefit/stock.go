package rolefit

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	corelisters "k8s.io/client-go/listers/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/feature"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/helper"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/interpodaffinity"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/nodeaffinity"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/podtopologyspread"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/tainttoleration"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"

	"github.com/role-scheduler/role-scheduler/internal/scheduling/ranking"
)

// stockPlugin is what RoleFit calls on the upstream plugins that it replaces.
type stockPlugin interface {
	fwk.PreFilterPlugin
	fwk.FilterPlugin
	fwk.PreScorePlugin
	fwk.ScorePlugin
	fwk.EnqueueExtensions
}

// stockPlugins are RoleFit's own instances of upstream's plugins, which it runs on the effective pod.
type stockPlugins struct {
	taints, nodeAffinity, spread, podAffinity stockPlugin
	// hardSpread filters in place of spread.
	hardSpread stockPlugin
	causes     map[stockPlugin]cause

	// snapshot is what the plugins get from their handle.
	snapshot *narrowSnapshot
	// defaultSelector gives the pods that the stock default spread counts for a pod.
	defaultSelector func(*corev1.Pod) labels.Selector
	claims          corelisters.PersistentVolumeClaimLister
}

func newStockPlugins(ctx context.Context, handle fwk.Handle) (*stockPlugins, error) {
	core, apps := handle.SharedInformerFactory().Core().V1(), handle.SharedInformerFactory().Apps().V1()
	services, controllers := core.Services().Lister(), core.ReplicationControllers().Lister()
	replicaSets, statefulSets := apps.ReplicaSets().Lister(), apps.StatefulSets().Lister()
	s := &stockPlugins{
		snapshot: &narrowSnapshot{SharedLister: handle.SnapshotSharedLister()},
		claims:   core.PersistentVolumeClaims().Lister(),
		defaultSelector: func(pod *corev1.Pod) labels.Selector {
			return helper.DefaultSelector(pod, services, controllers, replicaSets, statefulSets)
		},
	}
	features := feature.NewSchedulerFeaturesFromGates(utilfeature.DefaultFeatureGate)
	for _, entry := range []struct {
		plugin *stockPlugin
		build  frameworkruntime.PluginFactoryWithFts[fwk.Plugin]
		args   runtime.Object
	}{
		{&s.taints, tainttoleration.New, nil},
		{&s.nodeAffinity, nodeaffinity.New, &config.NodeAffinityArgs{}},
		{&s.spread, podtopologyspread.New, &config.PodTopologySpreadArgs{DefaultingType: config.SystemDefaulting}},
		{&s.podAffinity, interpodaffinity.New, &config.InterPodAffinityArgs{}},
	} {
		built, err := entry.build(ctx, entry.args, narrowHandle{Handle: handle, snapshot: s.snapshot}, features)
		if err != nil {
			return nil, fmt.Errorf("building a stock plugin: %w", err)
		}
		plugin, ok := built.(stockPlugin)
		if !ok {
			return nil, fmt.Errorf("the stock plugin %s lacks an extension point that RoleFit calls", built.Name())
		}
		*entry.plugin = plugin
	}
	s.hardSpread = indexedSpread{s.spread}
	s.causes = map[stockPlugin]cause{s.taints: causeTaint, s.nodeAffinity: causeNodeAffinity, s.hardSpread: causeSpread, s.podAffinity: causePodAffinity}
	return s, nil
}

type narrowHandle struct {
	fwk.Handle
	snapshot *narrowSnapshot
}

func (h narrowHandle) SnapshotSharedLister() fwk.SharedLister { return h.snapshot }

// narrowSnapshot lists only the nodes and pods of a view. It is set for the length of one
// PreFilter or PreScore call, which the framework never runs concurrently.
type narrowSnapshot struct {
	fwk.SharedLister
	nodes []fwk.NodeInfo
}

// narrowTo narrows the snapshot to the view until the returned function is called.
func (s *narrowSnapshot) narrowTo(view ranking.View) (restore func()) {
	s.nodes = view.NodesWithPods()
	return func() { s.nodes = nil }
}

func (s *narrowSnapshot) NodeInfos() fwk.NodeInfoLister {
	return narrowNodes{NodeInfoLister: s.SharedLister.NodeInfos(), nodes: s.nodes}
}

type narrowNodes struct {
	fwk.NodeInfoLister
	nodes []fwk.NodeInfo
}

func (n narrowNodes) List() ([]fwk.NodeInfo, error) { return n.nodes, nil }

func (n narrowNodes) HavePodsWithRequiredAntiAffinityList() ([]fwk.NodeInfo, error) {
	return n.nodes, nil
}

// With its hostname fast path on, InterPodAffinity compares this list's length with the one above.
func (n narrowNodes) HavePodsWithRequiredNonHostScopedAntiAffinityList() ([]fwk.NodeInfo, error) {
	return n.nodes, nil
}
