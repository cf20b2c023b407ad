package rebalance

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/controller/metrics"
	"github.com/role-scheduler/role-scheduler/internal/controller/status"
	"github.com/role-scheduler/role-scheduler/internal/controller/survey"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// cause is why a workload backs off, as the metric gives it.
type cause string

const (
	causeNoBetter     cause = "no-better"
	causePending      cause = "pending"
	causeNotReady     cause = "not-ready"
	causeTooManyMoves cause = "too-many-moves"
	causeRefused      cause = "refused"
)

const (
	historyLimit = 100
	// memory is how long after its last move and back-off a workload's past counts.
	memory = 24 * time.Hour
	// maxDoublings makes the default back-off end at some 21 hours.
	maxDoublings = 8
	// excusedShare shortens a back-off where no pod was disturbed, or the cluster changed under the move.
	excusedShare = 30
)

func isForgettable(past v1alpha1.MoveHistory) bool { return !status.BacksOff(past) }

func lastActive(past v1alpha1.MoveHistory) time.Time {
	if past.BackoffUntil == nil {
		return past.LastMove.Time
	}
	return later(past.LastMove.Time, past.BackoffUntil.Time)
}

// historyOf returns the workload's entry, which it adds if need be.
func historyOf(d *status.Draft, workload v1alpha1.WorkloadReference) *v1alpha1.MoveHistory {
	history := &d.Status.History
	if i := slices.IndexFunc(*history, func(past v1alpha1.MoveHistory) bool { return past.WorkloadReference == workload }); i >= 0 {
		return &(*history)[i]
	}
	if oldest := slices.IndexFunc(*history, isForgettable); oldest >= 0 && len(*history) >= historyLimit {
		*history = slices.Delete(*history, oldest, oldest+1)
	}
	*history = append(*history, v1alpha1.MoveHistory{WorkloadReference: workload, LastMove: metav1.Now()})
	return &(*history)[len(*history)-1]
}

// countMove also drops the entries that are too old. Doing that at any other time would be a write in a quiet cluster.
func countMove(d *status.Draft, workload v1alpha1.WorkloadReference, replicas int32, disturbed time.Time) {
	d.Status.History = slices.DeleteFunc(d.Status.History, func(past v1alpha1.MoveHistory) bool { return time.Since(lastActive(past)) > memory })
	past := historyOf(d, workload)
	if past.Replicas != replicas || disturbed.After(past.LastMove.Time) {
		past.Moves = 0
	}
	past.Moves, past.Replicas, past.LastMove = past.Moves+1, replicas, metav1.Now()
}

// movesTooOften returns the count of moves if it is more than mending can take, and else 0. A plan moves
// no pod twice, and room that comes free later may give it a second reason.
func movesTooOften(d *status.Draft, workload v1alpha1.WorkloadReference) int32 {
	if past := historyOf(d, workload); past.Moves > 2*past.Replicas {
		return past.Moves
	}
	return 0
}

// backOff stops a workload's moves for a time that doubles with each failure.
func (r *Rebalancer) backOff(d *status.Draft, move v1alpha1.Move, why cause, message string) {
	past, pause := historyOf(d, move.WorkloadReference), r.Backoff
	finding := r.Survey.Findings[survey.IDOf(move.WorkloadReference)]
	if why == causeRefused || why == causeNoBetter && finding != nil && finding.Disturbed.After(past.LastMove.Time) {
		pause /= excusedShare
	}
	pause <<= min(past.Failures, maxDoublings)
	past.Failures++
	past.BackoffUntil, past.Message = &metav1.Time{Time: time.Now().Add(pause)}, status.Shorten(message)
	d.AfterWrite(func() {
		metrics.Backoffs.WithLabelValues(d.Policy.Name, string(why)).Inc()
		r.tell(d, move, corev1.EventTypeWarning, "BackingOff", fmt.Sprintf("Not moving the workload for %s: %s", pause, message))
	})
}

// backoffsOf looks at every policy, as a workload may have passed from one to another.
func (r *Rebalancer) backoffsOf(drafts []*status.Draft) map[survey.Group]v1alpha1.MoveHistory {
	backoffs := map[survey.Group]v1alpha1.MoveHistory{}
	for _, d := range drafts {
		for _, past := range d.Status.History {
			if status.BacksOff(past) {
				backoffs[r.groupOf(past.WorkloadReference)] = past
			}
		}
	}
	return backoffs
}
