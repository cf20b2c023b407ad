// Package engine runs the upstream scheduler in process, one cycle at a time, with no API server.
package engine

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/tools/events"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/backend/cache"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"

	"github.com/role-scheduler/role-scheduler/internal/scheduling/ranking"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/pkg/plugins/rolefit"
)

// Config describes an engine. The zero value runs the stock profile and ours, repeatably.
type Config struct {
	Policies []*v1alpha1.RolePolicy
	Profiles Profiles
	// Parallelism above 1 gives up repeatable placements.
	Parallelism int32
	// Plain turns the search off, so that RoleFit scores every node.
	Plain bool
	// AsLive has each cycle find out what has changed, as it must in a cluster. It is for benchmarks.
	AsLive bool
}

// Engine is a scheduler and the cluster that it sees. It is not safe for concurrent use.
type Engine struct {
	ctx       context.Context // It is the life of the scheduler's goroutines.
	stop      context.CancelFunc
	logger    klog.Logger
	sched     *scheduler.Scheduler
	snapshot  *cache.Snapshot
	informers informers.SharedInformerFactory
	// deviceInformers are among the informers.
	deviceInformers map[reflect.Type]*directInformer
	hasDevices      bool
	grants          map[grant]*resourcev1.AllocationResult
	policies        []*v1alpha1.RolePolicy
	setPolicies     func(...*v1alpha1.RolePolicy)
	// lags holds the changes to pods that the cache has yet to hear of, and lagIndex each pod's place there.
	lags     []lag
	lagIndex map[types.UID]int
	// changes is for the index of our side.
	changes ranking.Changes
	// written holds what plugins sent to the API server.
	written []runtime.Object
	// undo holds the steps that undo the current Try.
	undo   []func() error
	trying bool
	live   bool
}

// New builds an engine with an empty cluster. Close releases it.
func New(ctx context.Context, cfg Config) (*Engine, error) {
	profiles, err := cfg.Profiles.complete()
	if err != nil {
		return nil, err
	}
	e := &Engine{logger: logr.Discard(), snapshot: cache.NewEmptySnapshot(), lagIndex: map[types.UID]int{}, live: cfg.AsLive}
	e.ctx, e.stop = context.WithCancel(klog.NewContext(ctx, e.logger))
	// The informers never start: Store fills their caches, and nothing reads the client.
	client := fake.NewSimpleClientset()
	client.PrependReactor("update", "*", e.recordWrite)
	e.informers = informers.NewSharedInformerFactory(client, 0)
	e.deviceInformers, e.grants = deviceInformers(e.informers), map[grant]*resourcev1.AllocationResult{}
	roleFit, setPolicies := rolefit.WithChangingPolicies()
	e.setPolicies = setPolicies
	e.SetPolicies(cfg.Policies)
	e.sched, err = scheduler.New(e.ctx, client, e.informers, nil,
		func(string) events.EventRecorderLogger { return &events.FakeRecorder{} },
		scheduler.WithProfiles(profiles...),
		scheduler.WithFrameworkOutOfTreeRegistry(frameworkruntime.Registry{rolefit.Name: roleFit}),
		scheduler.WithNodeInfoSnapshot(e.snapshot),
		scheduler.WithParallelism(max(cfg.Parallelism, 1)),
	)
	if err != nil {
		e.stop()
		return nil, fmt.Errorf("starting the scheduler: %w", err)
	}
	if !cfg.Plain {
		rolefit.EnableSearch(e.sched)
	}
	return e, nil
}

// Close ends the scheduler's goroutines.
func (e *Engine) Close() { e.stop() }

// SetPolicies replaces the policies.
func (e *Engine) SetPolicies(policies []*v1alpha1.RolePolicy) {
	earlier := e.policies
	e.OnUndo(func() error {
		e.SetPolicies(earlier)
		return nil
	})
	e.policies = policies
	e.setPolicies(policies...)
}

// AddNode adds a node. Repeatable placements need nodes added in a fixed order.
func (e *Engine) AddNode(node *corev1.Node) {
	e.changes.Complete = false
	e.sched.Cache.AddNode(e.logger, node)
	e.OnUndo(func() error { return e.RemoveNode(node) })
}

// RemoveNode removes a node that has no pods. No Try undoes that.
func (e *Engine) RemoveNode(node *corev1.Node) error {
	e.changes.Complete = false
	return errors.Join(e.tellCache(), e.sched.Cache.RemoveNode(e.logger, node))
}

// UpdateNode replaces a node.
func (e *Engine) UpdateNode(before, after *corev1.Node) {
	e.changes.Complete = false
	e.sched.Cache.UpdateNode(e.logger, before, after)
	e.OnUndo(func() error {
		e.UpdateNode(after, before)
		return nil
	})
}

// Result is the outcome of one scheduling cycle.
type Result struct {
	// Pod is the pod as it is bound, and nil if it found no node.
	Pod *corev1.Pod
	// Reason is the scheduler's message for a pod that found no node.
	Reason string
	// Took is the length of the cycle, with its snapshot update.
	Took time.Duration

	failed *failedCycle
}

// Place runs a scheduling cycle for an unbound pod, and binds the pod if it finds a node.
func (e *Engine) Place(side Side, pod *corev1.Pod) (Result, error) {
	result, err := e.Choose(side, pod)
	if err != nil || result.Pod == nil {
		return result, err
	}
	return result, e.AddPod(result.Pod)
}

// Choose is Place, except that it binds only the pod's claims. The caller adds the pod.
func (e *Engine) Choose(side Side, pod *corev1.Pod) (Result, error) {
	return e.choose(side, pod, false)
}

// ChooseTersely is Choose, but its refusal may have no true reason, and is no basis for preemption.
func (e *Engine) ChooseTersely(side Side, pod *corev1.Pod) (Result, error) {
	return e.choose(side, pod, true)
}

func (e *Engine) choose(side Side, pod *corev1.Pod, terse bool) (Result, error) {
	if err := e.ctx.Err(); err != nil {
		return Result{}, err
	}
	named, err := e.withDeviceClaims(pod)
	// In a cluster the cache hears of pods outside the cycle, so that is no part of Took.
	if err := errors.Join(err, e.storeController(pod), e.tellCache()); err != nil {
		return Result{}, err
	}
	start := time.Now()
	if err := e.catchUp(); err != nil {
		return Result{}, err
	}
	result, err := e.cycle(inNodeOrder{e.sched.Profiles[string(side)]}, named, terse)
	result.Took = time.Since(start)
	if result.Pod != nil {
		result.Pod.Spec.ResourceClaims = pod.Spec.ResourceClaims
	}
	if err != nil {
		return result, fmt.Errorf("scheduling pod %s/%s: %w", pod.Namespace, pod.Name, err)
	}
	// A cycle that was cut short has looked at only some of the nodes.
	return result, e.ctx.Err()
}

// inNodeOrder keeps the scheduler from walking the nodes that PreFilter names, which it would do
// in map order. Filter refuses the others all the same.
type inNodeOrder struct{ framework.Framework }

func (f inNodeOrder) RunPreFilterPlugins(ctx context.Context, state fwk.CycleState, pod *corev1.Pod) (*fwk.PreFilterResult, *fwk.Status, sets.Set[string]) {
	result, status, plugins := f.Framework.RunPreFilterPlugins(ctx, state, pod)
	if !result.AllNodes() && len(result.NodeNames) > 1 {
		result = nil
	}
	return result, status, plugins
}

func (e *Engine) cycle(profile framework.Framework, pod *corev1.Pod, terse bool) (Result, error) {
	state := e.newCycleState(profile)
	if terse {
		state.Write(ranking.TerseKey, ranking.Terse{})
	}
	chosen, err := e.sched.SchedulePod(e.ctx, profile, state, &framework.QueuedPodInfo{PodInfo: &framework.PodInfo{Pod: pod}})
	if unfit, ok := errors.AsType[*framework.FitError](err); ok {
		return e.diagnose(profile, state, unfit), nil
	}
	if errors.Is(err, scheduler.ErrNoNodesAvailable) {
		return Result{Reason: err.Error()}, nil
	}
	if err != nil {
		return Result{}, err
	}
	bound := *pod
	bound.Spec.NodeName = chosen.SuggestedHost
	if refusal, err := e.bindClaims(profile, state, &bound); refusal != nil || err != nil {
		return Result{Reason: refusal.Message()}, err
	}
	return Result{Pod: &bound}, nil
}

// diagnose runs only RoleFit's PostFilter, as upstream's act through the API server.
func (e *Engine) diagnose(profile framework.Framework, state fwk.CycleState, unfit *framework.FitError) Result {
	if roleFit := postFilterOf[fwk.PostFilterPlugin](profile, rolefit.Name); roleFit != nil {
		_, status := roleFit.PostFilter(e.ctx, state, unfit.Pod, unfit.Diagnosis.NodeToStatus)
		unfit.Diagnosis.PostFilterMsg = status.Message()
	}
	return Result{Reason: unfit.Error(), failed: &failedCycle{profile, state, unfit}}
}
