package rebalance

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/controller/metrics"
	"github.com/role-scheduler/role-scheduler/internal/controller/rebalance/rules"
	"github.com/role-scheduler/role-scheduler/internal/controller/status"
	"github.com/role-scheduler/role-scheduler/internal/controller/survey"
	"github.com/role-scheduler/role-scheduler/internal/sim/plan"
)

// start plans anew for the workloads to try, and makes the first move if every check passes.
func (r *Rebalancer) start(ctx context.Context, d *status.Draft, outcome *rules.Outcome) (started bool, err error) {
	if len(outcome.Try) == 0 {
		return false, nil
	}
	held := func(why *rules.Wait) (bool, error) {
		outcome.Held(why, r.Clock.Now())
		r.apply(d, outcome)
		return false, nil
	}
	planned, err := r.Survey.Plan(ctx, outcome.Try, outcome.IsDue)
	if err != nil {
		return false, err
	}
	if len(planned) == 0 {
		return held(rules.WaitFor(rules.Waiting, "The move of %s depends on another that is not due yet.", survey.IDOf(outcome.Try[0].WorkloadReference).Key()))
	}
	move, request := planned[0], r.evict
	var nodes []string
	if move.How == plan.Restart {
		move, nodes = firstRestart(planned)
		request = r.restart
	}

	ctx, cancel := context.WithTimeout(ctx, rules.ActWithin)
	defer cancel()
	if why := r.checkLeaders(ctx); why != nil {
		return held(why)
	}
	if why := r.checkMove(ctx, move, nodes...); why != nil {
		return held(why)
	}
	// The move is stored first, so that no other leader repeats it.
	entry, before := survey.Describe(move), d.Status
	outcome.Begin(entry, move.Pod.UID, move.Workload.Source.Replicas, r.Clock.Now())
	r.apply(d, outcome)
	if err := r.Store.Write(ctx, d); err != nil {
		d.Status = before
		return false, err
	}
	err = request(ctx, move)
	if isRefusal(err) {
		outcome.Refused(err.Error(), r.Clock.Now())
		r.apply(d, outcome)
		return false, nil
	}
	if err != nil {
		// The request may have got through. The move stays in flight until the cluster tells.
		return true, fmt.Errorf("moving pod %s/%s: %w", entry.Namespace, entry.Pod, err)
	}
	metrics.Moves.WithLabelValues(d.Policy.Name, entry.Reason, entry.How).Inc()
	r.tell(d, entry, corev1.EventTypeNormal, rules.Moving, fmt.Sprintf("Moving pod %s from %s to %s by %s, as it is %s", entry.Pod, entry.From, entry.To, entry.How, entry.Reason))
	return true, nil
}

// isRefusal reports whether the API server has certainly not done what it was asked.
func isRefusal(err error) bool {
	answer, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && answer.Status().Code >= http.StatusBadRequest && answer.Status().Code < http.StatusInternalServerError
}

func (r *Rebalancer) evict(ctx context.Context, move plan.Step) error {
	name := metav1.ObjectMeta{Namespace: move.Pod.Namespace, Name: move.Pod.Name}
	return r.Client.SubResource("eviction").Create(ctx, &corev1.Pod{ObjectMeta: name}, &policyv1.Eviction{
		ObjectMeta: name, DeleteOptions: &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(move.Pod.UID))},
	})
}
