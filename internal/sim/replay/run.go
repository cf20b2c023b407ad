package replay

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// run is one scheduler's pass over the input.
type run struct {
	*sim.Cluster
	*simulation
	ctx      context.Context // It is the life of the run.
	name     string
	warnings *message.Warnings
	cycles   []time.Duration
	// unlimited names the nodes whose size is not known, added ones included.
	unlimited sets.Set[string]
	drained   sets.Set[string]
	// applied holds the what-ifs so far, and changedNodes the nodes of the one that is being applied.
	applied      []WhatIf
	changedNodes []string
	// evicting holds, by node, the NoExecute taints that it was given.
	evicting        map[string][]corev1.Taint
	blockingBudgets []Budget
	// edited holds the workloads whose template a change has edited, and stalled those whose rollout could not finish.
	edited, stalled sets.Set[*sim.Workload]
	// adopted takes every pod with a role to name role-scheduler.
	adopted bool
	// onPlaced, if set, is called after each cycle that binds a pod.
	onPlaced func(*sim.Pod) error
}

func (s *simulation) newRun(ctx context.Context, name string) *run {
	return &run{
		simulation: s, ctx: ctx, name: name, warnings: &message.Warnings{}, unlimited: s.snap.UnlimitedNodes.Clone(),
		drained: sets.New[string](), evicting: map[string][]corev1.Taint{}, edited: sets.New[*sim.Workload](), stalled: sets.New[*sim.Workload](),
	}
}

func (s *simulation) profiles() engine.Profiles {
	return engine.Profiles{Stock: s.opts.StockProfile, Ours: s.opts.RoleSchedulerProfile}
}

// start builds a run's cluster, with the what-ifs applied and nothing placed yet. The caller closes it.
func (s *simulation) start(ctx context.Context, name string) (*run, error) {
	r := s.newRun(ctx, name)
	config := sim.Config{Profiles: s.profiles(), Render: name == RunStockRendered, Warnings: r.warnings}
	// In the recorded run, pods are left to the scheduler that they name.
	if name != RunRecorded {
		config.Scheduler = r.scheduler
	}
	var err error
	r.Cluster, err = sim.New(ctx, s.snapshotFor(name), config)
	if err != nil {
		return nil, err
	}
	if name == RunRecorded {
		err = r.Controllers.SyncDaemonSets()
	} else {
		err = r.applyWhatIfs()
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// snapshotFor leaves idle CronJobs out of the recorded run. The other runs show where their next pods would go.
func (s *simulation) snapshotFor(name string) *cluster.Snapshot {
	if name != RunRecorded {
		return s.snap
	}
	recorded := *s.snap
	recorded.Workloads = slices.DeleteFunc(slices.Clone(recorded.Workloads), func(w *cluster.Manifest) bool { return w.Idle && w.Expands() })
	return &recorded
}

func (r *run) scheduler(p *sim.Pod) engine.Side {
	if r.name == RunRoleScheduler && r.covers(p) {
		return engine.Ours
	}
	return engine.Stock
}

// covers reports whether the pod is one that role-scheduler would place.
func (r *run) covers(p *sim.Pod) bool {
	return r.opts.All || len(r.snap.Policies) == 0 || p.Role != nil || p.LacksNamedRole ||
		p.Object.Spec.SchedulerName == v1alpha1.SchedulerName
}

// liftCovered takes the covered pods off their nodes, to be placed again.
func (r *run) liftCovered() error {
	if r.opts.KeepBound || len(r.opts.Drains) > 0 {
		return nil
	}
	for _, p := range r.Pods() {
		// A pending pod too is made anew, as it may be of an earlier template or policy.
		if p.FromInput() && (p.Node() != "" || p.Queued()) && r.KnowsLabels(p.Node()) && r.covers(p) && p.Movable() {
			if err := r.Controllers.Replace(p); err != nil {
				return err
			}
		}
	}
	return nil
}

// waiting returns the pods that the run has to place.
func (r *run) waiting() []*sim.Pod {
	// A drain is about the evicted pods, so those that waited before it are left so.
	leavesPending := len(r.opts.Drains) > 0 && hasBoundPods(r.snap) && r.name != runAsIs
	return slices.DeleteFunc(r.PodsOn(""), func(p *sim.Pod) bool {
		return !p.Queued() || leavesPending && p.FromInput() && p.RecordedNode == ""
	})
}

// play places the waiting pods, and then drains and rolls out what the options name.
func (r *run) play() error {
	if r.name == RunRecorded {
		return nil
	}
	waiting, toDrain := r.waiting(), r.podsToDrain()
	r.OnCycle = func(p *sim.Pod, took time.Duration) error {
		r.cycles = append(r.cycles, took)
		if total := len(waiting) + len(toDrain); len(r.cycles) <= total {
			r.showProgress(r.name+": placing pods", len(r.cycles), total)
		}
		if p.Node() == "" || r.onPlaced == nil {
			return nil
		}
		return r.onPlaced(p)
	}
	if err := r.Schedule(waiting); err != nil || len(toDrain)+len(r.opts.Rollouts)+len(r.edited) == 0 {
		return err
	}
	if err := r.drain(toDrain); err != nil {
		return err
	}
	if err := r.rollOut(); err != nil {
		return err
	}
	// Pods that left may have made room.
	return r.Schedule(r.waiting())
}

func (r *run) rollsOut(w *sim.Workload) bool {
	if r.edited.Has(w) {
		return w.Rolls() || w.Kind == policy.KindDaemonSet
	}
	return w.Rolls() && slices.ContainsFunc(r.opts.Rollouts, func(pattern string) bool { return matches(w.WorkloadID, pattern) })
}

func (r *run) rollOut() error {
	workloads := r.workloadsInPodOrder()
	for _, w := range r.Workloads() {
		// An edited DaemonSet may have had no node so far.
		if r.edited.Has(w) && len(w.Pods()) == 0 {
			workloads = append(workloads, w)
		}
	}
	for i, w := range workloads {
		r.showProgress(r.name+": rolling out", i, len(workloads))
		if !r.rollsOut(w) {
			continue
		}
		rollOut := r.Controllers.RollOut
		if w.Kind == policy.KindDaemonSet {
			rollOut = r.Controllers.RollOutDaemons
		}
		complete, err := rollOut(w)
		if err != nil {
			return err
		}
		if !complete {
			r.stalled.Insert(w)
			r.warnings.Add("in the "+r.name+" run, these rollouts stall on pending pods", w.String())
		}
	}
	return nil
}

// workloadsInPodOrder returns the workloads that have pods, in the order of their first ones.
func (r *run) workloadsInPodOrder() []*sim.Workload {
	var workloads []*sim.Workload
	seen := sets.New[*sim.Workload]()
	for _, p := range r.Pods() {
		if !seen.Has(p.Workload) {
			seen.Insert(p.Workload)
			workloads = append(workloads, p.Workload)
		}
	}
	return workloads
}
