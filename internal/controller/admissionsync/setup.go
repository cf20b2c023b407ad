package admissionsync

import (
	"context"
	"math"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/role-scheduler/role-scheduler/internal/adopt/admission"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

const (
	controllerName = "admission"
	firstRetry     = 100 * time.Millisecond
	slowestRetry   = time.Minute
)

// Setup has the leader keep the output of rolectl admission in step with the cluster's RolePolicies.
// Whatever keeps it from doing so, the manager's other work goes on.
func Setup(mgr ctrl.Manager, opts admission.Options) error {
	k := &keeper{
		cache: mgr.GetCache(), server: mgr.GetAPIReader(), writer: client.WithFieldOwner(mgr.GetClient(), v1alpha1.ControllerName), opts: opts,
		inStep: prometheus.NewGauge(prometheus.GaugeOpts{
			Name: "role_controller_admission_in_step",
			Help: "1 if the admission policies are what the RolePolicies call for, and 0 if not.",
		}),
	}
	// This runs on the leader alone, so a standby has no gauge.
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		if err := metrics.Registry.Register(k.inStep); err != nil {
			return err
		}
		defer metrics.Registry.Unregister(k.inStep)
		if !awaitAPI(ctx, mgr) {
			return nil
		}
		if err := watch(mgr, k); err != nil && ctx.Err() == nil {
			return err
		}
		<-ctx.Done()
		return nil
	}))
}

// awaitAPI waits until MutatingAdmissionPolicy is served, as it may be after an upgrade of the cluster.
func awaitAPI(ctx context.Context, mgr ctrl.Manager) (served bool) {
	log := mgr.GetLogger().WithName(controllerName)
	for delay := time.Second; ; delay = min(2*delay, slowestRetry) {
		_, err := mgr.GetRESTMapper().RESTMapping(mutatingKind.GroupKind(), mutatingKind.Version)
		switch {
		case err == nil:
			return true
		case meta.IsNoMatchError(err):
			log.Error(nil, "Admission is not kept in step: the API server does not serve MutatingAdmissionPolicy v1, which needs Kubernetes 1.36")
		default:
			log.Error(err, "Cannot tell whether the API server serves MutatingAdmissionPolicy")
		}
		select {
		case <-ctx.Done():
			return false
		case <-time.After(delay):
		}
	}
}

func watch(mgr ctrl.Manager, k *keeper) error {
	// The output is made from all policies at once, so there is only one request.
	request := reconcile.Request{NamespacedName: client.ObjectKey{Name: v1alpha1.SchedulerName}}
	enqueue := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []reconcile.Request { return []reconcile.Request{request} })
	// An empty cluster sends no event, and the gauge must still be set.
	atStart := source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		queue.Add(request)
		return nil
	})
	// After a gap in the watch, a policy that was replaced arrives as an update, perhaps of the same generation.
	specChanged := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return e.ObjectOld.GetGeneration() != e.ObjectNew.GetGeneration() || e.ObjectOld.GetUID() != e.ObjectNew.GetUID()
	}}
	// By name, since drift may take the label away.
	mayBeOurs := predicate.NewPredicateFuncs(func(object client.Object) bool { return strings.HasPrefix(object.GetName(), v1alpha1.SchedulerName) })

	b := ctrl.NewControllerManagedBy(mgr).Named(controllerName).WithOptions(controller.Options{
		RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](firstRetry, slowestRetry),
		// A timeout, as for a missing right, would stop the whole manager.
		CacheSyncTimeout: math.MaxInt64,
	})
	b = b.WatchesRawSource(atStart).Watches(emptyObject(rolePolicyKind), enqueue, builder.WithPredicates(specChanged))
	for _, kind := range outputKinds {
		b = b.Watches(emptyObject(kind), enqueue, builder.WithPredicates(mayBeOurs))
	}
	return b.Complete(k)
}
