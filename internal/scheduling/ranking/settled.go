package ranking

import (
	"math"

	fwk "k8s.io/kube-scheduler/framework"
)

// MayImprove judges a replica that is bound on home, without taking it off. The ranking must be
// that of a new pod just like it. It returns false only if, by each of the rules that asked picks,
// no node of the role would be better. Shares are not judged.
func (r *Ranking) MayImprove(home fwk.NodeInfo, asked func(Rule) bool) bool {
	x := r.candidate.index
	slot, slots := x.slotOf(home), x.slotsOf(r.candidate.Role)
	for i := range r.criteria {
		criterion := &r.criteria[i]
		if !asked(criterion.Rule) || criterion.Rule == RuleShares {
			continue
		}
		if criterion.sums == nil && criterion.cost(slot) > criterion.lowest.of(slots, criterion.cost) {
			return true
		}
		for j := range criterion.sums {
			t := &criterion.sums[j]
			if t.at(slot)-t.ownAt(slot) > t.lowest.of(slots, t.at) {
				return true
			}
		}
	}
	return false
}

// lowestCost remembers the lowest cost among the role's nodes.
type lowestCost struct {
	known bool
	cost  int64
}

func (l *lowestCost) of(slots []int32, cost func(int32) int64) int64 {
	if !l.known {
		l.known, l.cost = true, math.MaxInt64
		for _, slot := range slots {
			l.cost = min(l.cost, cost(slot))
		}
	}
	return l.cost
}

// Costs returns a node's cost by each criterion but the shares and pack. Lower is better, as slices compare.
func (r *Ranking) Costs(node fwk.NodeInfo) []int64 {
	slot := r.candidate.index.slotOf(node)
	var costs []int64
	for i := range r.criteria {
		if rule := r.criteria[i].Rule; rule != RuleShares && rule != RulePack {
			costs = append(costs, r.criteria[i].cost(slot))
		}
	}
	return costs
}
