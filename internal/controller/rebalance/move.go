package rebalance

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/role-scheduler/role-scheduler/internal/controller/metrics"
	"github.com/role-scheduler/role-scheduler/internal/controller/rebalance/rules"
	"github.com/role-scheduler/role-scheduler/internal/controller/status"
	"github.com/role-scheduler/role-scheduler/internal/controller/survey"
	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/move"
	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/internal/sim/plan"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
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
	step := firstOf(planned)
	entry := survey.Describe(step)
	if why := outcome.MayMake(entry); why != nil {
		return held(why)
	}
	ctx, cancel := context.WithTimeout(ctx, rules.ActWithin)
	defer cancel()
	if why := r.checkLeaders(ctx); why != nil {
		return held(why)
	}
	if why := r.checkMove(ctx, step); why != nil {
		return held(why)
	}
	// The move is stored first, so that no other leader repeats it.
	before := d.Status
	way := move.Way{How: step.How, Reason: step.Reason, RequestsNode: step.RequestsNode()}
	// A pod that has to leave its node does not wait for a share a second time.
	way.Unpinned = step.Reason.IsOfPlace() && outcome.HasFailed(&r.Survey.Findings[step.Workload.WorkloadID].Workload)
	delete(r.calledOff, step.Pod.UID)
	outcome.Begin(entry, step.Pod.UID, step.Workload.Source.Replicas, r.Clock.Now())
	r.apply(d, outcome)
	if err := r.Store.Write(ctx, d); err != nil {
		d.Status = before
		return false, err
	}
	err = r.mover().Start(ctx, step.Pod, way)
	if errors.As(err, new(*move.RefusedError)) {
		outcome.Refused(err.Error(), r.Clock.Now())
		r.apply(d, outcome)
		return false, nil
	}
	if err != nil {
		// The request may have got through. The move stays in flight until the cluster tells.
		return true, fmt.Errorf("moving pod %s/%s: %w", entry.Namespace, entry.Pod, err)
	}
	metrics.Moves.WithLabelValues(d.Policy.Name, entry.Reason, entry.How).Inc()
	r.tell(d, entry, corev1.EventTypeNormal, rules.Moving, fmt.Sprintf("Moving pod %s from %s to %s by %s, as it is %s", entry.Pod, entry.From, report.Target(entry.To), entry.How, entry.Reason))
	return true, nil
}

// firstOf lets a drain that needs a new node go before the moves that are no drains. A plan lists it after them.
func firstOf(planned []plan.Step) plan.Step {
	i := slices.IndexFunc(planned, func(step plan.Step) bool { return step.Reason == fault.Draining && step.RequestsNode() })
	if i < 0 || planned[0].Reason == fault.Draining {
		return planned[0]
	}
	return planned[i]
}

func (r *Rebalancer) mover() move.Mover {
	return move.Mover{
		Client: r.Client, Core: r.Core, Clock: r.Clock, By: v1alpha1.ControllerName,
		ScheduleTimeout: r.ScheduleTimeout, ProvisionTimeout: r.ProvisionTimeout, ReadyTimeout: r.ReadyTimeout,
	}
}
