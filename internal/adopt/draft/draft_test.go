package draft_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/adopt/draft"
	"github.com/role-scheduler/role-scheduler/internal/cluster"
)

func TestSplitsARoleThatWouldBeOverTheLimit(t *testing.T) {
	var snap cluster.Snapshot
	for i := range 5000 {
		snap.Pods = append(snap.Pods, &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: fmt.Sprint("w", i)}, Spec: corev1.PodSpec{NodeSelector: map[string]string{"pool": "x"}},
		})
	}
	policies, _ := draft.Policies(&snap)
	require.Len(t, policies, 1)
	assert.Empty(t, policies[0].Validate())
	roles := policies[0].Spec.Roles
	require.Len(t, roles, 2)
	assert.Equal(t, 5000, len(roles[0].Workloads)+len(roles[1].Workloads))
}

func TestNamesARoleAfterTheKeyWhereTheValueSaysNothing(t *testing.T) {
	for value, want := range map[string]string{"Batch_2": "batch-2", "": "gpu", "true": "gpu", "1": "gpu", "2.0.0": "gpu"} {
		policies, _ := draft.Policies(&cluster.Snapshot{Pods: []*corev1.Pod{{
			ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "w"}, Spec: corev1.PodSpec{NodeSelector: map[string]string{"example.com/gpu": value}},
		}}})
		require.Len(t, policies, 1)
		assert.Equal(t, want, policies[0].Spec.Roles[0].Name, value)
	}
}

func TestTolerationSecondsTellRolesApart(t *testing.T) {
	var snap cluster.Snapshot
	for _, seconds := range []int64{30, 600} {
		toleration := corev1.Toleration{Key: "k", Effect: corev1.TaintEffectNoExecute, TolerationSeconds: &seconds}
		snap.Pods = append(snap.Pods, &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: fmt.Sprint("w", seconds)}, Spec: corev1.PodSpec{Tolerations: []corev1.Toleration{toleration}},
		})
	}
	policies, _ := draft.Policies(&snap)
	require.Len(t, policies, 1)
	assert.Empty(t, policies[0].Validate())
	seconds := map[string]int64{}
	for _, role := range policies[0].Spec.Roles {
		seconds[role.Workloads[0]] = *role.Tolerations[0].TolerationSeconds
	}
	assert.Equal(t, map[string]int64{"w30": 30, "w600": 600}, seconds)
}
