package rolefit_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	fwk "k8s.io/kube-scheduler/framework"
	st "k8s.io/kubernetes/pkg/scheduler/testing"
	"sigs.k8s.io/yaml"

	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/test/random"
)

// start returns an engine with the nodes and bound pods. The caller closes it.
func start(t *testing.T, cfg engine.Config, nodes []*corev1.Node, pods ...*corev1.Pod) *engine.Engine {
	t.Helper()
	e, err := engine.New(t.Context(), cfg)
	require.NoError(t, err)
	require.NoError(t, engine.Store(e, random.Namespaces()...))
	for _, node := range nodes {
		e.AddNode(node)
	}
	for _, pod := range pods {
		require.NoError(t, e.AddPod(pod))
	}
	return e
}

// withRoles returns a configuration with one policy for the default namespace.
func withRoles(t *testing.T, roles string) engine.Config {
	t.Helper()
	p := &v1alpha1.RolePolicy{ObjectMeta: metav1.ObjectMeta{Name: "test"}, Spec: v1alpha1.RolePolicySpec{Namespaces: []string{"default"}}}
	require.NoError(t, yaml.UnmarshalStrict([]byte("["+roles+"]"), &p.Spec.Roles))
	return engine.Config{Policies: []*v1alpha1.RolePolicy{p}}
}

func node(name, cpu string) *st.NodeWrapper {
	return st.MakeNode().Name(name).Label(corev1.LabelHostname, name).
		Capacity(map[corev1.ResourceName]string{corev1.ResourceCPU: cpu, corev1.ResourceMemory: "16Gi", corev1.ResourcePods: "110"})
}

func barePod(name, app string) *st.PodWrapper {
	return st.MakePod().Namespace("default").Name(name).UID(name).Label("app", app).
		Req(map[corev1.ResourceName]string{corev1.ResourceCPU: "500m"})
}

// replica returns a pod of one revision of the Deployment app.
func replica(name, app, revision string) *st.PodWrapper {
	pod := barePod(name, app).Label("pod-template-hash", revision)
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: app + "-" + revision, Controller: new(true)}}
	return pod
}

// randomLoad draws pods that are bound to the nodes, whatever their own rules say.
func randomLoad(s *random.Source, nodes []*corev1.Node, most int) []*corev1.Pod {
	pods := make([]*corev1.Pod, s.IntN(most+1))
	for i := range pods {
		pods[i] = s.Pod()
		pods[i].Spec.NodeName = random.Pick(s, nodes).Name
		if s.OneIn(8) {
			pods[i].DeletionTimestamp = &metav1.Time{}
		}
	}
	return pods
}

func feasible(t *testing.T, e *engine.Engine, side engine.Side, pod *corev1.Pod) []string {
	t.Helper()
	probe, err := e.Probe(side, pod)
	require.NoError(t, err)
	return names(nodesThatFit(probe))
}

func names(nodes []fwk.NodeInfo) []string {
	list := []string{}
	for _, node := range nodes {
		list = append(list, node.Node().Name)
	}
	return list
}

func nodesThatFit(probe *engine.Probe) []fwk.NodeInfo {
	return slices.DeleteFunc(slices.Clone(probe.Nodes), func(node fwk.NodeInfo) bool { return !probe.Filter(node).IsSuccess() })
}
