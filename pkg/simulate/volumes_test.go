package simulate_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/role-scheduler/role-scheduler/pkg/simulate"
)

const (
	cloudClass = `{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: cloud}, provisioner: disk.example.com, volumeBindingMode: WaitForFirstConsumer}`
	cloudClaim = `storageClassName: cloud, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}`
)

func TestAProvisionedVolumeSurvivesInItsZone(t *testing.T) {
	const zone = "topology.kubernetes.io/zone: "
	snap := cluster(t, node("a", zone+"east", ""), node("b", zone+"east", ""), node("c", zone+"west", ""), cloudClass,
		controller("StatefulSet", "db", "1m", `replicas: 2, volumeClaimTemplates: [{metadata: {name: d}, spec: {`+cloudClaim+`}}]`, ""))
	report, err := simulate.Survive(t.Context(), snap, simulate.Options{}, "node")
	require.NoError(t, err)
	afterForce := map[string]string{}
	for _, outage := range report.Runs[0].Outages {
		for _, pod := range slices.Concat(outage.Stranded, outage.Stuck) {
			assert.True(t, pod.Stuck)
			afterForce[outage.Domain] = pod.AfterForce
		}
	}
	assert.Equal(t, map[string]string{"a": "b", "c": ""}, afterForce)
}

func TestAnEphemeralVolumeGoesWithItsPod(t *testing.T) {
	input := []string{node("a", "", ""), node("b", "", ""), cloudClass,
		`{apiVersion: v1, kind: PersistentVolume, metadata: {name: v}, spec: {capacity: {storage: 1Gi}, local: {path: /d},
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [a]}]}]}}}}`,
		`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: db-0-scratch}, spec: {volumeName: v, ` + cloudClaim + `}}`,
		pod("db-0", "1m", ownedBy("StatefulSet", "db"), `nodeName: a, volumes: [{name: scratch, ephemeral: {volumeClaimTemplate: {spec: {`+cloudClaim+`}}}}]`),
	}
	nodes, _ := place(t, simulate.Options{Drains: []string{"a"}}, input...)
	assert.Equal(t, "b", nodes["db-0"])
	nodes, _ = place(t, simulate.Options{KeepBound: true, Scales: []simulate.Scale{{Workload: "db", Replicas: 2}}}, input...)
	assert.Equal(t, map[string]string{"db-0": "a", "db-1": "b"}, nodes)
	_, report := place(t, simulate.Options{KeepBound: true, Rollouts: []string{"db"}}, input...)
	for _, run := range report.Runs {
		assert.Zero(t, run.Summary.Pending, run.Name)
	}
}
