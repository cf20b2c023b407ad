package simulate

import "github.com/role-scheduler/role-scheduler/internal/sim/replay"

// The runs of a report, in the order in which it lists them.
const (
	RunRecorded      = replay.RunRecorded
	RunStock         = replay.RunStock
	RunStockRendered = replay.RunStockRendered
	RunRoleScheduler = replay.RunRoleScheduler
)

// What became of a node in a pod's cycle.
const (
	VerdictChosen  = replay.VerdictChosen
	VerdictLost    = replay.VerdictLost
	VerdictRefused = replay.VerdictRefused
)

type (
	// Options shapes a simulation. The zero value makes every run on the snapshot as it is.
	Options = replay.Options
	// NodeAddition adds empty copies of a node.
	NodeAddition = replay.NodeAddition
	// LabelChange sets or removes a label on some nodes.
	LabelChange = replay.LabelChange
	// TaintChange sets or removes a taint on some nodes.
	TaintChange = replay.TaintChange
	// Scale sets a workload's number of replicas.
	Scale = replay.Scale
	// Progress says how far one step of a simulation is.
	Progress = replay.Progress

	// Report is the outcome of Run.
	Report = replay.Report
	// Input sums up what was simulated.
	Input = replay.Input
	// Node is a node of the simulated cluster.
	Node = replay.Node
	// WhatIf is a change that the options make to the input.
	WhatIf = replay.WhatIf
	// NodeLoad is a node as one run has it, with what its pods request.
	NodeLoad = replay.NodeLoad
	// Usage is how much of one resource of a node is requested.
	Usage = replay.Usage
	// RunReport is the cluster at the end of one run.
	RunReport = replay.RunReport
	// Budget is a PodDisruptionBudget that stands in the way of a drain.
	Budget = replay.Budget
	// Preemption is a pod that gave way to one of higher priority.
	Preemption = replay.Preemption
	// Summary counts a run's pods and faults.
	Summary = replay.Summary
	// Latency describes a run's scheduling cycles.
	Latency = replay.Latency
	// Pod is a pod that is alive at the end of a run.
	Pod = replay.Pod
	// Workload tells how a workload's placed pods are spread.
	Workload = replay.Workload
	// Share tells how a workload stands with one share of its role.
	Share = replay.Share

	// PlanOptions says what a plan may do.
	PlanOptions = replay.PlanOptions
	// MovePlan is the outcome of Plan.
	MovePlan = replay.MovePlan
	// Move is a pod that goes to another node.
	Move = replay.Move
	// BlockedPod is a pod that has a fault and stays.
	BlockedPod = replay.BlockedPod

	// ChangeReport is the outcome of Diff.
	ChangeReport = replay.ChangeReport
	// Difference is one way in which a workload is worse or better off.
	Difference = replay.Difference

	// Explanation tells why a pod is where it is.
	Explanation = replay.Explanation
	// NodeVerdict is what became of one node.
	NodeVerdict = replay.NodeVerdict
	// Fix is a set of changes, all of which together place a pending pod on a node.
	Fix = replay.Fix

	// CapacityReport tells how many more replicas of a workload fit.
	CapacityReport = replay.CapacityReport
	// Refusal is a reason for which some nodes refuse a pod.
	Refusal = replay.Refusal

	// SurvivalReport tells what the loss of each domain of nodes would do.
	SurvivalReport = replay.SurvivalReport
	// SurvivalRun starts from the cluster at the end of one run.
	SurvivalRun = replay.SurvivalRun
	// Outage is the loss of one domain.
	Outage = replay.Outage

	// Exported is a cluster in the snapshot format of kube-scheduler-simulator.
	Exported = replay.Exported
)
