package input

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWrongTypeInAnUnreadFieldStopsNothing(t *testing.T) {
	s := mustLoad(t, inputCase(t, "numeric-machine-id.yaml"),
		manifest("v1", "Pod", "a, resourceVersion: 7, annotations: {scrape: true, role-scheduler.dev/applied: kept}",
			"spec: {nodeName: n1, volumes: [{name: v, secret: {defaultMode: x}}], containers: [{env: [{name: A, value: 1}], resources: {requests: {cpu: 2}}}]}, status: {podIP: 1}")+
			manifest("batch/v1", "CronJob", "c", "spec: {schedule: 5, jobTemplate: {spec: {backoffLimit: x, parallelism: 3, template: {spec: {containers: [{args: [1]}]}}}}}")+
			manifest("v1", "Service", "s", "spec: {ports: [{port: http}], selector: {a: b}}")+
			manifest("storage.k8s.io/v1", "StorageClass", "s", "parameters: {encrypted: true}"))
	assert.Equal(t, "4", s.Nodes[0].Status.Allocatable.Cpu().String())
	assert.Equal(t, "2", s.Pods[0].Spec.Containers[0].Resources.Requests.Cpu().String())
	assert.Equal(t, map[string]string{"role-scheduler.dev/applied": "kept"}, s.Pods[0].Annotations)
	assert.EqualValues(t, 3, s.Workloads[1].Replicas)
	assert.Equal(t, map[string]string{"a": "b"}, s.Services[0].Spec.Selector)
	assert.Len(t, s.StorageClasses, 1)
}

func TestWrongTypeInAFieldThatIsReadIsAnError(t *testing.T) {
	for spec, want := range map[string]string{
		"nodeSelector: {spot: true}":                      "spec.nodeSelector: found true or false",
		"containers: [{ports: [{hostPort: x}]}]":          "hostPort: found a string",
		"containers: [{resources: {limits: {cpu: 2GB}}}]": "is not a quantity",
		"tolerations: {key: a}":                           "spec.tolerations: found a map",
	} {
		_, err := loadTexts(t, podWith("a", "hostname: 1, "+spec))
		assert.ErrorContains(t, err, want)
	}
}

func TestFolderReadsObjectsWithNoKindAmongUnrelatedFiles(t *testing.T) {
	s, err := loadFolder(t, map[string]string{
		"config/node/n1.json":  `{"metadata":{"name":"n1"},"status":{"allocatable":{"cpu":"4"},"nodeInfo":{}}}`,
		"config/pod/x/a.json":  `{"metadata":{"name":"a","namespace":"x"},"spec":{"nodeName":"n1","containers":[{"name":"c"}]}}`,
		"config/pdbs/x/b.json": `{"metadata":{"name":"b","namespace":"x"},"spec":{"minAvailable":1},"status":{"disruptionsAllowed":0}}`,
		"config/version.json":  `{"apiVersion":"config.openshift.io/v1","metadata":{"name":"version"},"spec":{}}`,
		"config/prom.json":     `{"metadata":{"name":"k8s"},"spec":{"replicas":2,"containers":[]}}`,
		"notes.md":             "Apply this: it is short: \n\napiVersion: v1\nkind: Pod\n",
		"up.sh":                "set -e\napply <<END\napiVersion: apps/v1\nkind: Deployment\nEND\n",
	})
	require.NoError(t, err)
	assert.Equal(t, []string{"a@n1"}, placements(s))
	assert.Empty(t, s.UnlimitedNodes)
	assert.Len(t, s.DisruptionBudgets, 1)
}
