package size

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/report"
)

// looksSpare is the fullness up to which a reader asks why a node stays.
const looksSpare = 0.5

// explainKept says why nodes stay. With mayCheck, it simulates their removal as far as the work allows.
func (s *sizer) explainKept(mayCheck bool) ([]report.KeptNode, error) {
	kept, answer, byGroup := []report.KeptNode{}, s.best, map[*group]string{}
	for _, m := range s.members {
		if answer.removed[m.index] || m.pin == "" && m.fullness() > looksSpare {
			continue
		}
		why := m.pin
		if why == "" {
			without := answer.clone()
			without.removed[m.index] = true
			if mayCheck && s.hasWorkLeft(1.2) && s.failed[without.key()] == "" {
				if _, err := s.check(without, false); err != nil {
					return nil, err
				}
				if s.best != answer {
					return s.explainKept(mayCheck)
				}
			}
			if byGroup[m.group] == "" {
				byGroup[m.group] = s.whyNeeded(without)
			}
			why = "without it, " + cmp.Or(s.failed[without.key()], byGroup[m.group])
		}
		kept = append(kept, report.KeptNode{Node: m.node.Name, Message: why, Pods: m.harmed, Cost: m.group.cost.amount()})
	}
	return kept, nil
}

func (s *sizer) whyNeeded(without *answer) string {
	if n := s.unmetNeed(without); n != nil {
		return n.why
	}
	if problems := s.pack(without); len(problems) > 0 {
		return problems[0].message
	}
	return "the answer has not been checked; size on the smaller cluster may find more"
}

func (s *sizer) report(kept []report.KeptNode) *report.SizeReport {
	if s.needs == nil {
		s.findNeeds()
	}
	_, bound := s.relax(outlook{})
	after, before := s.costOf(s.best), money(0)
	out := &report.SizeReport{
		TypeMeta: report.TypeMeta("SizeReport"), Survive: s.Survive, Kept: kept, Checked: s.checks, Pools: s.poolSizes(),
		Add: []report.Addition{}, Remove: []string{}, Replay: []string{}, Unmet: s.unmet(), Tied: s.tiedWorkloads(),
		Unplaceable: append([]report.Unplaceable{}, s.verdict.unplaceable...),
	}
	for i, count := range s.best.added {
		if g := s.groups[i]; count > 0 {
			out.Add = append(out.Add, report.Addition{Pool: g.pool, Type: g.typeName, Zone: g.zone, Spot: g.isSpot(), Count: count, Like: g.offer.Name})
			out.Replay = append(out.Replay, "--add-nodes", g.offer.Name+"="+strconv.Itoa(count))
		}
	}
	for i, m := range s.members {
		if i < len(s.Given.Nodes) {
			before += m.group.cost
		}
		if s.best.removed[i] {
			out.Remove, out.Replay = append(out.Remove, m.node.Name), append(out.Replay, "--drain", m.node.Name)
		}
	}
	if s.verdict.evictedWhole {
		// diff drains all nodes at once, which the steps of an answer do not.
		out.Replay = append(out.Replay, "--allow-downtime")
	}
	out.Cost = report.Cost{Unit: s.unit, Before: before.amount(), After: after.amount(), LowerBound: min(s.roundUp(bound), after).amount()}
	s.warnOfRisks(out.Pools)
	out.Input = s.Input()
	return out
}

// roundUp uses that every answer costs a multiple of what divides all prices.
func (s *sizer) roundUp(bound float64) money {
	var step money
	for _, g := range s.groups {
		for rest := g.cost; rest != 0; {
			step, rest = rest, step%rest
		}
	}
	return step * money(math.Ceil(bound*(1-1e-6)*million/float64(step)))
}

func (s *sizer) poolSizes() []report.PoolSize {
	sizes, counts := []report.PoolSize{}, s.counts(s.best)
	for i, g := range s.groups {
		at := slices.IndexFunc(sizes, func(p report.PoolSize) bool {
			return p.Name == g.pool && p.Type == g.typeName && p.Zone == g.zone && p.Spot == g.isSpot()
		})
		if at < 0 {
			at, sizes = len(sizes), append(sizes, report.PoolSize{Name: g.pool, Type: g.typeName, Zone: g.zone, Spot: g.isSpot()})
		}
		sizes[at].After += counts[i]
		for _, m := range g.members {
			if m.index < len(s.Given.Nodes) {
				sizes[at].Before++
			}
		}
	}
	slices.SortStableFunc(sizes, func(a, b report.PoolSize) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Zone, b.Zone), cmp.Compare(a.Type, b.Type))
	})
	return slices.DeleteFunc(sizes, func(p report.PoolSize) bool { return p.Before+p.After == 0 })
}

func (s *sizer) tiedWorkloads() []string {
	names := sets.New[string]()
	for _, w := range s.verdict.tied {
		names.Insert(w.String())
	}
	return sets.List(names)
}
