package ranking

import (
	"maps"
	"math"
	"slices"
	"sync"

	fwk "k8s.io/kube-scheduler/framework"
)

// Filter reports, for each node of a batch, whether the pod fits there.
type Filter func(batch []fwk.NodeInfo) []bool

// OneByOne makes a Filter of a test for one node.
func OneByOne(fits func(fwk.NodeInfo) bool) Filter {
	return func(batch []fwk.NodeInfo) []bool {
		results := make([]bool, len(batch))
		for i, node := range batch {
			results[i] = fits(node)
		}
		return results
	}
}

// Search returns up to limit feasible nodes that no feasible node beats, or none if no node of
// the pod's role is feasible. It asks about the best nodes first, and about worse ones only when
// all better ones were refused.
func (r *Ranking) Search(limit int, feasible Filter) []fwk.NodeInfo {
	x := r.candidate.index
	slots := x.slotsOf(r.candidate.Role)
	start, _ := slices.BinarySearch(slots, x.cursor)
	s := search{index: x, limit: limit, feasible: feasible, stoppedAt: x.cursor}
	eachTier(slices.Concat(slots[start:], slots[:start]), r.criteria, s.filter)
	x.cursor = s.stoppedAt
	return s.found
}

// Improves returns the rule on which the best feasible node beats home, or false if none does.
func (r *Ranking) Improves(home fwk.NodeInfo, feasible Filter) (Rule, bool) {
	x := r.candidate.index
	homeSlot := x.slotOf(home)
	var better []int32
	for _, slot := range x.slotsOf(r.candidate.Role) {
		if difference, differ := r.compare(slot, homeSlot); differ && difference.A < difference.B {
			better = append(better, slot)
		}
	}
	s := search{index: x, limit: 1, feasible: feasible}
	if !eachTier(better, r.criteria, s.filter) {
		return 0, false
	}
	difference, _ := r.Compare(s.found[0], home)
	return difference.Rule, true
}

type search struct {
	index    *Index
	limit    int
	feasible Filter
	found    []fwk.NodeInfo
	// stoppedAt is the slot after the last of a full sample.
	stoppedAt int32
}

// eachTier splits the slots by one criterion after another, and visits the tiers of slots that tie
// on all of them, best first, until visit returns true. It leaves slots as it is, and visit may not keep a tier.
func eachTier(slots []int32, criteria []Criterion, visit func(tier []int32) bool) bool {
	if len(criteria) == 0 || len(slots) <= 1 {
		return len(slots) > 0 && visit(slots)
	}
	cost := criteria[0].cost
	// The cheapest tier nearly always has a feasible node, and finding it needs no sort.
	buffer, _ := tierBuffers.Get().(*[]int32)
	defer tierBuffers.Put(buffer)
	*buffer = slices.Grow((*buffer)[:0], len(slots))
	cheapest, lowest := cheapestOf(slots, cost, *buffer)
	if eachTier(cheapest, criteria[1:], visit) {
		return true
	}
	return len(cheapest) < len(slots) && slices.ContainsFunc(tiersAbove(lowest, slots, cost), func(tier []int32) bool {
		return eachTier(tier, criteria[1:], visit)
	})
}

var tierBuffers = sync.Pool{New: func() any { return new([]int32) }}

func cheapestOf(slots []int32, cost func(int32) int64, buffer []int32) (cheapest []int32, lowest int64) {
	cheapest, lowest = buffer, math.MaxInt64
	for _, slot := range slots {
		switch c := cost(slot); {
		case c < lowest:
			cheapest, lowest = append(cheapest[:0], slot), c
		case c == lowest:
			cheapest = append(cheapest, slot)
		}
	}
	return cheapest, lowest
}

// tiersAbove groups the slots that cost more than floor by cost, cheapest first.
func tiersAbove(floor int64, slots []int32, cost func(int32) int64) [][]int32 {
	byCost := map[int64][]int32{}
	for _, slot := range slots {
		if c := cost(slot); c > floor {
			byCost[c] = append(byCost[c], slot)
		}
	}
	tiers := make([][]int32, 0, len(byCost))
	for _, c := range slices.Sorted(maps.Keys(byCost)) {
		tiers = append(tiers, byCost[c])
	}
	return tiers
}

// filter checks the slots in batches until the sample is full. Batches grow when many nodes are refused.
// It reports whether any was feasible.
func (s *search) filter(slots []int32) bool {
	for asked := 0; len(slots) > 0; {
		size := max(s.limit-len(s.found), asked/4)
		batch := s.index.infosAt(slots[:min(size, len(slots))])
		for i, fits := range s.feasible(batch) {
			if fits {
				s.found = append(s.found, batch[i])
			}
			if len(s.found) == s.limit {
				s.stoppedAt = slots[i] + 1
				return true
			}
		}
		slots, asked = slots[len(batch):], asked+len(batch)
	}
	return len(s.found) > 0
}
