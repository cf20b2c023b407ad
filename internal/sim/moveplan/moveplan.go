// Package moveplan runs the planner on the cluster as it is, and reports its moves.
package moveplan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/fault/guard"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/internal/sim/plan"
	"github.com/role-scheduler/role-scheduler/internal/sim/run"
)

// Options says what a plan may do. The zero value mends all but drains and preferences, with no downtime.
type Options struct {
	// Fix picks among Reasons.
	Fix []string
	// AllowDowntime lets a workload's only ready replica be evicted.
	AllowDowntime bool
	// DeleteEmptyDirData lets a pod move whose emptyDir volumes hold data.
	DeleteEmptyDirData bool
	// RequestNodes also lists the moves whose replacement has to wait for an autoscaler.
	RequestNodes bool
	// Adopted asks what would happen once every pod with a role goes to role-scheduler.
	Adopted bool
	// MaxMoves ends the plan before it gets longer. 0 sets no limit.
	MaxMoves int
}

// Reasons returns the faults that a plan can mend.
func Reasons() []string {
	var names []string
	for _, reason := range fault.Mendable() {
		names = append(names, string(reason))
	}
	return names
}

// Make starts from the cluster as it is, with the what-ifs applied, and finds the moves that mend it.
func Make(ctx context.Context, snap *cluster.Snapshot, opts run.Options, asked Options) (*report.MovePlan, error) {
	options, err := asked.complete()
	if err != nil {
		return nil, err
	}
	r, err := run.AsIs(ctx, snap, opts, asked.Adopted)
	if err != nil {
		return nil, err
	}
	defer r.Cluster.Close()
	if err := r.ApplyWhatIfs(); err != nil {
		return nil, err
	}
	r.WarnOfInput()
	if len(snap.Policies) == 0 {
		r.Warnings.Add("the input holds no RolePolicy, so no pod can be misplaced; only the spread of role-scheduler's pods is mended")
	}
	out := &report.MovePlan{TypeMeta: report.TypeMeta("MovePlan"), Moves: []report.PlannedMove{}, Blocked: []report.BlockedPod{}, Assumes: assumptions(r, asked)}
	summarise := func(into *report.Summary) error {
		result, _, err := r.Report()
		*into = result.Summary
		return err
	}
	if err := r.Play(); err != nil {
		return nil, err
	}
	if err := summarise(&out.Before); err != nil {
		return nil, err
	}
	options.Progress = func(done, total int) { r.ShowProgress("planning", done, total) }
	made, err := plan.Make(r.Cluster, options, func() error { return summarise(&out.After) })
	if err != nil {
		return nil, err
	}
	for _, m := range made.Moves {
		out.Moves = append(out.Moves, report.PlannedMove{
			Namespace: m.Pod.Namespace, Pod: m.Pod.Name, Workload: m.Workload.Name, From: m.Pod.Spec.NodeName, To: m.To,
			Reason: m.Reason, How: m.How, RequestsNode: m.RequestsNode(), Command: m.Command(options.Waivers),
		})
	}
	for _, b := range made.Blocked {
		out.Blocked = append(out.Blocked, report.BlockedPod{
			Namespace: b.Pod.Namespace, Pod: b.Pod.Name, Workload: b.Workload.Name, Node: b.Pod.Spec.NodeName,
			Reason: b.Reason, Obstacle: b.Obstacle, Message: b.Message,
		})
	}
	out.Blocked = append(out.Blocked, blockingTheDrain(r, made)...)
	warnOfWhatNobodyMoves(r, made)
	sortDowntimeFirst(out.Blocked)
	out.More, out.Input = made.More, r.Input()
	return out, nil
}

func warnOfWhatNobodyMoves(r *run.Run, made *plan.Plan) {
	for _, p := range r.Cluster.Pods() {
		if p.InMidMove() {
			r.Warnings.Add("these pods are in mid-move, and are not judged; rolectl move ends a move that was left", p.String())
		}
	}
	for _, m := range made.Moves {
		if m.Reason == fault.Draining && !slices.ContainsFunc(r.Cluster.Policies.Policies(), func(p *policy.Policy) bool { return p.Holds(m.Pod.Namespace) }) {
			r.Warnings.Add("no policy holds these namespaces, so the controller moves none of their pods in a drain; use rolectl move", m.Pod.Namespace)
		}
	}
}

// sortDowntimeFirst puts first the pods that cannot leave their nodes without an outage, as people must pick a time for those.
func sortDowntimeFirst(blocked []report.BlockedPod) {
	rank := func(pod report.BlockedPod) int {
		// A lone replica under a budget has the obstacle Budget.
		return -slices.Index([]fault.Obstacle{fault.Budget, fault.Downtime}, pod.Obstacle)
	}
	slices.SortStableFunc(blocked, func(a, b report.BlockedPod) int { return rank(a) - rank(b) })
}

func (o Options) complete() (plan.Options, error) {
	options := plan.Options{Fix: fault.MendedByDefault(), Waivers: o.waivers(), RequestNodes: o.RequestNodes, MaxMoves: o.MaxMoves}
	if o.MaxMoves < 0 {
		return options, errors.New("--max-moves cannot be negative")
	}
	if len(o.Fix) > 0 {
		options.Fix = nil
	}
	for _, name := range o.Fix {
		if !slices.Contains(Reasons(), name) {
			return options, fmt.Errorf("--fix takes %s, not %q%s", strings.Join(Reasons(), ", "), name, message.Hint(name, Reasons()))
		}
		options.Fix = append(options.Fix, fault.Kind(name))
	}
	return options, nil
}

func (o Options) waivers() guard.Waivers {
	return guard.Waivers{AllowDowntime: o.AllowDowntime, DeleteEmptyDirData: o.DeleteEmptyDirData}
}

// assumptions lists where the planned cluster is not the one that the commands would meet.
func assumptions(r *run.Run, asked Options) []string {
	var assumes []string
	if asked.Adopted {
		assumes = append(assumes, "every pod with a role goes to role-scheduler, as after rolectl admission")
	}
	if len(r.Given.TablePods) > 0 {
		assumes = append(assumes, "the table's pods go to role-scheduler, have no requests, volumes or budgets, and roll by the default strategy")
	}
	if len(r.WhatIfs.Applied) > 0 {
		assumes = append(assumes, "the what-ifs have been carried out")
	}
	return assumes
}

// blockingTheDrain returns the pods that a what-if's drain cannot evict, and that the plan says nothing of.
func blockingTheDrain(r *run.Run, made *plan.Plan) (blocked []report.BlockedPod) {
	for _, p := range r.Cluster.PodsOn(r.WhatIfs.Drained.UnsortedList()...) {
		isMoved := slices.ContainsFunc(made.Moves, func(m plan.Step) bool { return m.Pod.UID == p.Object.UID })
		if p.Blocked != "" && !isMoved && !slices.ContainsFunc(made.Blocked, func(b plan.Blocked) bool { return b.Pod.UID == p.Object.UID }) {
			blocked = append(blocked, report.BlockedPod{
				Namespace: p.Object.Namespace, Pod: p.Object.Name, Workload: p.Workload.Name, Node: p.Node(), Reason: fault.Draining, Obstacle: fault.Budget, Message: p.Blocked,
			})
		}
	}
	return blocked
}
