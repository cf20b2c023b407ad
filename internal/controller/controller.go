// Package controller keeps policies true in a live cluster. One loop does it all, so that its duties
// see the same state and cannot work against each other.
package controller

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/role-scheduler/role-scheduler/internal/controller/metrics"
	"github.com/role-scheduler/role-scheduler/internal/controller/mirror"
	"github.com/role-scheduler/role-scheduler/internal/controller/rebalance"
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
	// tick is the time between passes while something waits for the clock.
	tick = 500 * time.Millisecond
	// errorRest follows a pass that failed.
	errorRest = 3 * time.Second
	// requestTimeout keeps a request that is never answered from stopping the loop.
	requestTimeout = 30 * time.Second
)

type loop struct {
	mirror     *mirror.Mirror
	survey     *survey.Survey
	store      *status.Store
	gauges     status.Gauges
	rebalancer *rebalance.Rebalancer
	// orderer is nil without that duty.
	orderer *scaledown.Orderer
	// lastPass is how long the last pass took. The loop rests as long, and so takes at most half a core.
	lastPass    atomic.Int64
	crdOutdated bool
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
	l := &loop{mirror: mirror.New(live), store: &status.Store{Client: live}}
	l.survey = survey.New(l.mirror, opts.Profiles)
	l.rebalancer = &rebalance.Rebalancer{
		Options: opts.Rebalance, Client: live, Events: mgr.GetEventRecorder(v1alpha1.ControllerName), Mirror: l.mirror, Survey: l.survey, Store: l.store,
	}
	if opts.OrderScaleDown {
		l.orderer = scaledown.New(live, l.survey)
	}
	return builder.ControllerManagedBy(mgr).Named("rolepolicies").WatchesRawSource(source.Func(
		func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
			wake := func() { queue.AddAfter(reconcile.Request{}, l.rest()) }
			wake()
			err := l.mirror.Start(ctx, mgr, wake)
			if meta.IsNoMatchError(err) {
				return fmt.Errorf("%w; install the RolePolicy CRD with: kubectl apply -f manifests/chart/crds", err)
			}
			return err
		})).Complete(l)
}

func (l *loop) rest() time.Duration { return max(minRest, time.Duration(l.lastPass.Load())) }

// Reconcile makes one pass over what has changed. There is only one request, for the whole cluster.
func (l *loop) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	if !l.mirror.Synced() {
		return reconcile.Result{RequeueAfter: minRest}, nil
	}
	start := time.Now()
	again, err := l.pass(ctx)
	l.lastPass.Store(int64(time.Since(start)))
	switch {
	case apierrors.IsConflict(err):
		// The watch is about to bring the newer policy.
		return reconcile.Result{RequeueAfter: tick}, nil
	case err != nil:
		// The queue's own back-off grows to many minutes, for which a move in flight would go unwatched.
		if !errors.Is(err, status.ErrOutdatedCRD) && ctx.Err() == nil {
			klog.FromContext(ctx).Error(err, "A pass failed, and will be tried again")
		}
		return reconcile.Result{RequeueAfter: max(errorRest, l.rest())}, nil
	case again:
		return reconcile.Result{RequeueAfter: max(tick, l.rest())}, nil
	}
	return reconcile.Result{}, nil
}

// pass reports whether another is needed even if nothing changes.
func (l *loop) pass(ctx context.Context) (again bool, err error) {
	affected, err := l.survey.Update(ctx, l.mirror.Advance())
	if err != nil {
		return false, err
	}
	drafts, err := l.store.Open(l.mirror.Policies(), l.survey.Policies)
	if err != nil {
		return false, err
	}
	status.Fill(drafts, l.survey)
	again, moveErr := l.rebalancer.Step(ctx, drafts)
	l.gauges.Show(drafts)
	postponed, writeErr := l.write(ctx, drafts)
	err = errors.Join(moveErr, writeErr)
	if l.orderer != nil && l.survey.Cluster != nil {
		more, orderErr := l.orderer.Step(ctx, affected)
		again, err = again || more, errors.Join(err, orderErr)
	}
	return again || postponed || l.survey.RecheckPending(), err
}

func (l *loop) write(ctx context.Context, drafts []*status.Draft) (postponed bool, err error) {
	for _, d := range drafts {
		if !d.Changed() {
			continue
		}
		if l.store.MayWait(d) {
			postponed = true
			continue
		}
		failure := l.store.Write(ctx, d)
		if failure == nil || errors.Is(failure, status.ErrOutdatedCRD) {
			l.noteCRD(d, failure != nil)
		}
		err = errors.Join(err, failure)
	}
	return postponed, err
}

// noteCRD speaks once when the CRD turns out to be too old, as the status cannot.
func (l *loop) noteCRD(d *status.Draft, outdated bool) {
	if outdated == l.crdOutdated {
		return
	}
	l.crdOutdated = outdated
	if !outdated {
		metrics.CRDOutdated.Set(0)
		return
	}
	metrics.CRDOutdated.Set(1)
	klog.ErrorS(status.ErrOutdatedCRD, "Cannot write a status")
	// The right to write Events comes with rebalancing.
	if l.rebalancer.Enabled {
		l.rebalancer.Events.Eventf(d.Stored(), nil, corev1.EventTypeWarning, "OutdatedCRD", "WriteStatus", "%s", status.ErrOutdatedCRD)
	}
}
