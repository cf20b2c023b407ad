package status

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/controller/metrics"
	"github.com/role-scheduler/role-scheduler/internal/controller/rebalance/rules"
	"github.com/role-scheduler/role-scheduler/internal/controller/survey"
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
func (g *Gauges) Show(drafts []*Draft, now time.Time) {
	next := map[string]shown{}
	for _, d := range drafts {
		earlier := g.shown[d.Policy.Name]
		if earlier.generation != d.Status.ObservedGeneration {
			metrics.Forget(d.Policy.Name)
		}
		obstacles := sets.KeySet(d.blockedBy).Union(earlier.obstacles)
		next[d.Policy.Name] = shown{d.Status.ObservedGeneration, obstacles}
		for obstacle := range obstacles {
			metrics.Blocked.WithLabelValues(d.Policy.Name, obstacle).Set(float64(d.blockedBy[obstacle]))
		}
		d.show(now)
	}
	for name := range sets.KeySet(g.shown).Difference(sets.KeySet(next)) {
		metrics.Forget(name)
	}
	g.shown = next
}

func (d *Draft) show(now time.Time) {
	policy, s := d.Policy.Name, &d.Status
	// The role with no name is for the pods that have none.
	for _, role := range append([]v1alpha1.RoleStatus{{}}, s.Roles...) {
		for _, kind := range kinds {
			metrics.Faults.WithLabelValues(policy, role.Name, string(kind)).Set(float64(d.counts[survey.Count{Policy: policy, Role: role.Name, Fault: kind}]))
		}
	}
	var stuck, backingOff float64
	for _, move := range s.InFlight {
		stuck += oneIf(move.Stuck != "")
	}
	for _, past := range s.History {
		backingOff += oneIf(rules.BacksOff(past, now))
	}
	metrics.Valid.WithLabelValues(policy).Set(oneIf(meta.IsStatusConditionTrue(s.Conditions, v1alpha1.ConditionValid)))
	metrics.Satisfied.WithLabelValues(policy).Set(oneIf(meta.IsStatusConditionTrue(s.Conditions, v1alpha1.ConditionSatisfied)))
	metrics.Planned.WithLabelValues(policy).Set(float64(s.TotalMoves))
	metrics.InFlight.WithLabelValues(policy).Set(float64(len(s.InFlight)))
	metrics.Stuck.WithLabelValues(policy).Set(stuck)
	metrics.BackingOff.WithLabelValues(policy).Set(backingOff)
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
