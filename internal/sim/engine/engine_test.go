package engine_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

func cpu(amount string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(amount), corev1.ResourcePods: resource.MustParse("110")}
}

func newPod(name, request string) *corev1.Pod {
	requests := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(request)}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name, UID: types.UID(name)},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: requests}}}},
	}
}

// twoNodes has a tainted node of 2 CPUs for the pod called db, and a plain node of 1 CPU.
func twoNodes(ctx context.Context, t *testing.T) *engine.Engine {
	t.Helper()
	pool := map[string]string{"pool": "db"}
	e, err := engine.New(ctx, engine.Config{Policies: []*v1alpha1.RolePolicy{{
		ObjectMeta: metav1.ObjectMeta{Name: "test"},
		Spec: v1alpha1.RolePolicySpec{Namespaces: []string{"default"}, Roles: []v1alpha1.Role{{
			Name: "db", Workloads: []string{"db"}, NodeSelectors: []metav1.LabelSelector{{MatchLabels: pool}}, Tolerations: []corev1.Toleration{{Key: "db"}},
		}}},
	}}})
	require.NoError(t, err)
	t.Cleanup(e.Close)
	e.AddNode(&corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "tainted", Labels: pool}, Status: corev1.NodeStatus{Allocatable: cpu("2")},
		Spec: corev1.NodeSpec{Taints: []corev1.Taint{{Key: "db", Effect: corev1.TaintEffectNoSchedule}}},
	})
	e.AddNode(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "plain"}, Status: corev1.NodeStatus{Allocatable: cpu("1")}})
	return e
}

func TestOnlyOurSideKnowsOfRoles(t *testing.T) {
	e := twoNodes(t.Context(), t)
	for side, want := range map[engine.Side]string{engine.Stock: "plain", engine.Ours: "tainted"} {
		result, err := e.Choose(side, newPod("db", "1"))
		require.NoError(t, err)
		assert.Equal(t, want, result.Pod.Spec.NodeName)
	}
}

func TestAPlacedPodHoldsItsRoomUntilItIsUndone(t *testing.T) {
	e := twoNodes(t.Context(), t)
	place := func(name string) engine.Result {
		result, err := e.Place(engine.Stock, newPod(name, "1"))
		require.NoError(t, err)
		return result
	}
	require.NoError(t, e.Try(func() error {
		require.NotNil(t, place("first").Pod)
		assert.Contains(t, place("second").Reason, "Insufficient cpu")
		return nil
	}))
	assert.NotNil(t, place("second").Pod)
}

func TestAProbeNamesEachNodesFilter(t *testing.T) {
	probe, err := twoNodes(t.Context(), t).Probe(engine.Ours, newPod("db", "3"))
	require.NoError(t, err)
	refusedBy := map[string]string{}
	for _, node := range probe.Nodes {
		refusedBy[node.Node().Name] = probe.Filter(node).Plugin()
	}
	assert.Equal(t, map[string]string{"tainted": "NodeResourcesFit", "plain": "RoleFit"}, refusedBy)
}

func TestAStoppedEngineGivesNoAnswer(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	e := twoNodes(ctx, t)
	stop()
	_, err := e.Place(engine.Ours, newPod("db", "1"))
	require.ErrorIs(t, err, context.Canceled)
}
