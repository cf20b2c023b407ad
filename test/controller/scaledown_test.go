package controller

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/role-scheduler/role-scheduler/internal/report"
)

// shrinking is a role, where its 12 replicas start, and what counts against keeping some of them, before spread does.
type shrinking struct {
	name, role string
	nodes      []string
	faults     func(perPool map[string]int, kept int) []int
}

var shrinkings = []shrinking{
	{
		"plain", "nodeSelectors: [{matchLabels: {pool: web}}]",
		[]string{"web-a-0", "web-a-0", "web-a-0", "web-a-1", "web-a-1", "web-a-2", "web-a-3", "web-b-0", "web-b-0", "web-b-1", "web-c-0", "spot-a-0"},
		func(perPool map[string]int, kept int) []int { return []int{kept - perPool["web"]} },
	},
	{
		"floor", preferSpot + ", " + floor,
		slices.Concat(demandNodes, demandNodes, spotNodes, spotNodes, spotNodes[:2]),
		func(perPool map[string]int, kept int) []int {
			return []int{max(0, min(kept, 2)-perPool["demand"]), kept - perPool["spot"]}
		},
	},
}

// cost is lower for a better set of replicas.
func (c shrinking) cost(nodes []string) []int {
	perPool := map[string]int{}
	var onOneNode, inOneZone int
	for i, node := range nodes {
		perPool[poolOf(node)]++
		for _, other := range nodes[:i] {
			if other == node {
				onOneNode++
			}
			if zoneOf(other) == zoneOf(node) {
				inOneZone++
			}
		}
	}
	return append(c.faults(perPool, len(nodes)), onOneNode, inOneZone)
}

// best tries every set of that many replicas.
func (c shrinking) best(size int) (best []int) {
	for set := range uint(1) << len(c.nodes) {
		if bits.OnesCount(set) != size {
			continue
		}
		var kept []string
		for i, node := range c.nodes {
			if set>>i&1 == 1 {
				kept = append(kept, node)
			}
		}
		if cost := c.cost(kept); best == nil || slices.Compare(cost, best) < 0 {
			best = cost
		}
	}
	return best
}

func nodesOf(perNode map[string]int) (nodes []string) {
	for node, count := range perNode {
		nodes = append(nodes, slices.Repeat([]string{node}, count)...)
	}
	return nodes
}

func (s *stage) assertKeepsTheBest(c shrinking, name string, size int) {
	s.t.Helper()
	require.Eventually(s.t, func() bool { return len(s.podsOf(name)) == size }, patience, poll)
	assert.Equal(s.t, c.best(size), c.cost(nodesOf(s.shape(name, itself))), "%s keeps %v", name, s.shape(name, itself))
}

func (s *stage) costs() map[string]string {
	costs := map[string]string{}
	for _, pod := range s.podsOf("") {
		if cost, ok := pod.Annotations[corev1.PodDeletionCost]; ok {
			costs[pod.Name] = cost
		}
	}
	return costs
}

func TestScaleDown(t *testing.T) {
	t.Parallel()
	p := startPlane(t)
	for _, c := range shrinkings {
		p.run(t, c.name, c.test)
	}
}

// test has a Deployment for each size. The last is scaled in steps.
func (c shrinking) test(t *testing.T, s *stage) {
	const replicas = 12
	s.addNodes(slices.Compact(slices.Sorted(slices.Values(c.nodes)))...)
	s.setPolicy("roles: [{name: web, workloads: ['*'], orderScaleDown: true, " + c.role + "}]")
	name := func(size int) string { return fmt.Sprint("keeps", size) }
	scales := []string{"--keep-bound"}
	for size := 1; size <= replicas; size++ {
		s.place(app{name: name(size)}, c.nodes...)
		scales = append(scales, "--scale", fmt.Sprint(name(size), "=", size))
	}
	s.place(app{name: "foreign"}, c.nodes[:2]...)
	foreign := s.podsOf("foreign")[0].Name
	_, err := s.Client.CoreV1().Pods(s.namespace).Patch(t.Context(), foreign, types.MergePatchType,
		[]byte(`{"metadata": {"annotations": {"controller.kubernetes.io/pod-deletion-cost": "-1"}}}`), metav1.PatchOptions{})
	require.NoError(t, err)
	s.awaitAllReady()
	predicted := simulate[report.Report](s, scales...)
	s.start()
	require.Eventually(t, func() bool { return len(s.costs()) == replicas*replicas+1 }, patience, poll)
	s.awaitQuiet()
	costWrites := func() []string {
		return slices.DeleteFunc(s.writesMade(), func(write string) bool { return !strings.Contains(write, "/pods/") })
	}
	assert.Len(t, costWrites(), replicas*replicas)

	for size := 1; size < replicas; size++ {
		s.scale(name(size), size)
		s.assertKeepsTheBest(c, name(size), size)
		workloads := predicted.Run(report.RunRoleScheduler).Workloads
		i := slices.IndexFunc(workloads, func(w report.WorkloadReport) bool { return w.Name == name(size) })
		assert.Equal(t, s.shape(name(size), itself), workloads[i].PerNode, "simulate --scale to %d", size)
	}
	for size := replicas - 1; size > 0; size-- {
		s.scale(name(replicas), size)
		s.assertKeepsTheBest(c, name(replicas), size)
	}
	s.awaitQuiet()
	assert.Len(t, costWrites(), replicas*replicas, "shrinking changes no cost of a pod that stays")

	s.setPolicy("roles: [{name: web, workloads: ['*'], " + c.role + "}]")
	s.eventually(func(collect *assert.CollectT) { assert.Equal(collect, map[string]string{foreign: "-1"}, s.costs()) })
	assert.Zero(t, s.movesAsked())
}
