package run

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/internal/sim/lookup"
)

// Waiting returns the pods that the run has to place.
func (r *Run) Waiting() []*sim.Pod {
	// A drain is about the evicted pods, so those that waited before it are left so.
	leavesPending := len(r.Options.Drains) > 0 && HasBoundPods(r.Given) && r.Name != asIs
	return slices.DeleteFunc(r.Cluster.PodsOn(""), func(p *sim.Pod) bool {
		return !p.Queued() || leavesPending && p.FromInput() && p.RecordedNode == ""
	})
}

// Play places the waiting pods, and then drains and rolls out what the options name.
func (r *Run) Play() error {
	if r.Name == report.RunRecorded {
		return nil
	}
	waiting, toDrain := r.Waiting(), r.podsToDrain()
	// What a question does afterwards is no part of the run.
	defer func() { r.Cluster.OnCycle = nil }()
	r.Cluster.OnCycle = func(p *sim.Pod, took time.Duration) error {
		r.cycles = append(r.cycles, took)
		if total := len(waiting) + len(toDrain); len(r.cycles) <= total {
			r.ShowProgress(r.Name+": placing pods", len(r.cycles), total)
		}
		if p.Node() == "" || r.OnPlaced == nil {
			return nil
		}
		return r.OnPlaced(p)
	}
	err := r.Cluster.Schedule(waiting)
	if r.Name != asIs && (r.Options.LiftsPods() || !HasBoundPods(r.Given)) {
		// Until now, the run has only been building its cluster.
		r.Cluster.WatchReadiness()
	}
	if err != nil || len(toDrain)+len(r.Options.Rollouts)+len(r.Edited) == 0 {
		return err
	}
	if err := r.drain(toDrain); err != nil {
		return err
	}
	if err := r.rollOut(); err != nil {
		return err
	}
	// Pods that left may have made room.
	return r.Cluster.Schedule(r.Waiting())
}

func (r *Run) rollsOut(w *sim.Workload) bool {
	if r.Edited.Has(w) {
		return w.Rolls() || w.Kind == policy.KindDaemonSet
	}
	return slices.ContainsFunc(r.Options.Rollouts, func(pattern string) bool { return lookup.Rolls(w, pattern) })
}

func (r *Run) rollOut() error {
	workloads := r.workloadsInPodOrder()
	for _, w := range r.Cluster.Workloads() {
		// An edited DaemonSet may have had no node so far.
		if r.Edited.Has(w) && len(w.Pods()) == 0 {
			workloads = append(workloads, w)
		}
	}
	for i, w := range workloads {
		r.ShowProgress(r.Name+": rolling out", i, len(workloads))
		if !r.rollsOut(w) {
			continue
		}
		complete, err := r.Cluster.Controllers.RollOut(w)
		if err != nil {
			return err
		}
		if !complete {
			r.Stalled.Insert(w)
			r.Warnings.Add("in the "+r.Name+" run, these rollouts stall on pending pods", w.String())
		}
	}
	return nil
}

// workloadsInPodOrder returns the workloads that have pods, in the order of their first ones.
func (r *Run) workloadsInPodOrder() []*sim.Workload {
	var workloads []*sim.Workload
	seen := sets.New[*sim.Workload]()
	for _, p := range r.Cluster.Pods() {
		if !seen.Has(p.Workload) {
			seen.Insert(p.Workload)
			workloads = append(workloads, p.Workload)
		}
	}
	return workloads
}
