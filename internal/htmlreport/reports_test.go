package htmlreport_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/role-scheduler/role-scheduler/pkg/simulate"
	"github.com/role-scheduler/role-scheduler/pkg/snapshot"
)

// gitpodReport simulates the Gitpod example, with more of its files if given.
func gitpodReport(t *testing.T, more ...string) *simulate.Report {
	t.Helper()
	var paths []string
	for _, name := range slices.Concat([]string{"nodes.yaml", "policy.yaml", "pods.txt"}, more) {
		paths = append(paths, "../../examples/gitpod/"+name)
	}
	snap, err := snapshot.Load(t.Context(), paths, snapshot.Options{Namespace: "gitpod"})
	require.NoError(t, err)
	report, err := simulate.Run(t.Context(), snap, simulate.Options{})
	require.NoError(t, err)
	return report
}

// reportNamed has the one text in every place where a user's text can be.
func reportNamed(name string) *simulate.Report {
	pod := simulate.Pod{Namespace: name, Name: name, Workload: name, Role: name, From: name, Unenforced: true}
	placed, pending := pod, pod
	placed.Node, placed.Misplaced, placed.Intruder = name, true, true
	pending.Reason = name
	return &simulate.Report{
		Input: simulate.Input{Nodes: 1, Pods: 2, Warnings: []string{name}},
		Nodes: []simulate.Node{{Name: name, Pool: name, Zone: name, Roles: []string{name}, Taints: []string{name}}},
		Runs: []simulate.RunReport{{
			Name:            simulate.RunRoleScheduler,
			Pods:            []simulate.Pod{placed, pending},
			Workloads:       []simulate.Workload{{Namespace: name, Name: name, Kind: name, PerNode: map[string]int{name: 2}}},
			BlockingBudgets: []simulate.Budget{{Namespace: name, Name: name, Evicted: 1}},
		}},
	}
}

const (
	largeNodes    = 5000
	largePods     = 150000
	largeReplicas = 10
)

// largeReport has 30 roles, and faults only on the last node.
func largeReport() *simulate.Report {
	report := &simulate.Report{Input: simulate.Input{Nodes: largeNodes, Pods: largePods}}
	for i := range largeNodes {
		report.Nodes = append(report.Nodes, simulate.Node{
			Name: fmt.Sprintf("node-%d", i), Pool: fmt.Sprintf("pool-%d", i/500), Zone: fmt.Sprintf("zone-%d", i%3),
		})
		report.Input.Warnings = append(report.Input.Warnings, fmt.Sprintf("warning %d", i))
	}
	for i, name := range simulate.RunNames() {
		run := simulate.RunReport{Name: name}
		if name != simulate.RunRecorded {
			run.Latency = simulate.Latency{P50Ms: 3 / float64(i), P99Ms: 20 / float64(i)}
		}
		for w := range largePods / largeReplicas {
			addLargeWorkload(&run, report.Nodes, w, 1+w%(4-i))
		}
		report.Runs = append(report.Runs, run)
	}
	return report
}

func addLargeWorkload(run *simulate.RunReport, nodes []simulate.Node, w, perNode int) {
	workload := simulate.Workload{
		Namespace: fmt.Sprintf("team-%d", w%1000), Name: fmt.Sprintf("app-%d", w), Kind: "Deployment",
		PerNode: map[string]int{}, PerZone: map[string]int{}, Even: perNode == 1,
	}
	for replica := range largeReplicas {
		first := w * largeReplicas % largeNodes
		node, home := nodes[first+replica/perNode*perNode], nodes[first+replica/(1+w%4)*(1+w%4)]
		pod := simulate.Pod{
			Namespace: workload.Namespace, Name: fmt.Sprintf("%s-6d8f7c9b54-%d", workload.Name, replica), Workload: workload.Name,
			Role: fmt.Sprintf("role-%d", first/500*3+w%3), Node: node.Name, Misplaced: first+replica == largeNodes-1 && perNode == 1,
		}
		if home.Name != node.Name {
			pod.From = home.Name
		}
		if w%7 == 0 && replica == 0 {
			pod.Node, pod.Reason = "", fmt.Sprintf("0/5000 nodes are available: %d Insufficient cpu.", w%100)
		} else {
			workload.PerNode[node.Name]++
			workload.PerZone[node.Zone]++
		}
		run.Pods = append(run.Pods, pod)
	}
	run.Workloads = append(run.Workloads, workload)
}
