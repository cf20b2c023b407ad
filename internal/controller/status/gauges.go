package status

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/controller/metrics"
	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// Gauges shows the drafts as metrics.
type Gauges struct {
	// shown holds, by policy, the generation that its gauges are of, and the obstacles that have one.
	shown map[string]shown
}

type shown struct {
	generation int64
	obstacles  sets.Set[string]
}

// Show sets the gauges. It removes them only with their policy or its spec, so that no scrape meets a gap.
func (g *Gauges) Show(drafts []*Draft) {
	now := map[string]shown{}
	for _, d := range drafts {
		earlier := g.shown[d.Policy.Name]
		if earlier.generation != d.Status.ObservedGeneration {
			metrics.Forget(d.Policy.Name)
		}
		obstacles := sets.KeySet(d.BlockedBy).Union(earlier.obstacles)
		now[d.Policy.Name] = shown{d.Status.ObservedGeneration, obstacles}
		for obstacle := range obstacles {
			metrics.Blocked.WithLabelValues(d.Policy.Name, obstacle).Set(float64(d.BlockedBy[obstacle]))
		}
		show(d.Policy.Name, &d.Status)
	}
	for name := range sets.KeySet(g.shown).Difference(sets.KeySet(now)) {
		metrics.Forget(name)
	}
	g.shown = now
}

func show(policy string, s *v1alpha1.RolePolicyStatus) {
	var inRoles v1alpha1.Counts
	for _, role := range s.Roles {
		addTo(&inRoles, role.Counts)
	}
	totals := faultsOf(s.Counts)
	for fault, count := range faultsOf(inRoles) {
		metrics.Faults.WithLabelValues(policy, "", fault).Set(float64(totals[fault] - count))
	}
	for _, role := range s.Roles {
		for fault, count := range faultsOf(role.Counts) {
			metrics.Faults.WithLabelValues(policy, role.Name, fault).Set(float64(count))
		}
	}
	var stuck, backingOff float64
	for _, move := range s.InFlight {
		stuck += oneIf(move.Stuck != "")
	}
	for _, past := range s.History {
		backingOff += oneIf(BacksOff(past))
	}
	metrics.Valid.WithLabelValues(policy).Set(oneIf(meta.IsStatusConditionTrue(s.Conditions, v1alpha1.ConditionValid)))
	metrics.Satisfied.WithLabelValues(policy).Set(oneIf(meta.IsStatusConditionTrue(s.Conditions, v1alpha1.ConditionSatisfied)))
	metrics.Planned.WithLabelValues(policy).Set(float64(s.TotalMoves))
	metrics.InFlight.WithLabelValues(policy).Set(float64(len(s.InFlight)))
	metrics.Stuck.WithLabelValues(policy).Set(stuck)
	metrics.BackingOff.WithLabelValues(policy).Set(backingOff)
}

// BacksOff reports whether the workload may not be moved yet.
func BacksOff(past v1alpha1.MoveHistory) bool {
	return past.BackoffUntil != nil && time.Now().Before(past.BackoffUntil.Time)
}

func faultsOf(c v1alpha1.Counts) map[string]int32 {
	return map[string]int32{
		"pending": c.Pending, "unenforced": c.Unenforced, string(fault.Misplaced): c.Misplaced, string(fault.Intruder): c.Intruders,
		string(fault.Uneven): c.Uneven, string(fault.OffShare): c.OffShare,
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
