package rolefit_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/tools/events"
	"k8s.io/klog/v2"
	configv1 "k8s.io/kube-scheduler/config/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/backend/cache"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"
	st "k8s.io/kubernetes/pkg/scheduler/testing"

	"github.com/role-scheduler/role-scheduler/internal/scheduling/config"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/pkg/plugins/rolefit"
	"github.com/role-scheduler/role-scheduler/test/random"
)

// webRole selects and tolerates the nodes that webNode makes.
const webRole = `{name: web, workloads: [web], nodeSelectors: [{matchLabels: {pool: web}}], tolerations: [{key: web, operator: Exists}]}`

var quiet klog.Logger

func webNode(name, cpu, zone string) *corev1.Node {
	return node(name, cpu).Label("pool", "web").Label(corev1.LabelTopologyZone, zone).
		Taints([]corev1.Taint{{Key: "web", Effect: corev1.TaintEffectNoSchedule}}).Obj()
}

func otherNode(name, cpu, zone string) *corev1.Node {
	return node(name, cpu).Label(corev1.LabelTopologyZone, zone).Obj()
}

// zoneSpread allows a skew of one between the zones' pods of the app web.
func zoneSpread(pod *st.PodWrapper, when corev1.UnsatisfiableConstraintAction, minDomains *int32, matchLabelKeys ...string) *st.PodWrapper {
	selector := st.MakeLabelSelector().Label("app", "web").Obj()
	return pod.SpreadConstraint(1, corev1.LabelTopologyZone, when, selector, minDomains, nil, nil, matchLabelKeys)
}

// testScheduler is upstream's scheduler with our profile and the stock one. Unlike the simulator's
// engine, it exposes the queue, the extenders and the extension points.
type testScheduler struct {
	*scheduler.Scheduler
	t           *testing.T
	ctx         context.Context
	client      *fake.Clientset
	informers   informers.SharedInformerFactory
	snapshot    *cache.Snapshot
	ours, stock framework.Framework
}

func newScheduler(t *testing.T, plugin frameworkruntime.PluginFactory, options ...scheduler.Option) *testScheduler {
	t.Helper()
	ours, err := config.Complete(rolefit.Profile())
	require.NoError(t, err)
	stock, err := config.Complete(configv1.KubeSchedulerProfile{})
	require.NoError(t, err)
	s := &testScheduler{t: t, ctx: klog.NewContext(t.Context(), quiet), client: fake.NewSimpleClientset(), snapshot: cache.NewEmptySnapshot()}
	s.informers = informers.NewSharedInformerFactory(s.client, 0)
	options = append(options, scheduler.WithProfiles(ours, stock), scheduler.WithNodeInfoSnapshot(s.snapshot),
		scheduler.WithFrameworkOutOfTreeRegistry(frameworkruntime.Registry{rolefit.Name: plugin}))
	recorder := func(string) events.EventRecorderLogger { return &events.FakeRecorder{} }
	s.Scheduler, err = scheduler.New(s.ctx, s.client, s.informers, nil, recorder, options...)
	require.NoError(t, err)
	rolefit.EnableSearch(s.Scheduler)
	s.ours, s.stock = s.Profiles[v1alpha1.SchedulerName], s.Profiles[corev1.DefaultSchedulerName]
	return s
}

// loadedScheduler has the nodes and bound pods in its snapshot. Its informers do not run.
func loadedScheduler(t *testing.T, policies []*v1alpha1.RolePolicy, nodes []*corev1.Node, pods ...*corev1.Pod) *testScheduler {
	t.Helper()
	s := newScheduler(t, rolefit.WithPolicies(policies...))
	for _, namespace := range random.Namespaces() {
		require.NoError(t, s.informers.Core().V1().Namespaces().Informer().GetStore().Add(namespace))
	}
	for _, node := range nodes {
		s.Cache.AddNode(quiet, node)
	}
	for _, pod := range pods {
		s.store(pod)
		require.NoError(t, s.Cache.AddPod(quiet, pod))
	}
	require.NoError(t, s.Cache.UpdateSnapshot(quiet, s.snapshot))
	return s
}

// store makes a pod known to the client and to the listers.
func (s *testScheduler) store(pod *corev1.Pod) {
	require.NoError(s.t, s.client.Tracker().Add(pod))
	require.NoError(s.t, s.informers.Core().V1().Pods().Informer().GetStore().Add(pod))
}

// schedule runs one cycle. It returns the chosen node, or why there is none.
func (s *testScheduler) schedule(profile framework.Framework, state fwk.CycleState, pod *corev1.Pod) (string, *framework.FitError) {
	s.t.Helper()
	result, err := s.SchedulePod(s.ctx, profile, state, &framework.QueuedPodInfo{PodInfo: &framework.PodInfo{Pod: pod}})
	var unfit *framework.FitError
	if err != nil {
		require.ErrorAs(s.t, err, &unfit)
	}
	return result.SuggestedHost, unfit
}

// nodeFor returns the node that our profile chooses, or "" for none.
func (s *testScheduler) nodeFor(pod *corev1.Pod) string {
	s.t.Helper()
	name, _ := s.schedule(s.ours, framework.NewCycleState(), pod)
	return name
}

// feasible returns the nodes that pass the profile's filters, with nominated pods counted.
func (s *testScheduler) feasible(profile framework.Framework, pod *corev1.Pod) []string {
	s.t.Helper()
	state := framework.NewCycleState()
	_, status, _ := profile.RunPreFilterPlugins(s.ctx, state, pod)
	require.NoError(s.t, status.AsError())
	nodes, err := s.snapshot.List()
	require.NoError(s.t, err)
	var passed []string
	for _, node := range nodes {
		if profile.RunFilterPluginsWithNominatedPods(s.ctx, state, pod, node).IsSuccess() {
			passed = append(passed, node.Node().Name)
		}
	}
	return passed
}
