package simulate_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/role-scheduler/role-scheduler/pkg/simulate"
)

// These tests hold the shortcuts that make large clusters quick to the full answer.

func TestDiffSeesHarmToAWorkloadOfAnotherNamespace(t *testing.T) {
	const ours = "schedulerName: role-scheduler"
	elsewhere := func(document string) string {
		return strings.Replace(document, "metadata: {name: ", "metadata: {namespace: other, name: ", 1)
	}
	for name, c := range map[string]struct{ template, change string }{
		"its successor goes to another pool": {
			"nodeSelector: {pool: b}", elsewhere(controller("Deployment", "hog", "2", "replicas: 1", "nodeSelector: {pool: b}")),
		},
		"its class is made stricter": {
			ours + ", runtimeClassName: fast", "{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: fast}, handler: fast, scheduling: {nodeSelector: {fast: sure}}}",
		},
	} {
		t.Run(name, func(t *testing.T) {
			snap := cluster(t, node("a", "pool: a", ""), node("b", "pool: b", ""), roles(`{name: r, workloads: [web], nodeSelectors: [{matchLabels: {pool: a}}]}`),
				"{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: fast}, handler: fast}",
				controller("ReplicaSet", "web", "500m", "replicas: 1", c.template), pod("web-0", "500m", ownedBy("ReplicaSet", "web"), "nodeName: a, "+ours))
			assert.Contains(t, listed(diff(t, snap, cluster(t, c.change), simulate.Options{}, "").Worse), "web unreplaceable")
		})
	}
}

func TestSurviveLeavesARunOutOnlyWhereNothingHangsOnIt(t *testing.T) {
	var documents []string
	for i := range 50 {
		documents = append(documents, node(fmt.Sprint("n", i), fmt.Sprint("topology.kubernetes.io/zone: z", i%2), ""))
	}
	for i := range 5001 {
		documents = append(documents, pod(fmt.Sprint("p", i), "1m", "", fmt.Sprint("nodeName: n", i%50)))
	}
	runs := func(opts simulate.Options, more ...string) int {
		outcome, err := simulate.Survive(t.Context(), cluster(t, append(more, documents...)...), opts, "zone")
		require.NoError(t, err)
		return len(outcome.Runs)
	}
	assert.Equal(t, 1, runs(simulate.Options{}))
	assert.Equal(t, 2, runs(simulate.Options{Gates: true}))
	assert.Equal(t, 2, runs(simulate.Options{}, controller("Deployment", "new", "1m", "replicas: 1", "")))
}
