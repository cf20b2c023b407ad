package simulate_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/role-scheduler/role-scheduler/pkg/simulate"
)

const (
	gpuClass    = `{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu}, spec: {extendedResourceName: example.com/gpu}}`
	gpuTemplate = `{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: gpu}, spec: {spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}}}}`
	claimsGPU   = `resourceClaims: [{name: gpu, resourceClaimTemplateName: gpu}]`
)

func oneGPU(node string) string {
	return fmt.Sprintf(`{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: %s},
  spec: {driver: gpu.example.com, nodeName: %[1]s, pool: {name: %[1]s, resourceSliceCount: 1}, devices: [{name: gpu-0}]}}`, node)
}

// trainerOn returns a running pod with the claim that holds its node's device.
func trainerOn(name, node string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s, uid: %[1]s, %s}, %s, status: {resourceClaimStatuses: [{name: gpu, resourceClaimName: %[1]s-gpu}]}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: %[1]s-gpu}, status: {reservedFor: [{resource: pods, name: %[1]s, uid: %[1]s}],
  allocation: {devices: {results: [{request: gpu, driver: gpu.example.com, pool: %[4]s, device: gpu-0}]}}}}`,
		name, ownedBy("ReplicaSet", "trainer"), podSpec("1m", "schedulerName: role-scheduler, nodeName: "+node+", "+claimsGPU), node)
}

func TestDevicesAreHeldFreedAndGivenBack(t *testing.T) {
	input := []string{node("a", "", ""), node("b", "pool: gpu", ""), node("c", "pool: gpu", ""), node("plain", "pool: gpu", ""), gpuClass, gpuTemplate,
		oneGPU("a"), oneGPU("b"), oneGPU("c"), trainerOn("trainer-0", "a"), trainerOn("trainer-1", "b")}
	snap := cluster(t, input...)
	room, err := simulate.Capacity(t.Context(), snap, simulate.Options{KeepBound: true}, "trainer")
	require.NoError(t, err)
	assert.Equal(t, map[string]int{"c": 1}, room.PerNode)
	assert.Zero(t, run(t, snap, simulate.Options{}).Run(simulate.RunRoleScheduler).Summary.Pending, "a lifted pod frees its device")

	// Each outage is undone, so both find c free.
	for _, outage := range survive(t, snap, "node")[:2] {
		require.Len(t, outage.Moved, 1)
		assert.Equal(t, "c", outage.Moved[0].Node)
	}

	plan, err := simulate.Plan(t.Context(), cluster(t, append(input, roles(`{name: gpu, workloads: [trainer], nodeSelectors: [{matchLabels: {pool: gpu}}]}`))...),
		simulate.Options{}, simulate.PlanOptions{})
	require.NoError(t, err)
	require.Len(t, plan.Moves, 1)
	assert.Equal(t, "c", plan.Moves[0].To)
}

func TestAnExtendedResourceTakesADevice(t *testing.T) {
	wants := strings.Replace(controller("Deployment", "trainer", "1m", "replicas: 3", ""), "limits: {", "limits: {example.com/gpu: 1, ", 1)
	for _, ofRun := range run(t, cluster(t, node("a", "", ""), node("b", "", ""), gpuClass, oneGPU("a"), oneGPU("b"), wants), simulate.Options{}).Runs {
		assert.Equal(t, [2]int{2, 1}, [2]int{ofRun.Summary.Placed, ofRun.Summary.Pending}, ofRun.Name)
	}
}

func TestARolloutWaitsForItsDisk(t *testing.T) {
	const (
		volume = `{apiVersion: v1, kind: PersistentVolume, metadata: {name: d}, spec: {claimRef: {namespace: default, name: d}, csi: {driver: disk.example.com, volumeHandle: d}}}`
		claim  = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: d}, spec: {accessModes: [ReadWriteOnce], volumeName: d}}`
		mounts = "volumes: [{name: d, persistentVolumeClaim: {claimName: d}}]"
	)
	roll := func(strategy string) *simulate.ChangeReport {
		// Its own node has no room for a second pod.
		snap := cluster(t, node("a", "", ""), node("b", "", ""), volume, claim, withPodsOn("Deployment", "wiki", "1500m", strategy, mounts, "a"))
		return diff(t, snap, nil, simulate.Options{Rollouts: []string{"wiki"}}, "")
	}
	surging := roll("")
	require.NotEmpty(t, surging.Worse)
	assert.Contains(t, surging.Worse[0].Message, "the new pod on b waits for the volume of claim d")
	assert.Empty(t, surging.Downtime)
	for _, strategy := range []string{"strategy: {type: Recreate}", "strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 1}}"} {
		stopping := roll(strategy)
		assert.Empty(t, stopping.Worse, strategy)
		assert.Len(t, stopping.Downtime, 1, strategy)
	}
}

func TestDrainsCountOnAPolicyThatMendsDraining(t *testing.T) {
	const budget = `{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}}`
	web := controller("Deployment", "web", "1m", "replicas: 1", "schedulerName: role-scheduler")
	for rebalance, mends := range map[string]bool{"": false, "rebalance: {fix: [Uneven]}, ": false, "rebalance: {fix: [Draining], dryRun: true}, ": false, "rebalance: {fix: [Draining]}, ": true} {
		input := []string{node("a", "", ""), node("b", "", ""), web, strings.Replace(roles("{name: web, workloads: [web]}"), "spec: {", "spec: {"+rebalance, 1)}
		guarded := diff(t, cluster(t, input...), cluster(t, budget), simulate.Options{}, "")
		assert.Equal(t, mends, len(guarded.Worse) == 0, "%s%v", rebalance, guarded.Worse)
		drained := diff(t, cluster(t, append(input, budget)...), nil, simulate.Options{Drains: []string{"a"}}, "")
		assert.Equal(t, mends, len(drained.Worse) == 0, "%s%v", rebalance, drained.Worse)
		assert.Empty(t, drained.Downtime)
	}
}

func TestALostPodOfAnOldRevisionComesBackAsItWas(t *testing.T) {
	// The new pods are small enough for b, and the old ones are not.
	snap := cluster(t, node("a", "", ""), node("b", "", ""), controller("Deployment", "web", "600m", "replicas: 1", ""),
		webPod("6d48f9cbd8", "1500m", "nodeName: a"), webPod("7c59f9cbd8", "600m", "nodeName: b"))
	assert.Len(t, survive(t, snap, "node")[0].Stranded, 1)
}
