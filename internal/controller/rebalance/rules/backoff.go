package rules

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// Cause is why a workload backs off, as the metric gives it.
type Cause string

const (
	causeNoBetter     Cause = "no-better"
	causePending      Cause = "pending"
	causeNotReady     Cause = "not-ready"
	causeTooManyMoves Cause = "too-many-moves"
	causeRefused      Cause = "refused"
	// causeSuperseded ends a move that has not gone wrong, and so brings no back-off.
	causeSuperseded Cause = "superseded"
)

const (
	historyLimit = 100
	// forgetAfter is how long after its last move and back-off a workload's past counts.
	forgetAfter = 24 * time.Hour
	// maxDoublings makes the default back-off end at some 21 hours.
	maxDoublings = 8
	// excusedShare shortens a back-off where no pod was disturbed, or the cluster changed under the move.
	excusedShare = 30
	// drainShare bounds the wait of a pod whose drain is waiting for it, to a minute by default.
	drainShare = 5
	// restedAfter is how long a workload has to go without a move for its moves to be counted anew.
	restedAfter = time.Hour
)

// IsFailure reports whether the workload backs off for it.
func (c Cause) IsFailure() bool { return c != "" && c != causeSuperseded }

func isDrain(reason string) bool { return reason == string(fault.Draining) }

// backoffEnd is the time from which the workload may be moved for that reason.
func (d *Decision) backoffEnd(w *Workload, reason string) time.Time {
	past, backsOff := d.backoffs[w.Group]
	if !backsOff {
		return time.Time{}
	}
	if early := past.LastMove.Add(d.options.Backoff / drainShare); isDrain(reason) && early.Before(past.BackoffUntil.Time) {
		return early
	}
	return past.BackoffUntil.Time
}

// BacksOff reports whether the workload may not be moved yet.
func BacksOff(past v1alpha1.MoveHistory, now time.Time) bool {
	return past.BackoffUntil != nil && now.Before(past.BackoffUntil.Time)
}

// HasFailed reports whether a move of the workload has gone wrong lately.
func (o *Outcome) HasFailed(w *Workload) bool {
	return slices.ContainsFunc(o.Status.History, func(past v1alpha1.MoveHistory) bool {
		return past.WorkloadReference == w.WorkloadReference && past.Failures > 0 && BacksOff(past, o.decision.now.Add(-restedAfter))
	})
}

func (o *Outcome) firstForgettable() int {
	return slices.IndexFunc(o.Status.History, func(past v1alpha1.MoveHistory) bool { return !BacksOff(past, o.decision.now) })
}

// historyOf returns the workload's entry, which it adds if need be.
func (o *Outcome) historyOf(workload v1alpha1.WorkloadReference) *v1alpha1.MoveHistory {
	history := &o.Status.History
	if i := slices.IndexFunc(*history, func(past v1alpha1.MoveHistory) bool { return past.WorkloadReference == workload }); i >= 0 {
		return &(*history)[i]
	}
	if oldest := o.firstForgettable(); oldest >= 0 && len(*history) >= historyLimit {
		*history = slices.Delete(*history, oldest, oldest+1)
	}
	*history = append(*history, v1alpha1.MoveHistory{WorkloadReference: workload, LastMove: metav1.NewTime(o.decision.now)})
	return &(*history)[len(*history)-1]
}

// countMove also drops the entries that are too old. Doing that at any other time would be a write in a quiet cluster.
func (o *Outcome) countMove(w *Workload, replicas int32, now time.Time) {
	longAgo := now.Add(-forgetAfter)
	o.Status.History = slices.DeleteFunc(o.Status.History, func(past v1alpha1.MoveHistory) bool {
		return past.LastMove.Time.Before(longAgo) && !BacksOff(past, longAgo)
	})
	past := o.historyOf(w.WorkloadReference)
	// A change of nodes is no reason to count anew: under an autoscaler there is always one.
	if past.Replicas != replicas || o.RulesSince.After(past.LastMove.Time) || now.Sub(past.LastMove.Time) > restedAfter {
		past.Moves = 0
	}
	past.Moves, past.Replicas, past.LastMove = past.Moves+1, replicas, metav1.NewTime(now)
}

// backOff stops a workload's moves for a time that doubles with each failure.
func (o *Outcome) backOff(move v1alpha1.Move, cause Cause, text string, now time.Time) {
	past, pause := o.historyOf(move.WorkloadReference), o.decision.options.Backoff
	w := o.decision.view.Workloads[move.WorkloadReference]
	disturbed := w != nil && w.Disturbed.After(past.LastMove.Time)
	if cause == causeRefused || cause == causeNoBetter && disturbed {
		pause /= excusedShare
	}
	pause <<= min(past.Failures, maxDoublings)
	past.Failures, past.LastMove = past.Failures+1, metav1.NewTime(now)
	past.BackoffUntil, past.Message = &metav1.Time{Time: now.Add(pause)}, message.FitEvent(text)
	if isDrain(move.Reason) {
		pause = min(pause, o.decision.options.Backoff/drainShare)
	}
	o.Notices = append(o.Notices, Notice{move, cause, fmt.Sprintf("Not moving the workload for %s: %s", pause, text)})
}
