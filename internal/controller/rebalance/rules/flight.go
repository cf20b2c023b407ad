package rules

import (
	"fmt"
	"slices"
	"time"

	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

const (
	// ActWithin bounds the time from the first check of a move to its request. A leader that stalls for longer makes none.
	ActWithin = 10 * time.Second
	// GiveUpAfter is when a move that was written down, and shows no effect, can no longer be on its way.
	GiveUpAfter = 2 * ActWithin
)

// Flight is what a move has done so far, whichever way it is made.
type Flight struct {
	// NoEffect is set for a move that has not begun, or was undone. Confirmed is set if the API server agrees.
	NoEffect, Confirmed bool
	Replacements        []Replacement
	// AllCreated is set once no more replacements are to come.
	AllCreated bool
	// Mends is set if the replacements' nodes mend the fault.
	Mends bool
	// Available is the word of the workload's controller, as only that knows of minReadySeconds.
	Available bool
	// Progressed, if set, starts the time for getting ready anew.
	Progressed time.Time
}

// Replacement is a pod that is newer than the move.
type Replacement struct {
	Name, Node, WhyPending string
	Created                time.Time
	Ready                  bool
}

func isUnready(p Replacement) bool { return !p.Ready }

// HasLanded reports whether every replacement has a node.
func (f Flight) HasLanded() bool {
	return f.AllCreated && !slices.ContainsFunc(f.Replacements, func(p Replacement) bool { return p.Node == "" })
}

// IsReady reports whether every replacement is ready.
func (f Flight) IsReady() bool {
	return f.HasLanded() && !slices.ContainsFunc(f.Replacements, isUnready)
}

// followMoves brings the moves in flight up to date, and drops those that have ended.
func (o *Outcome) followMoves() {
	var left []v1alpha1.MoveInFlight
	for _, move := range o.Status.InFlight {
		if f, exists := o.decision.view.Flights[move.PodUID]; exists && !o.follow(&move, f) {
			left = append(left, move)
		}
	}
	o.Status.InFlight = left
}

func (o *Outcome) follow(move *v1alpha1.MoveInFlight, f Flight) (ended bool) {
	now := o.decision.now
	if f.NoEffect {
		if !f.Confirmed || now.Sub(move.Started.Time) < GiveUpAfter {
			return false
		}
		o.backOff(move.Move, causeRefused, fmt.Sprintf("the request to %s pod %s had no effect, or was undone", move.How, move.Pod), now)
		return true
	}
	if !move.Landed && f.HasLanded() {
		move.Landed = true
		if cause, text := o.judgeLanding(move, f); cause != "" {
			o.backOff(move.Move, cause, text, now)
		}
	}
	if f.IsReady() && f.Available {
		o.Notices = append(o.Notices, Notice{Move: move.Move, Text: movedText(move, f.Replacements)})
		return true
	}
	if cause, text := o.decision.overdue(move, f); cause != "" && move.Stuck == "" {
		move.Stuck = message.FitEvent(text)
		o.backOff(move.Move, cause, move.Stuck, now)
	}
	return false
}

func (o *Outcome) judgeLanding(move *v1alpha1.MoveInFlight, f Flight) (Cause, string) {
	// With no replacement, the workload has shrunk.
	if len(f.Replacements) > 0 && !f.Mends {
		return causeNoBetter, fmt.Sprintf("the replacement of pod %s landed on %s and not on %s, and is still %s", move.Pod, f.Replacements[0].Node, move.To, move.Reason)
	}
	// A plan moves no pod twice, and room that comes free later may give it a second reason.
	if past := o.historyOf(move.WorkloadReference); past.Moves > 2*past.Replicas {
		return causeTooManyMoves, fmt.Sprintf("it has been moved %d times with no change to its size, its nodes or the policies", past.Moves)
	}
	return "", ""
}

func movedText(move *v1alpha1.MoveInFlight, replacements []Replacement) string {
	if len(replacements) == 0 {
		return fmt.Sprintf("Pod %s has left %s, and the workload needs no replacement", move.Pod, move.From)
	}
	p := replacements[max(0, slices.IndexFunc(replacements, func(p Replacement) bool { return p.Node == move.To }))]
	return fmt.Sprintf("Pod %s has left %s, where it was %s; %s is ready on %s", move.Pod, move.From, move.Reason, p.Name, p.Node)
}

func (d *Decision) overdue(move *v1alpha1.MoveInFlight, f Flight) (Cause, string) {
	toSchedule, toGetReady := d.options.ScheduleTimeout, d.options.ReadyTimeout
	for _, p := range f.Replacements {
		if p.Node == "" && d.now.Sub(later(p.Created, move.Started.Time)) > toSchedule {
			return causePending, fmt.Sprintf("pod %s has had no node for %s: %s", p.Name, toSchedule, p.WhyPending)
		}
	}
	switch unready := slices.IndexFunc(f.Replacements, isUnready); {
	case d.now.Sub(later(f.Progressed, move.Started.Time)) <= toGetReady:
		return "", ""
	case unready >= 0:
		return causeNotReady, fmt.Sprintf("pod %s has not got ready in %s", f.Replacements[unready].Name, toGetReady)
	case move.Landed:
		return causeNotReady, fmt.Sprintf("the workload has not had all its replicas available in %s", toGetReady)
	}
	return causeNotReady, fmt.Sprintf("no replacement for pod %s was created in %s; see the Events of the workload and its ReplicaSet", move.Pod, toGetReady)
}
