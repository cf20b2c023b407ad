package simulate_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/role-scheduler/role-scheduler/internal/adopt/audit"
	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/pkg/simulate"
)

// writtenUnderOldRole returns two replicas of web as the scheduler left them, when their role was the pool wrong.
func writtenUnderOldRole(t *testing.T, nodeName string, write func(*corev1.Pod, *policy.Role) *corev1.Pod) []string {
	t.Helper()
	var old v1alpha1.RolePolicy
	require.NoError(t, yaml.Unmarshal([]byte(roles(`{name: r, workloads: [web], nodeSelectors: [{matchLabels: {pool: wrong}}]}`)), &old))
	documents := deployed("web", "1", "", "", nodeName, nodeName)
	for i, document := range documents[1:] {
		var pod corev1.Pod
		require.NoError(t, yaml.Unmarshal([]byte(document), &pod))
		pod.UID = types.UID(pod.Name)
		text, err := json.Marshal(write(&pod, policy.NewSet(&old).Roles()[0]))
		require.NoError(t, err)
		documents[i+1] = string(text)
	}
	return twoPools(documents)
}

func TestARunningPodIsJudgedByThePolicyOfToday(t *testing.T) {
	for name, write := range map[string]func(*corev1.Pod, *policy.Role, *corev1.Node) *corev1.Pod{"gated": policy.WrittenFor, "ungated": policy.WrittenUngated} {
		t.Run(name, func(t *testing.T) {
			snap := cluster(t, writtenUnderOldRole(t, "wrong", func(pod *corev1.Pod, role *policy.Role) *corev1.Pod { return write(pod, role, &corev1.Node{}) })...)
			assert.False(t, snap.Admission)
			made := plan(t, snap, simulate.PlanOptions{})
			assert.Empty(t, made.Blocked)
			assert.Equal(t, []int{2, 0}, []int{made.Before.Misplaced, made.After.Misplaced})
			found := audit.Run(snap)
			assert.Len(t, found.Findings, 2)
			assert.Equal(t, 2, found.Summary[fault.Misplaced])
		})
	}
}

func TestAPendingPodWithOutdatedRulesIsMadeAgain(t *testing.T) {
	snap := cluster(t, writtenUnderOldRole(t, "", func(pod *corev1.Pod, role *policy.Role) *corev1.Pod {
		return role.Policies().WrittenPending(pod, role, nil)
	})...)
	assert.False(t, snap.Admission)
	assert.Equal(t, 2, run(t, snap, simulate.Options{KeepBound: true}).Run(simulate.RunRoleScheduler).Summary.Placed)
	assert.Empty(t, audit.Run(snap).Findings)
}

func TestOnlyOurSchedulerPassesOurGate(t *testing.T) {
	const ours = "{name: " + v1alpha1.RulesGate + "}"
	placed, _ := place(t, simulate.Options{KeepBound: true}, node("n1", "", ""),
		pod("ready", "1", "", "schedulerName: role-scheduler, schedulingGates: ["+ours+"]"),
		pod("queued", "1", "", "schedulerName: role-scheduler, schedulingGates: ["+ours+", {name: other}]"),
		pod("forgotten", "1", "", "schedulingGates: ["+ours+"]"))
	assert.Equal(t, map[string]string{"ready": "n1", "queued": "", "forgotten": ""}, placed)
}
