// Package run is what simulate's questions share: a run of the simulated cluster, and its report.
package run

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
	"github.com/role-scheduler/role-scheduler/internal/sim/whatif"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// Run is one scheduler's pass over the input.
type Run struct {
	*simulation
	Name     string
	Cluster  *sim.Cluster
	WhatIfs  *whatif.Editor
	Warnings *message.Warnings
	// Edited holds the workloads whose template a change has edited, and Stalled those whose rollout could not finish.
	Edited, Stalled sets.Set[*sim.Workload]
	// OnPlaced, if set, is called after each cycle of Play that binds a pod.
	OnPlaced func(*sim.Pod) error

	ctx             context.Context // It is the life of the run.
	cycles          []time.Duration
	blockingBudgets []report.Budget
	// ignored holds the kinds of fault that the run takes as mended.
	ignored []fault.Kind
}

// newRun builds the cluster as the snapshot has it. The caller closes it.
func (s *simulation) newRun(ctx context.Context, name string, scheduler func(*sim.Pod) engine.Side, warnings *message.Warnings) (*Run, error) {
	c, err := sim.New(ctx, s.snapshotFor(name), sim.Config{
		Profiles:  engine.Profiles{Stock: s.Options.StockProfile, Ours: s.Options.RoleSchedulerProfile},
		Scheduler: scheduler, Render: name == report.RunStockRendered, Warnings: warnings,
	})
	if err != nil {
		return nil, err
	}
	c.WatchReadiness()
	return &Run{
		simulation: s, ctx: ctx, Name: name, Cluster: c, WhatIfs: whatif.NewEditor(c), Warnings: warnings,
		Edited: sets.New[*sim.Workload](), Stalled: sets.New[*sim.Workload](),
	}, nil
}

// start builds a run's cluster, with the what-ifs applied and nothing placed yet. The caller closes it.
func (s *simulation) start(ctx context.Context, name string) (*Run, error) {
	r, err := s.newRun(ctx, name, s.schedulerFor(name), &message.Warnings{})
	if err != nil {
		return nil, err
	}
	if name == report.RunStockRendered {
		r.ignored = []fault.Kind{fault.Unenforced}
	}
	if name == report.RunRecorded {
		err = r.Cluster.Controllers.SyncDaemonSets()
	} else {
		err = r.ApplyWhatIfs()
	}
	if err != nil {
		r.Cluster.Close()
		return nil, err
	}
	return r, nil
}

// Twin starts the same run again, on a cluster of its own. It shows no progress. The caller closes it.
func (r *Run) Twin() (*Run, error) {
	silent := &simulation{Given: r.Given, Options: r.Options}
	silent.Options.Progress = nil
	return silent.start(r.ctx, r.Name)
}

// snapshotFor leaves idle CronJobs out of the recorded run. The other runs show where their next pods would go.
func (s *simulation) snapshotFor(name string) *cluster.Snapshot {
	if name != report.RunRecorded {
		return s.Given
	}
	recorded := *s.Given
	recorded.Workloads = slices.DeleteFunc(slices.Clone(recorded.Workloads), func(w *cluster.Manifest) bool { return w.Idle && w.Expands() })
	return &recorded
}

// schedulerFor returns nil for the recorded run, whose pods are left to the scheduler that they name.
func (s *simulation) schedulerFor(name string) func(*sim.Pod) engine.Side {
	if name == report.RunRecorded {
		return nil
	}
	return func(p *sim.Pod) engine.Side {
		if name == report.RunRoleScheduler && s.Covers(p) {
			return engine.Ours
		}
		return engine.Stock
	}
}

// Covers reports whether the pod is one that role-scheduler would place.
func (s *simulation) Covers(p *sim.Pod) bool {
	return s.Options.All || len(s.Given.Policies) == 0 || p.Role != nil || p.LacksNamedRole ||
		p.Object.Spec.SchedulerName == v1alpha1.SchedulerName
}

// ApplyWhatIfs changes the cluster as the options ask, and takes off their nodes the pods that the run has to place again.
func (r *Run) ApplyWhatIfs() error {
	if err := r.WhatIfs.Apply(r.Options.whatIfs(), r.Options.Namespace); err != nil {
		return err
	}
	r.recordWhatIfs.Do(func() { r.applied = r.WhatIfs.Applied })
	if !r.Options.LiftsPods() {
		return nil
	}
	for _, p := range r.Cluster.Pods() {
		// A pending pod too is made anew, as it may be of an earlier template or policy.
		if p.FromInput() && (p.Node() != "" || p.Queued()) && r.Cluster.KnowsLabels(p.Node()) && r.Covers(p) && p.Movable() {
			if err := r.Cluster.Controllers.Replace(p); err != nil {
				return err
			}
		}
	}
	return nil
}
