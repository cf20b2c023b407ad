package rules

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

const (
	shortestRetry = time.Second
	longestRetry  = time.Minute
	// passOverAfter is how long the most urgent workload may hold up the others.
	passOverAfter = 5 * time.Second
)

// holdEveryWorkload lists the reasons for which trying another workload is of no use.
var holdEveryWorkload = []string{SchedulerDown, NotLeader, Settling}

// attempt is a policy's last try that made no move.
type attempt struct {
	Wait
	// first is when this reason was first met, and at when it was last.
	first, at time.Time
	// offset is where among the due workloads the next attempt starts, so that none can block the rest.
	offset int
}

// try spaces attempts further apart the longer they have failed, as each reads from the API server.
func (o *Outcome) try(due []*Workload, last attempt) *Wait {
	d := o.decision
	last.offset %= len(due)
	d.Memory.attempts[o.Object.Name] = last
	if retry := last.at.Add(min(max(last.at.Sub(last.first)/10, shortestRetry), longestRetry)); d.now.Before(retry) {
		d.lookAt(retry)
		return &last.Wait
	}
	o.Try = due[last.offset:min(last.offset+plannedTogether, len(due))]
	// The planner takes them in its own order.
	if i := slices.IndexFunc(o.Try, o.HasFailed); i > 0 {
		o.Try = o.Try[:i]
	}
	d.lookAt(d.now.Add(poll))
	return nil
}

// Held takes in why no move of Try could be made.
func (o *Outcome) Held(why *Wait, now time.Time) {
	attempts := o.decision.Memory.attempts
	last := attempts[o.Object.Name].failedAgain(why, now)
	attempts[o.Object.Name] = last
	o.setCondition(&last.Wait)
}

// failedAgain keeps the reason of the most urgent workload only, or the status would change with each attempt.
func (a attempt) failedAgain(why *Wait, now time.Time) attempt {
	holdsAll := slices.Contains(holdEveryWorkload, why.Reason)
	if a.offset == 0 || holdsAll {
		if a.Reason != why.Reason {
			a.first = now
		}
		a.Wait = *why
	}
	a.at, a.offset = now, a.offset+1
	if holdsAll || now.Sub(a.first) < passOverAfter {
		a.offset = 0
	}
	return a
}

// Begin writes down a move of a workload of so many replicas. The status must be stored before the move is made.
func (o *Outcome) Begin(move v1alpha1.Move, pod types.UID, replicas int32, now time.Time) {
	w := o.decision.view.Workloads[move.WorkloadReference]
	o.Status.InFlight = append(o.Status.InFlight, v1alpha1.MoveInFlight{
		Move: move, PodUID: pod, Started: metav1.NewTime(now), NewestReplica: metav1.NewTime(w.NewestReplica),
	})
	o.countMove(w, replicas, now)
	delete(o.decision.Memory.attempts, o.Object.Name)
	o.setCondition(nil)
}

// Refused takes back the move that Begin wrote down, which has certainly not been made.
func (o *Outcome) Refused(answer string, now time.Time) {
	last := len(o.Status.InFlight) - 1
	move := o.Status.InFlight[last].Move
	o.Status.InFlight = o.Status.InFlight[:last]
	o.backOff(move, causeRefused, answer, now)
	o.setCondition(WaitFor(BackingOff, "%s was not moved: %s.", nameOf(move.WorkloadReference), answer))
}
