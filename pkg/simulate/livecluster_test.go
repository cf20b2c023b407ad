package simulate_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/role-scheduler/role-scheduler/pkg/simulate"
)

// These tests are about what only the pods of a running cluster show.

// inZone is a pod of ReplicaSet web, with the label that binding copied from its node.
func inZone(name, nodeName, zone string) string {
	return pod(name, "100m", fmt.Sprintf(`labels: {app: web, topology.kubernetes.io/zone: %s},
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: web, controller: true}]`, zone), "nodeName: "+nodeName)
}

func TestTheZoneLabelOfAPodIsThatOfItsNode(t *testing.T) {
	const zone = "topology.kubernetes.io/zone: "
	snap := cluster(t, node("a", zone+"one", ""), node("b", zone+"two", ""), node("c", zone+"two", ""),
		inZone("moves", "a", "one"), inZone("stays", "b", "two"), pod("load", "300m", "", "nodeName: c"))
	opts := drain("a")
	opts.Runs = []string{simulate.RunStock}
	exported, err := simulate.Export(t.Context(), snap, opts)
	require.NoError(t, err)
	assert.Equal(t, "c", exported.Pods[0].Spec.NodeName, "the default spread counts the replica of the other zone")
	assert.Equal(t, "two", exported.Pods[0].Labels["topology.kubernetes.io/zone"])
}

func TestAnOrderedStatefulSetGoesOnOnceItsPendingPodIsPlaced(t *testing.T) {
	input := []string{node("a", "", ""), controller("StatefulSet", "db", "1500m", "replicas: 4", ""),
		pod("db-0", "1500m", ownedBy("StatefulSet", "db"), "nodeName: a"), pod("db-1", "1500m", ownedBy("StatefulSet", "db"), "")}
	_, report := place(t, simulate.Options{KeepBound: true}, input...)
	assert.Equal(t, 2, workload(t, report.Run(simulate.RunRoleScheduler), "db").NotCreated)

	nodes, _ := place(t, simulate.Options{KeepBound: true, AddNodes: []simulate.NodeAddition{{Like: "a", Count: 1}}}, input...)
	assert.Equal(t, map[string]string{"db-0": "a", "db-1": "a-new-1", "db-2": ""}, nodes)

	_, report = place(t, simulate.Options{KeepBound: true, Scales: []simulate.Scale{{Workload: "db", Replicas: 3}}}, input...)
	assert.Equal(t, 1, workload(t, report.Run(simulate.RunRoleScheduler), "db").NotCreated)
}

func TestAPendingPodTakesTheRoomThatARolloutFrees(t *testing.T) {
	nodes, report := place(t, simulate.Options{KeepBound: true, Rollouts: []string{"web"}}, node("a", "", ""),
		replica("", "", ""), controller("Deployment", "web", "500m", "strategy: {type: Recreate}", ""), pod("waiting", "2", "", ""))
	assert.Equal(t, "a", nodes["waiting"])
	assert.Contains(t, warnings(report), "stall")
}

func TestAPausedDeploymentScalesItsOldTemplate(t *testing.T) {
	_, report := place(t, simulate.Options{KeepBound: true, Scales: []simulate.Scale{{Workload: "web", Replicas: 3}}},
		node("a", "", ""), replica("", "", ""), controller("Deployment", "web", "3", "paused: true", ""))
	assert.Equal(t, []int{3}, shape(workload(t, report.Run(simulate.RunRoleScheduler), "web")))
}
