package simulate

import (
	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/internal/sim/export"
	"github.com/role-scheduler/role-scheduler/internal/sim/moveplan"
	"github.com/role-scheduler/role-scheduler/internal/sim/run"
	"github.com/role-scheduler/role-scheduler/internal/sim/whatif"
)

// The runs of a report, in the order in which it lists them.
const (
	RunRecorded      = report.RunRecorded
	RunStock         = report.RunStock
	RunStockRendered = report.RunStockRendered
	RunRoleScheduler = report.RunRoleScheduler
)

// What became of a node in a pod's cycle.
const (
	VerdictChosen  = report.VerdictChosen
	VerdictLost    = report.VerdictLost
	VerdictRefused = report.VerdictRefused
)

type (
	// Options shapes a simulation. The zero value makes every run on the snapshot as it is.
	Options = run.Options
	// NodeAddition adds empty copies of a node.
	NodeAddition = whatif.NodeAddition
	// LabelChange sets or removes a label on some nodes.
	LabelChange = whatif.LabelChange
	// TaintChange sets or removes a taint on some nodes.
	TaintChange = whatif.TaintChange
	// Scale sets a workload's number of replicas.
	Scale = whatif.Scale
	// Progress says how far one step of a simulation is.
	Progress = run.Progress

	// Report is the outcome of Run.
	Report = report.Report

	// PlanOptions says what a plan may do.
	PlanOptions = moveplan.Options
	// MovePlan is the outcome of Plan.
	MovePlan = report.MovePlan

	// ChangeReport is the outcome of Diff.
	ChangeReport = report.ChangeReport

	// Explanation tells why a pod is where it is.
	Explanation = report.Explanation

	// CapacityReport tells how many more replicas of a workload fit.
	CapacityReport = report.CapacityReport

	// SurvivalReport tells what the loss of each domain of nodes would do.
	SurvivalReport = report.SurvivalReport

	// Exported is a cluster in the snapshot format of kube-scheduler-simulator.
	Exported = export.Snapshot
)
