// Package survey keeps a simulated cluster in step with the mirror, and knows each workload's faults
// and the moves that would mend them. It looks again only at what a change can bear on.
package survey

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/controller/admissionsync"
	"github.com/role-scheduler/role-scheduler/internal/controller/metrics"
	"github.com/role-scheduler/role-scheduler/internal/controller/mirror"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

const (
	// restFactor keeps rechecks to a twentieth of the time.
	restFactor = 20
	// spareGarbage is how many dropped pods the simulated cluster may hold, besides a tenth of its live ones.
	spareGarbage = 1000
)

// Survey is for one goroutine.
type Survey struct {
	// Policies are by name.
	Policies []*Policy
	// Findings has an entry for each workload that has pods, unless an invalid policy holds its namespace.
	Findings map[cluster.WorkloadID]*Finding
	// Cluster may lag in its volumes, budgets and classes, until Plan needs them.
	Cluster *sim.Cluster
	// Admission is how our admission policy stands, and AdmissionChanged when that was last news.
	Admission        admissionsync.State
	AdmissionChanged time.Time

	mirror   *mirror.Mirror
	clock    clock.PassiveClock
	profiles engine.Profiles
	compiled *policy.Set
	// nodeCounts remembers what NodesOf has found.
	nodeCounts map[*policy.Role]int32
	// warnings is where the simulator notes its assumptions. What they cast doubt on is held.
	warnings message.Warnings
	// outdated is set while Cluster lacks a change to something other than a workload.
	outdated bool
	// garbageLeft is how many more pods Cluster may drop before it is built anew.
	garbageLeft int
	// roomChanged is set if anything has changed since the last recheck.
	roomChanged bool
	// touched holds the nodes whose pods have changed since then.
	touched     sets.Set[string]
	nextRecheck time.Time
}

// New returns an empty survey.
func New(source *mirror.Mirror, profiles engine.Profiles, clock clock.PassiveClock) *Survey {
	return &Survey{mirror: source, profiles: profiles, clock: clock, Findings: map[cluster.WorkloadID]*Finding{}, touched: sets.New[string]()}
}

// Update takes in the mirror's changes, and returns the workloads that they bear on.
func (s *Survey) Update(ctx context.Context, changes mirror.Changes) (affected sets.Set[cluster.WorkloadID], err error) {
	start, scope := s.clock.Now(), metrics.ScopeChanged
	if s.Cluster == nil || changes.Policies {
		scope = metrics.ScopeAll
	}
	affected, err = s.catchUp(ctx, changes)
	if err == nil && len(affected) > 0 {
		err = s.examine(affected)
		metrics.PlanDuration.WithLabelValues(scope).Observe(s.clock.Since(start).Seconds())
	}
	if err == nil {
		s.markDisturbed(changes)
		s.roomChanged = scope != metrics.ScopeAll && (s.roomChanged || len(affected) > 0 || s.outdated || changes.Admission || len(changes.Nodes)+len(changes.Drivers) > 0)
		err = s.recheck(ctx, affected)
	}
	return affected, err
}

// catchUp brings the simulated cluster up to date, and returns the workloads to look at again.
func (s *Survey) catchUp(ctx context.Context, changes mirror.Changes) (sets.Set[cluster.WorkloadID], error) {
	everything := s.Cluster == nil || changes.Policies
	if everything {
		s.readPolicies()
	}
	if everything || changes.Admission {
		mutating, binding := s.mirror.Admission()
		s.Admission = admissionsync.Judge(s.compiled, mutating, binding)
	}
	if changes.Admission {
		s.AdmissionChanged = s.clock.Now()
	}
	s.outdated = s.outdated || changes.Others || changes.Admission
	affected := changes.Workloads.Clone()
	s.touched = s.touched.Union(changes.Hosts)
	if everything {
		// Every plan is made after these changes.
		s.touched = sets.New[string]()
		return affected.Union(sets.KeySet(s.Findings)).Insert(s.mirror.Workloads()...), s.rebuild(ctx)
	}
	hosted, err := s.refreshNodes(changes)
	if err != nil {
		return nil, err
	}
	affected = affected.Union(hosted).Union(s.rankedAnew(changes.Nodes))
	if s.garbageLeft <= 0 {
		return affected, s.rebuild(ctx)
	}
	return affected, s.refresh(hosted.Union(changes.Workloads).UnsortedList())
}

func (s *Survey) refresh(ids []cluster.WorkloadID) error {
	slices.SortFunc(ids, cluster.WorkloadID.Compare)
	observed := make([]sim.Observed, len(ids))
	for i, id := range ids {
		observed[i] = s.mirror.Observed(id)
	}
	dropped, err := s.Cluster.Refresh(observed)
	s.garbageLeft -= dropped
	return err
}

func (s *Survey) rebuild(ctx context.Context) (err error) {
	// The old one goes first, so that there are never two in memory.
	s.Close()
	snap := s.mirror.Objects()
	snap.Admission, snap.AdmissionSetsScheduler = s.Admission.Installed, s.Admission.SetsScheduler
	snap.AdmissionKeepsScheduler = s.Admission.Installed && !s.Admission.SetsScheduler
	for _, p := range s.Policies {
		snap.Policies = append(snap.Policies, p.Object)
	}
	s.warnings, s.nodeCounts = message.Warnings{}, map[*policy.Role]int32{}
	s.Cluster, err = sim.New(ctx, snap, sim.Config{Profiles: s.profiles, Policies: s.compiled, Warnings: &s.warnings})
	if err != nil {
		return err
	}
	s.Cluster.Asked = s.askedFor
	err = s.refresh(s.mirror.Workloads())
	s.outdated, s.garbageLeft = false, spareGarbage+len(s.Cluster.Pods())/10
	return err
}

// mayUse returns a test for the workloads that are ranked on one of the nodes.
func (s *Survey) mayUse(nodes []*corev1.Node) func(*Finding) bool {
	roles := sets.New[*policy.Role]()
	for _, role := range s.compiled.Roles() {
		if slices.ContainsFunc(nodes, role.HasNode) {
			roles.Insert(role)
		}
	}
	return func(finding *Finding) bool {
		return len(nodes) > 0 && finding.ranked && (finding.role == nil || roles.Has(finding.role))
	}
}

func (s *Survey) markDisturbed(changes mirror.Changes) {
	if !changes.Policies && len(changes.Nodes) == 0 {
		return
	}
	mayUse, now := s.mayUse(changes.Nodes), s.clock.Now()
	for _, finding := range s.Findings {
		if !finding.firstLook && (changes.Policies || mayUse(finding)) {
			finding.Disturbed = now
		}
	}
}

// recheck looks again at the workloads that other pods, volumes or budgets can help or harm.
func (s *Survey) recheck(ctx context.Context, justExamined sets.Set[cluster.WorkloadID]) error {
	start := s.clock.Now()
	if !s.roomChanged || start.Before(s.nextRecheck) {
		return nil
	}
	open := sets.New[cluster.WorkloadID]()
	for id, finding := range s.Findings {
		if finding.open && (s.outdated || !justExamined.Has(id) && !s.planStands(finding)) {
			open.Insert(id)
		}
	}
	s.roomChanged, s.touched = false, sets.New[string]()
	if len(open) == 0 {
		return nil
	}
	if s.outdated {
		if err := s.rebuild(ctx); err != nil {
			return err
		}
	}
	err := s.examine(open)
	took := s.clock.Since(start)
	s.nextRecheck = s.clock.Now().Add(restFactor * took)
	metrics.PlanDuration.WithLabelValues(metrics.ScopeRecheck).Observe(took.Seconds())
	return err
}

// planStands reports whether all of a workload's faults have moves, to nodes whose pods have not changed.
// Should something else have come in their way, Plan finds out before one is made.
// One that has no moves may get some from a change on any node.
func (s *Survey) planStands(finding *Finding) bool {
	return (len(finding.Moves) > 0 || len(s.touched) == 0) && len(finding.Blocked) == 0 && !finding.doubted &&
		!slices.ContainsFunc(finding.Moves, func(move v1alpha1.Move) bool { return move.To == "" || s.touched.Has(move.To) })
}

// WaitsForScheduler reports whether a pod that a status counts as pending is role-scheduler's to place.
func (s *Survey) WaitsForScheduler() bool {
	for _, finding := range s.Findings {
		if finding.Pending != nil && finding.Pending.Ours {
			return true
		}
	}
	return false
}

// RecheckPending reports whether Update has work put off, and so has to be called again.
func (s *Survey) RecheckPending() bool { return s.roomChanged }

// Close throws the simulated cluster away. The next Update starts afresh.
func (s *Survey) Close() {
	if s.Cluster != nil {
		s.Cluster.Close()
		s.Cluster = nil
	}
}
