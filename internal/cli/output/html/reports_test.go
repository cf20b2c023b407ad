package html_test

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/role-scheduler/role-scheduler/internal/cli/simulatecmd"
	"github.com/role-scheduler/role-scheduler/internal/input"
	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/internal/sim/replay"
	"github.com/role-scheduler/role-scheduler/internal/sim/run"
)

const cases = "../../../../testdata/cases/"

// simulate runs the command with -o html, and opens what it writes.
func simulate(t *testing.T, args ...string) *page {
	t.Helper()
	var file bytes.Buffer
	command := simulatecmd.New()
	command.SetArgs(append(args, "-o", "html"))
	command.SilenceUsage = true
	command.SetOut(&file)
	command.SetErr(io.Discard)
	err := command.ExecuteContext(t.Context())
	require.Contains(t, file.String(), "</html>", "the command ended with: %v", err)
	return open(t, file.Bytes())
}

// simulateMixed runs on a cluster whose nodes are with and without a pool and a zone.
func simulateMixed(t *testing.T, args ...string) *page {
	t.Helper()
	return simulate(t, append(args, "-f", cases+"inputs/control-plane.yaml", "-f", "testdata/running.yaml")...)
}

// gitpodReport simulates the Gitpod example, with more of its files if given.
func gitpodReport(t *testing.T, more ...string) *report.Report {
	t.Helper()
	var paths []string
	for _, name := range slices.Concat([]string{"nodes.yaml", "policy.yaml", "pods.txt"}, more) {
		paths = append(paths, "../../../../examples/gitpod/"+name)
	}
	snap, err := input.Load(t.Context(), paths, input.Options{Namespace: "gitpod"})
	require.NoError(t, err)
	result, err := replay.Compare(t.Context(), snap, run.Options{})
	require.NoError(t, err)
	return result
}

// reportNamed has the one text in every place where a user's text can be.
func reportNamed(name string) *report.Report {
	pod := report.Pod{Namespace: name, Name: name, Workload: name, Role: name, From: name, Unenforced: true}
	placed, pending := pod, pod
	placed.Node, placed.Blocked, placed.Misplaced, placed.Intruder = name, name, true, true
	node := report.Node{Name: name, Pool: name, Zone: name, Roles: []string{name}, Taints: []string{name}}
	pending.Reason = name
	return &report.Report{
		Input: report.Input{Nodes: 1, Pods: 2, Warnings: []string{name}, WhatIfs: []report.WhatIf{{Flag: "--drain", Value: name, Nodes: []string{name}}}},
		Nodes: []report.Node{node},
		Runs: []report.RunReport{{
			Name: report.RunRoleScheduler,
			Pods: []report.Pod{placed, pending},
			Workloads: []report.WorkloadReport{{
				Namespace: name, Name: name, Kind: name, PerNode: map[string]int{name: 2},
				Shares: []report.Share{{Share: name, Want: 1}}, OffShare: true, PooledBy: name,
			}},
			BlockingBudgets: []report.Budget{{Namespace: name, Name: name, Evicted: 1}},
			Nodes:           []report.NodeLoad{{Node: node}},
			Preemptions: []report.Preemption{{
				Namespace: name, Pod: name + "-old", Workload: name, Role: name, Node: name, By: name, Budgets: []string{name}, Successor: name,
			}},
		}},
	}
}

const (
	largeNodes    = 5000
	largePods     = 150000
	largeReplicas = 10
)

// largeReport has 30 roles, and faults only on the last node. Its first nodes lack a pool or a zone.
func largeReport() *report.Report {
	result := &report.Report{Input: report.Input{Nodes: largeNodes, Pods: largePods}}
	for i := range largeNodes {
		result.Nodes = append(result.Nodes, report.Node{
			Name: fmt.Sprintf("node-%d", i), Pool: fmt.Sprintf("pool-%d", i/500), Zone: fmt.Sprintf("zone-%d", i%3),
		})
		result.Input.Warnings = append(result.Input.Warnings, fmt.Sprintf("warning %d", i))
	}
	result.Nodes[0].Pool, result.Nodes[0].Zone, result.Nodes[1].Zone = "", "", ""
	for i, name := range report.RunNames() {
		run := report.RunReport{Name: name}
		if name != report.RunRecorded {
			run.Latency = report.Latency{P50Ms: 3 / float64(i), P99Ms: 20 / float64(i)}
		}
		for w := range largePods / largeReplicas {
			addLargeWorkload(&run, result.Nodes, w, 1+w%(4-i))
		}
		result.Runs = append(result.Runs, run)
	}
	return result
}

func addLargeWorkload(run *report.RunReport, nodes []report.Node, w, perNode int) {
	workload := report.WorkloadReport{
		Namespace: fmt.Sprintf("team-%d", w%1000), Name: fmt.Sprintf("app-%d", w), Kind: "Deployment",
		PerNode: map[string]int{}, PerZone: map[string]int{}, Even: perNode == 1,
	}
	for replica := range largeReplicas {
		first := w * largeReplicas % largeNodes
		node, home := nodes[first+replica/perNode*perNode], nodes[first+replica/(1+w%4)*(1+w%4)]
		pod := report.Pod{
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
