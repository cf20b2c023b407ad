// Package controller keeps policies true in a live cluster. One loop does it all, so that its duties
// see the same state and cannot work against each other.
package controller

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/role-scheduler/role-scheduler/internal/controller/mirror"
	"github.com/role-scheduler/role-scheduler/internal/controller/rebalance"
	"github.com/role-scheduler/role-scheduler/internal/controller/rebalance/rules"
	"github.com/role-scheduler/role-scheduler/internal/controller/scaledown"
	"github.com/role-scheduler/role-scheduler/internal/controller/status"
	"github.com/role-scheduler/role-scheduler/internal/controller/survey"
	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// Options says which duties the controller has, besides status.
type Options struct {
	Rebalance      rebalance.Options
	OrderScaleDown bool
	// Profiles should be the scheduler's, so that a simulated pod lands where a real one would.
	Profiles engine.Profiles
}

const (
	// minRest lets a burst of changes arrive before a pass starts.
	minRest = 100 * time.Millisecond
	// tick is the time between passes while work is put off.
	tick = 500 * time.Millisecond
	// schedulerCheck is the time between two looks at the scheduler's lease, while pods wait for it.
	schedulerCheck = 3 * time.Second
	// errorRest follows a pass that failed.
	errorRest = 3 * time.Second
	// requestTimeout keeps a request that is never answered from stopping the loop.
	requestTimeout = 30 * time.Second
)

type loop struct {
	clock  clock.PassiveClock
	mirror *mirror.Mirror
	survey *survey.Survey
	store  *status.Store
	gauges status.Gauges
	// rebalance returns the time of its next look, or zero.
	rebalance func(context.Context, []*status.Draft) (time.Time, error)
	// checkScheduler's last answer is schedulerDown, which holds until nextSchedulerCheck.
	checkScheduler     func(context.Context) *rules.Wait
	schedulerDown      *rules.Wait
	nextSchedulerCheck time.Time
	// orderer is nil without that duty.
	orderer   *scaledown.Orderer
	restUntil time.Time
}

// Setup adds the loop to a manager. Only the leader watches the cluster.
func Setup(mgr manager.Manager, opts Options) error {
	httpClient := *mgr.GetHTTPClient()
	httpClient.Timeout = requestTimeout
	live, err := client.New(mgr.GetConfig(), client.Options{
		Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(), HTTPClient: &httpClient, FieldOwner: v1alpha1.ControllerName,
	})
	if err != nil {
		return err
	}
	core, err := corev1client.NewForConfigAndClient(mgr.GetConfig(), &httpClient)
	if err != nil {
		return err
	}
	wall := clock.RealClock{}
	l := &loop{clock: wall, mirror: mirror.New(live, wall), store: &status.Store{Client: live, Clock: wall}}
	l.survey = survey.New(l.mirror, opts.Profiles, wall)
	rebalancer := &rebalance.Rebalancer{
		Options: opts.Rebalance, Client: live, Core: core, Clock: wall, Events: mgr.GetEventRecorder(v1alpha1.ControllerName), Mirror: l.mirror, Survey: l.survey, Store: l.store,
	}
	l.rebalance, l.checkScheduler = rebalancer.Step, rebalancer.CheckScheduler
	if opts.OrderScaleDown {
		l.orderer = scaledown.New(live, l.survey, wall)
	}
	return builder.ControllerManagedBy(mgr).Named("rolepolicies").WatchesRawSource(source.Func(
		func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
			wake := func() { queue.AddAfter(reconcile.Request{}, minRest) }
			wake()
			err := l.mirror.Start(ctx, mgr, wake)
			if meta.IsNoMatchError(err) {
				return fmt.Errorf("%w; install the RolePolicy CRD with: kubectl apply -f manifests/chart/crds", err)
			}
			return err
		})).Complete(l)
}

// Reconcile makes one pass over what has changed. There is only one request, for the whole cluster.
// It returns no error: the queue's own back-off grows to many minutes, for which a move in flight would go unwatched.
func (l *loop) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	start := l.clock.Now()
	if !l.mirror.Synced() || start.Before(l.restUntil) {
		return reconcile.Result{RequeueAfter: max(minRest, l.restUntil.Sub(start))}, nil
	}
	next, err := l.pass(ctx)
	// Resting for as long as the pass took keeps the loop to half a core.
	end := l.clock.Now()
	rest := max(minRest, end.Sub(start))
	if isFailure(err) {
		l.survey.Close()
		rest, next = max(rest, errorRest), end
		if ctx.Err() == nil {
			klog.FromContext(ctx).Error(err, "A pass failed, and will be tried again")
		}
	}
	l.restUntil = end.Add(rest)
	if next.IsZero() {
		return reconcile.Result{}, nil
	}
	return reconcile.Result{RequeueAfter: max(rest, next.Sub(end))}, nil
}

// isFailure is false if every error is a conflict, for which the watch is about to bring the newer policy.
func isFailure(err error) bool {
	type joined interface {
		error
		Unwrap() []error
	}
	if all, ok := errors.AsType[joined](err); ok {
		return slices.ContainsFunc(all.Unwrap(), isFailure)
	}
	return err != nil && !apierrors.IsConflict(err)
}

// pass returns when another is needed even if nothing changes, or zero.
func (l *loop) pass(ctx context.Context) (next time.Time, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	affected, err := l.survey.Update(ctx, l.mirror.Advance())
	if err != nil {
		return next, err
	}
	drafts, err := l.store.Open(l.mirror.Policies(), l.survey.Policies)
	if err != nil {
		return next, err
	}
	podsWait := l.survey.WaitsForScheduler()
	if podsWait && !l.clock.Now().Before(l.nextSchedulerCheck) {
		l.schedulerDown, l.nextSchedulerCheck = l.checkScheduler(ctx), l.clock.Now().Add(schedulerCheck)
	}
	status.Fill(drafts, l.survey, l.schedulerDown, l.clock.Now())
	next, moveErr := l.rebalance(ctx, drafts)
	l.gauges.Show(drafts, l.clock.Now())
	putOff, writeErr := l.store.WriteChanged(ctx, drafts)
	err = errors.Join(moveErr, writeErr)
	if l.orderer != nil && l.survey.Cluster != nil {
		more, orderErr := l.orderer.Step(ctx, affected)
		putOff, err = putOff || more, errors.Join(err, orderErr)
	}
	if podsWait && (next.IsZero() || next.After(l.nextSchedulerCheck)) {
		next = l.nextSchedulerCheck
	}
	if putOff || l.survey.RecheckPending() || err != nil {
		next = l.clock.Now().Add(tick)
	}
	return next, err
}
