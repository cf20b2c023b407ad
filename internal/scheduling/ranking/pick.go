package ranking

import (
	"cmp"
	"slices"

	fwk "k8s.io/kube-scheduler/framework"
)

// StockScores are the last rule, for a pod whose scores depend only on its shape and the node.
type StockScores struct {
	// Shape is the same for pods that every node scores alike.
	Shape string
	// Of returns each node's weighted total.
	Of func([]fwk.NodeInfo) []int64
}

// scoreTable holds one shape's scores by slot. A score holds until its node's generation changes.
type scoreTable struct {
	scores, generations []int64
}

func (x *Index) scoreTable(shape string) *scoreTable {
	return x.facts.scores.get(shape, func() *scoreTable {
		return &scoreTable{scores: make([]int64, len(x.nodes)), generations: slices.Repeat([]int64{-1}, len(x.nodes))}
	})
}

// UpstreamSample returns how many nodes the stock scheduler scores by default.
func UpstreamSample(nodes int) int { return max(100, nodes*max(50-nodes/125, 5)/100) }

// Pick returns the feasible node that ranks first, by all rules and then by name, or nil if no
// node is feasible. It scores only the nodes that changed since it last saw the pod's shape, and
// nearly always filters one node.
//
// It returns false where other pods' affinity to this pod tells the best nodes apart. That score
// is scaled over the feasible nodes, so it needs Search.
func (r *Ranking) Pick(stock StockScores, feasible Filter) (best fwk.NodeInfo, decided bool) {
	x := r.candidate.index
	table := x.scoreTable(stock.Shape)
	x.retire(r)
	affinity := r.candidate.otherPodsAffinity()
	defer affinity.recycle()
	decided = true
	eachTier(r.candidate.nodesMeeting(nodeRules{affinity: true, taints: true}).slots, r.criteria, func(tier []int32) bool {
		if len(affinity) > 0 && slices.ContainsFunc(tier, func(slot int32) bool { return affinity.at(slot) != affinity.at(tier[0]) }) {
			decided = false
			return true
		}
		best = table.pick(x, tier, stock, feasible)
		return best != nil
	})
	return best, decided
}

// retire recycles the sums of the cycle before this one.
func (x *Index) retire(current *Ranking) {
	if x.picked != nil && x.picked != current {
		for _, criterion := range x.picked.criteria {
			criterion.sums.recycle()
		}
	}
	x.picked = current
}

func (t *scoreTable) pick(x *Index, tier []int32, stock StockScores, feasible Filter) fwk.NodeInfo {
	if len(tier) == 1 {
		return firstFeasible(x, tier, feasible)
	}
	nameOrder := x.nameOrder()
	bestFirst := func(a, b int32) int {
		return cmp.Or(cmp.Compare(t.scores[b], t.scores[a]), int(nameOrder[a]-nameOrder[b]))
	}
	// A new shape's first cycles score no more nodes than upstream would, so none is slower than upstream's.
	for limit := UpstreamSample(len(x.nodes)); len(tier) > 0; limit *= 2 {
		scored, unscored := t.refresh(x, tier, limit, stock)
		best := scored[0]
		for _, slot := range scored {
			if t.scores[slot] > t.scores[best] || t.scores[slot] == t.scores[best] && nameOrder[slot] < nameOrder[best] {
				best = slot
			}
		}
		node := firstFeasible(x, []int32{best}, feasible)
		if node == nil {
			node = firstFeasible(x, slices.SortedFunc(slices.Values(scored), bestFirst)[1:], feasible)
		}
		if node != nil {
			return node
		}
		tier = unscored
	}
	return nil
}

// refresh scores up to limit of the slots whose score is out of date.
func (t *scoreTable) refresh(x *Index, slots []int32, limit int, stock StockScores) (scored, unscored []int32) {
	var stale []int32
	for _, slot := range slots {
		if t.generations[slot] != x.generations[slot] {
			stale = append(stale, slot)
		}
	}
	if len(stale) > limit {
		// The samples go round the nodes, so that pods whose shapes never repeat still see them all.
		start, _ := slices.BinarySearch(stale, x.cursor)
		stale = slices.Concat(stale[start:], stale[:start])
		stale, unscored = stale[:limit], stale[limit:]
		x.cursor = unscored[0]
		slices.Sort(unscored)
	}
	if len(stale) > 0 {
		for i, score := range stock.Of(x.infosAt(stale)) {
			t.scores[stale[i]], t.generations[stale[i]] = score, x.generations[stale[i]]
		}
	}
	if len(unscored) == 0 {
		return slots, nil
	}
	return slices.DeleteFunc(slices.Clone(slots), func(slot int32) bool { return t.generations[slot] != x.generations[slot] }), unscored
}

// firstFeasible asks in batches that grow while nodes are refused.
func firstFeasible(x *Index, slots []int32, feasible Filter) fwk.NodeInfo {
	for size := 1; len(slots) > 0; size *= 2 {
		batch := x.infosAt(slots[:min(size, len(slots))])
		if i := slices.Index(feasible(batch), true); i >= 0 {
			return batch[i]
		}
		slots = slots[len(batch):]
	}
	return nil
}

// ForgetScores drops the stock scores that Pick has kept.
func (r *Ranking) ForgetScores() { r.candidate.index.facts.scores = bounded[*scoreTable]{} }
