// Package rules decides what the rebalancer does next. It reads no clock and asks no server.
package rules

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

const (
	// plannedTogether bounds the workloads that one attempt plans for.
	plannedTogether = 20
	// poll is the time between two looks at a move.
	poll = 500 * time.Millisecond
)

// Options are the controller's flags that the rules follow.
type Options struct {
	// Enabled lets pods be moved. Without it, each policy that asks for moves is told so.
	Enabled bool
	// ScheduleTimeout and ReadyTimeout are how long a replacement may take to get a node, and to get ready.
	ScheduleTimeout, ReadyTimeout time.Duration
	// ProvisionTimeout takes the place of ScheduleTimeout for a move that asks for a node.
	ProvisionTimeout time.Duration
	// Backoff is the pause after a workload's first move that goes wrong.
	Backoff time.Duration
}

// Memory goes from one decision to the next. A new leader starts with none, and so only waits longer.
type Memory struct {
	faultsSince map[faultKey]time.Time
	attempts    map[string]attempt
	edits       map[string]edit
}

// Decision is what to do now.
type Decision struct {
	// Outcomes is in the order of the view's policies.
	Outcomes []*Outcome
	Memory   Memory
	// NextLook is when time alone may bring more to do. It is zero if it cannot.
	NextLook time.Time

	options  Options
	view     View
	now      time.Time
	backoffs map[Group]v1alpha1.MoveHistory
}

// Outcome is a policy with its new status, and what to do for it.
type Outcome struct {
	Policy
	// Notices are to be given once the status is stored.
	Notices []Notice
	// Forecast, if set, says what an edit of the policy is about to move. It is to be told at once.
	Forecast string
	// Try holds the workloads to plan for again, most urgent first. The caller answers with Held or
	// Begin. Once it has begun a move, it decides again before it tries another policy.
	Try []*Workload

	decision *Decision
}

// Notice says how a move has gone. Cause is empty if it went well.
type Notice struct {
	Move  v1alpha1.Move
	Cause Cause
	Text  string
}

// Decide follows the moves in flight, and picks the workloads that may move next. It changes none of its arguments.
func Decide(options Options, view View, memory Memory, now time.Time) *Decision {
	d := &Decision{
		Memory:  Memory{attempts: map[string]attempt{}, edits: map[string]edit{}},
		options: options, view: view, now: now, backoffs: map[Group]v1alpha1.MoveHistory{},
	}
	if view.HasReleasedPods {
		d.lookAt(now.Add(poll))
	}
	moving := sets.New[Group]()
	for _, p := range view.Policies {
		p.Status = *p.Status.DeepCopy()
		o := &Outcome{Policy: p, decision: d}
		d.Outcomes = append(d.Outcomes, o)
		o.followMoves()
		for _, move := range o.Status.InFlight {
			moving.Insert(view.groupOf(move.WorkloadReference))
		}
		// A back-off holds under every policy, as a workload may have passed from one to another.
		for _, past := range o.Status.History {
			if BacksOff(past, now) {
				d.backoffs[view.groupOf(past.WorkloadReference)] = past
				d.lookAt(past.BackoffUntil.Time)
			}
		}
	}
	d.noteFaults(memory.faultsSince, moving)
	for _, o := range d.Outcomes {
		why := o.mayMove(options)
		var due []*Workload
		if why == nil {
			o.forecast(memory.edits[o.Object.Name])
			due, why = o.dueWorkloads(moving)
		}
		if why == nil {
			due, why = o.withinLimits(due)
		}
		if why == nil {
			why = o.try(due, memory.attempts[o.Object.Name])
		}
		o.setCondition(why)
	}
	return d
}

func (d *Decision) lookAt(t time.Time) {
	if d.NextLook.IsZero() || t.Before(d.NextLook) {
		d.NextLook = t
	}
}

func (p Policy) mayMove(options Options) *Wait {
	rebalance := p.Object.Spec.Rebalance
	switch {
	case p.Invalid:
		return WaitFor(InvalidPolicy, "The policy is invalid.")
	case rebalance == nil || p.Object.DeletionTimestamp != nil:
		return WaitFor(NotAsked, "The policy has no rebalance, or is being deleted.")
	case rebalance.DryRun:
		return WaitFor(DryRun, "The status shows the plan. Remove dryRun to carry it out.")
	case !options.Enabled:
		return WaitFor(Disabled, "The controller runs with --rebalance=false.")
	}
	return nil
}

// dueWorkloads returns those of the policy that may move now, most urgent first and those that have failed last, or else why none may.
func (o *Outcome) dueWorkloads(moving sets.Set[Group]) (due []*Workload, why *Wait) {
	var planned []*Workload
	for _, w := range o.decision.view.Workloads {
		if w.Policy == o.Object.Name && len(w.Moves) > 0 && !moving.Has(w.Group) {
			planned = append(planned, w)
		}
	}
	slices.SortFunc(planned, ByUrgency())
	for _, w := range planned {
		if end := o.decision.backoffEnd(w, w.Moves[0].Reason); o.decision.now.Before(end) {
			why = cmp.Or(why, WaitFor(BackingOff, "%s is not moved before %s: %s.", nameOf(w.WorkloadReference), timeText(end), o.decision.backoffs[w.Group].Message))
			o.decision.lookAt(end)
		} else if from := o.firstDue(w); o.decision.now.Before(from) {
			why = cmp.Or(why, WaitFor(Settling, "The fault of %s, and the node that would mend it, will have lasted long enough at %s.", nameOf(w.WorkloadReference), timeText(from)))
			o.decision.lookAt(from)
		} else if taken := o.decision.whyTaken(w.Moves[0].To); taken != nil {
			why = cmp.Or(why, taken)
		} else {
			due = append(due, w)
		}
	}
	switch {
	case len(due) > 0:
		// One that fails again and again must not keep the others from their turn.
		return slices.Concat(slices.DeleteFunc(slices.Clone(due), o.HasFailed), slices.DeleteFunc(due, func(w *Workload) bool { return !o.HasFailed(w) })), nil
	case why != nil:
		return nil, why
	case o.Status.TotalBlocked > 0:
		return nil, WaitFor(Blocked, "%s cannot be moved; status.blocked says why.", message.Plural(int(o.Status.TotalBlocked), "pod"))
	case o.InvalidNeighbour != "":
		return nil, WaitFor(InvalidPolicy, "RolePolicy %s is invalid, so no pod of its namespaces is moved.", o.InvalidNeighbour)
	}
	return nil, WaitFor(NothingToMove, "The plan is empty.")
}

func timeText(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// withinLimits returns those of the due workloads that may move now.
func (o *Outcome) withinLimits(due []*Workload) ([]*Workload, *Wait) {
	if limit := o.Object.Spec.Rebalance.InFlightLimit(); len(o.Status.InFlight) >= limit {
		// A drain cannot wait as long as an autoscaler may take, and a replacement that waits for a node disturbs nothing.
		holdingUp := slices.DeleteFunc(slices.Clone(o.Status.InFlight), func(move v1alpha1.MoveInFlight) bool {
			return move.To == "" && !move.Landed && !isDrain(move.Reason)
		})
		due = slices.DeleteFunc(due, func(w *Workload) bool { return !isDrain(w.Moves[0].Reason) })
		if len(holdingUp) >= limit || len(due) == 0 {
			return nil, WaitFor(InFlight, "maxInFlight is reached.")
		}
	}
	if len(o.Status.History) >= historyLimit && o.firstForgettable() < 0 {
		return nil, WaitFor(BackingOff, "So many moves have gone wrong that no other is tried; status.history says why.")
	}
	return due, nil
}

// whyTaken holds the moves to a node that a replacement is on its way to, as both could count on the same room.
func (d *Decision) whyTaken(node string) *Wait {
	for _, o := range d.Outcomes {
		for _, move := range o.Status.InFlight {
			if node != "" && move.To == node && !move.Landed && move.Stuck == "" {
				return WaitFor(InFlight, "The replacement of %s/%s is still on its way to %s.", move.Namespace, move.Pod, node)
			}
		}
	}
	return nil
}

// MayMake returns nil if a move that was planned anew, and so may have another target, can be made now.
func (o *Outcome) MayMake(move v1alpha1.Move) *Wait {
	if from := o.targetDueAt(move); o.decision.now.Before(from) {
		return WaitFor(Waiting, "Node %s will have lasted long enough at %s.", move.To, timeText(from))
	}
	return o.decision.whyTaken(move.To)
}
