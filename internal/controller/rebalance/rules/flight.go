package rules

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/report"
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
	// Released is set while the old pod of a surge serves outside its ReplicaSet. Such a move is never stuck:
	// it has deadlines of its own, and is then called off.
	Released bool
	// CalledOff is set once the old pod is back in its ReplicaSet, and Why then says what happened.
	CalledOff Cause
	Why       string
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
		// Also one that ends takes another look, for the condition Satisfied.
		o.decision.lookAt(o.decision.now.Add(poll))
		if f, exists := o.decision.view.Flights[move.PodUID]; exists && !o.follow(&move, f) {
			left = append(left, move)
		}
	}
	o.Status.InFlight = left
}

func (o *Outcome) follow(move *v1alpha1.MoveInFlight, f Flight) (ended bool) {
	now := o.decision.now
	switch {
	case f.CalledOff == causeSuperseded:
		o.Notices = append(o.Notices, Notice{move.Move, f.CalledOff, calledOffText(move, f)})
		return true
	case f.CalledOff != "":
		o.backOff(move.Move, f.CalledOff, calledOffText(move, f), now)
		return true
	case f.NoEffect:
		if !f.Confirmed || now.Sub(move.Started.Time) < GiveUpAfter {
			return false
		}
		o.backOff(move.Move, causeRefused, fmt.Sprintf("the request to move pod %s had no effect, or was undone", move.Pod), now)
		return true
	}
	if !move.Landed && f.HasLanded() {
		move.Landed = true
		if cause, text := o.judgeLanding(move, f); cause != "" {
			o.backOff(move.Move, cause, text, now)
		}
	}
	if f.Released {
		return false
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
	if len(f.Replacements) > 0 && !f.Mends && !f.Released {
		return causeNoBetter, fmt.Sprintf("the replacement of pod %s landed on %s and not on %s, and is still %s", move.Pod, f.Replacements[0].Node, report.Target(move.To), move.Reason)
	}
	// A plan moves no pod twice, and room that comes free later may give it a second reason.
	if past := o.historyOf(move.WorkloadReference); past.Moves > 2*past.Replicas && !isDrain(move.Reason) {
		return causeTooManyMoves, fmt.Sprintf("it has been moved %d times with no change to its size or to the policy", past.Moves)
	}
	return "", ""
}

func calledOffText(move *v1alpha1.MoveInFlight, f Flight) string {
	return fmt.Sprintf("the move of pod %s was called off, as %s", move.Pod, f.Why)
}

// WhyCallOff says why a surge that the controller has begun is no longer wanted, or is empty.
func WhyCallOff(options Options, policies []Policy, pod types.UID) string {
	for _, p := range policies {
		i := slices.IndexFunc(p.Status.InFlight, func(move v1alpha1.MoveInFlight) bool { return move.PodUID == pod })
		if i < 0 {
			continue
		}
		if p.mayMove(options) != nil || !slices.Contains(fault.FromPolicy(p.Object.Spec.Rebalance.Faults()), fault.Kind(p.Status.InFlight[i].Reason)) {
			return "the policy no longer asks for it"
		}
		if move := p.Status.InFlight[i]; move.To == "" && !move.Landed && !p.Object.Spec.Rebalance.RequestNodes {
			return "the policy no longer asks for nodes"
		}
		return ""
	}
	return "its policy is gone"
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
	if move.To == "" {
		toSchedule, toGetReady = d.options.ProvisionTimeout, d.options.ProvisionTimeout+toGetReady
	}
	for _, p := range f.Replacements {
		if p.Node == "" && d.now.Sub(later(p.Created, move.Started.Time)) > toSchedule {
			return causePending, fmt.Sprintf("pod %s has had no node for %s: %s", p.Name, toSchedule, p.WhyPending)
		}
	}
	switch unready := slices.IndexFunc(f.Replacements, isUnready); {
	case d.now.Sub(move.Started.Time) <= toGetReady:
		return "", ""
	case unready >= 0:
		return causeNotReady, fmt.Sprintf("pod %s has not got ready in %s", f.Replacements[unready].Name, toGetReady)
	case move.Landed:
		return causeNotReady, fmt.Sprintf("the workload has not had all its replicas available in %s", toGetReady)
	}
	return causeNotReady, fmt.Sprintf("no replacement for pod %s was created in %s; see the Events of the workload and its ReplicaSet", move.Pod, toGetReady)
}
