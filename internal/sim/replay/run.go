package replay

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/role-scheduler/role-scheduler/internal/cluster/workload"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
)

// run is one scheduler's pass over a scenario.
type run struct {
	*scenario
	name   string
	engine *engine.Engine
	// live holds the pods that are alive, in input order.
	live   []*placement
	cycles []time.Duration
	// waiting is how many pods the run's first placement has to place, while it lasts.
	waiting int
}

// placement is a pod in a run.
type placement struct {
	*entry
	// pod has a nodeName while it is bound.
	pod *corev1.Pod
	// reason says why the pod is not bound.
	reason string
	// preemptable is set where removing other pods might make room for it.
	preemptable bool
	// leftOut is set for a pod that was waiting before a drain, which is about the evicted pods.
	leftOut bool
	deleted bool
}

// Current implements workload.Replica.
func (p *placement) Current() *corev1.Pod { return p.pod }

func (p *placement) node() string { return p.pod.Spec.NodeName }

// play makes a run and hands it to inspect, while its scheduler is still alive.
func (s *scenario) play(ctx context.Context, name string, inspect func(*run) error) error {
	e, err := engine.New(ctx, engine.Config{
		Policies: s.snap.Policies, Profiles: engine.Profiles{Stock: s.opts.StockProfile, Ours: s.opts.RoleSchedulerProfile},
	})
	if err != nil {
		return err
	}
	defer e.Close()
	r := &run{scenario: s, name: name, engine: e}
	if err := r.setUp(); err != nil {
		return err
	}
	if name != RunRecorded {
		if err := r.placeAll(); err != nil {
			return err
		}
		if err := r.rollOutAll(); err != nil {
			return err
		}
	}
	return inspect(r)
}

func (r *run) setUp() error {
	if err := r.engine.StoreSnapshot(r.snap, r.factory.Volumes()); err != nil {
		return err
	}
	for _, e := range slices.Concat(r.daemonEntries(), r.pods) {
		if _, err := r.create(e); err != nil {
			return err
		}
	}
	return nil
}

// create brings a pod into the run: on its node if it stays there, and else unbound.
func (r *run) create(e *entry) (*placement, error) {
	p := &placement{entry: e, pod: e.written}
	r.live = append(r.live, p)
	// A DaemonSet's new pod comes from a template that is rendered already.
	if r.name == RunStockRendered && (e.workload.Kind != policy.KindDaemonSet || e.recordedNode != "") {
		p.pod = policy.RenderPod(p.pod, e.role, true)
	}
	if err := engine.Store(r.engine, r.factory.ClaimsOf(p.pod)...); err != nil {
		return nil, err
	}
	switch node := p.node(); {
	case node == "":
		p.reason = recordedReason(p.pod)
		p.leftOut = e.adopted && r.hasBoundPods && len(r.opts.Drains) > 0
	case r.nodeByName[node] == nil:
		p.pod, p.reason = engine.Unbound(p.pod), fmt.Sprintf("the pod names node %s, which is not in the input", node)
	case r.name != RunRecorded && r.lifts(e):
		p.pod = engine.Unbound(p.pod)
	default:
		return p, r.engine.AddPod(p.pod)
	}
	return p, nil
}

func recordedReason(pod *corev1.Pod) string {
	switch {
	case pod.DeletionTimestamp != nil:
		return "the pod is being deleted"
	case len(pod.Spec.SchedulingGates) > 0:
		return "the pod waits for its scheduling gate " + pod.Spec.SchedulingGates[0].Name
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Message != "" {
			return condition.Message
		}
	}
	return "the pod is not bound in the input"
}

// queued reports whether the pod waits for a scheduler.
func (p *placement) queued() bool {
	return p.node() == "" && p.pod.DeletionTimestamp == nil && len(p.pod.Spec.SchedulingGates) == 0 && !p.pinned() && !p.leftOut
}

func (r *run) placeAll() error {
	for _, p := range r.live {
		r.waiting += oneIf(p.queued())
	}
	defer func() { r.waiting = 0 }()
	return r.settle(r.live)
}

// settle schedules those of the pods that wait, by priority and then in order, until a whole
// pass places none.
func (r *run) settle(pods []*placement) error {
	queue := slices.DeleteFunc(slices.Clone(pods), func(p *placement) bool { return !p.queued() })
	slices.SortStableFunc(queue, func(a, b *placement) int {
		return cmp.Compare(corev1helpers.PodPriority(b.pod), corev1helpers.PodPriority(a.pod))
	})
	// refused spares a pod the cycle that its twin has just lost against the same cluster.
	refused := map[*workload.Revision]*placement{}
	// Once every waiting pod has been refused since the last change, the next pass would repeat this one.
	for unchanged := 0; unchanged < len(queue); {
		p := queue[0]
		queue = queue[1:]
		if twin := refused[p.twins]; twin != nil && p.twins != nil {
			p.reason, p.preemptable = twin.reason, twin.preemptable
		} else if err := r.place(p); err != nil {
			return err
		}
		if p.node() != "" {
			unchanged = 0
			clear(refused)
			continue
		}
		refused[p.twins] = p
		queue = append(queue, p)
		unchanged++
	}
	return nil
}

func (r *run) side(e *entry) engine.Side {
	// After the recorded run, pods are left to the scheduler that they name.
	if r.name == RunRoleScheduler && r.covers(e) || r.name == RunRecorded && e.written.Spec.SchedulerName == string(engine.Ours) {
		return engine.Ours
	}
	return engine.Stock
}

func (r *run) place(p *placement) error {
	result, err := r.engine.Place(r.side(p.entry), engine.Unbound(p.pod))
	if err != nil {
		return err
	}
	if r.cycles = append(r.cycles, result.Took); r.waiting > 0 {
		r.opts.progress(r.name+": placing pods", min(len(r.cycles), r.waiting), r.waiting)
	}
	p.reason, p.preemptable = result.Reason, result.Preemptable
	if result.Pod == nil {
		return nil
	}
	if p.pod = result.Pod; r.onPlaced != nil {
		return r.onPlaced(r, p)
	}
	return nil
}
