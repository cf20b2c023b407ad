package size

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// money is in millionths, so that equal costs are equal.
type money int64

const million = 1e6

func moneyOf(amount float64) money { return money(math.Round(amount * million)) }

func (m money) amount() float64 { return float64(m) / million }

// answer is a set of nodes. It is not changed once it has been checked.
type answer struct {
	// removed is by the index of a member, and added by that of a group.
	removed []bool
	added   []int
}

func (k *catalogue) unchanged() *answer {
	a := &answer{removed: make([]bool, len(k.members)), added: make([]int, len(k.groups))}
	for i, m := range k.members {
		a.removed[i] = m.mustGo
	}
	return a
}

func (a *answer) clone() *answer { return &answer{slices.Clone(a.removed), slices.Clone(a.added)} }

func (a *answer) key() string { return fmt.Sprint(a.removed, a.added) }

func (a *answer) changes() (total int) {
	for _, removed := range a.removed {
		if removed {
			total++
		}
	}
	for _, count := range a.added {
		total += count
	}
	return total
}

// counts returns the nodes of each group.
func (k *catalogue) counts(a *answer) []int {
	counts := slices.Clone(a.added)
	for i, m := range k.members {
		if !a.removed[i] {
			counts[m.group.index]++
		}
	}
	return counts
}

func (k *catalogue) costOf(a *answer) (total money) {
	for i, count := range k.counts(a) {
		total += money(count) * k.groups[i].cost
	}
	return total
}

// compare puts the cheaper answer first, and of equals the one that changes fewer nodes.
func (k *catalogue) compare(a, b *answer) int {
	return cmp.Or(cmp.Compare(k.costOf(a), k.costOf(b)), cmp.Compare(a.changes(), b.changes()))
}

// withCounts keeps the fullest nodes of each group, and adds those that it lacks.
func (k *catalogue) withCounts(counts []int) *answer {
	a := k.unchanged()
	for _, g := range k.groups {
		left := counts[g.index]
		for _, m := range g.members {
			if a.removed[m.index] = !m.isPinned() && (m.mustGo || m.clumps || left <= 0); !a.removed[m.index] {
				left--
			}
		}
		if g.offer != nil {
			a.added[g.index] = max(left, 0)
		}
	}
	return a
}

// grow gives the answer one more node of a group, and reports whether there was one to be had.
func (k *catalogue) grow(a *answer, g *group) bool {
	if k.limitOn(a, g) != nil {
		return false
	}
	for _, m := range g.members {
		if a.removed[m.index] && !m.mustGo && !m.clumps {
			a.removed[m.index] = false
			return true
		}
	}
	if g.offer != nil {
		a.added[g.index]++
	}
	return g.offer != nil
}

// limitOn returns the limit that one more node of a group would pass, or nil.
func (k *catalogue) limitOn(a *answer, g *group) *need {
	counts := k.counts(a)
	counts[g.index]++
	if i := slices.IndexFunc(k.limits, func(limit need) bool { return !limit.isMetBy(counts) }); i >= 0 {
		return &k.limits[i]
	}
	return nil
}

// shrunk returns the answer with one node fewer of a group, or nil if none may go.
func (k *catalogue) shrunk(a *answer, g *group) *answer {
	smaller := a.clone()
	if a.added[g.index] > 0 {
		smaller.added[g.index]--
		return smaller
	}
	for _, m := range slices.Backward(g.members) {
		if !a.removed[m.index] && !m.isPinned() {
			smaller.removed[m.index] = true
			return smaller
		}
	}
	return nil
}
