package size

import (
	"context"
	"errors"
	"math"
	"slices"
)

const (
	// patience is how often nodes are added for a problem, with no effect, before it counts as one that nodes do not mend.
	patience = 3
	// maxRepairs bounds the rounds in which one guess gets more nodes.
	maxRepairs = 12
)

// search first makes sure of some answer, and then looks for cheaper ones.
func (s *sizer) search(ctx context.Context) error {
	if err := s.findFirstAnswer(); err != nil {
		return err
	}
	s.findNeeds()
	for i, guess := range s.guesses(ctx) {
		if i > 0 && !s.hasWorkLeft(0.3) {
			break
		}
		if err := s.repairUntilPassed(guess); err != nil {
			return err
		}
	}
	if err := s.descend(ctx); err != nil {
		return err
	}
	return errors.Join(s.enumerate(ctx), ctx.Err())
}

// hasWorkLeft reports whether one more check fits in a part of the search's work. A large cluster gets a
// few checks, and a small one some hundreds.
func (s *sizer) hasWorkLeft(part float64) bool {
	// A check costs about one cycle for each pod. The extra cycles shrink as cycles get dearer.
	const checksOfAnyCluster, extraCycles, podsThatHalveThem = 6, 200_000, 50
	pods := float64(len(s.demands))
	return float64(s.work)+pods < part*(checksOfAnyCluster*pods+extraCycles/(1+pods/podsThatHalveThem))
}

// findFirstAnswer keeps every node and adds more until the check passes. It waives what that does not mend.
func (s *sizer) findFirstAnswer() error {
	for s.best == nil {
		for _, m := range s.members {
			m.clumps = false
		}
		if err := s.growUntilPassedOrWaived(s.unchanged()); err != nil {
			return err
		}
	}
	return nil
}

func (s *sizer) growUntilPassedOrWaived(a *answer) error {
	s.repairByModel(a)
	fewest, stalled := map[problemKey]int{}, map[problemKey]int{}
	for {
		problems, err := s.check(a, true)
		if err != nil || len(problems) == 0 {
			return err
		}
		counts, longest := map[problemKey]int{}, 0
		for _, found := range problems {
			counts[found.problemKey]++
		}
		for key, count := range counts {
			if least, seen := fewest[key]; !seen || count < least {
				fewest[key], stalled[key] = count, 0
			} else {
				stalled[key]++
			}
			longest = max(longest, stalled[key])
		}
		changed, waived := s.repair(a, problems, 1<<longest), false
		for _, found := range problems {
			if !changed || stalled[found.problemKey] > patience {
				s.waive(a, found)
				waived = true
			}
		}
		if waived {
			return nil
		}
	}
}

// repairByModel reports whether the packing model foresees no problem in the end.
func (s *sizer) repairByModel(a *answer) bool {
	for round := range 3 * maxRepairs {
		problems := s.pack(a)
		if len(problems) == 0 {
			return true
		}
		if !s.repair(a, problems, 1+round/6) {
			break
		}
	}
	return false
}

func (s *sizer) repairUntilPassed(a *answer) error {
	for round := 0; round < maxRepairs && s.compare(a, s.best) < 0; round++ {
		problems, err := s.check(a, true)
		if err != nil || len(problems) == 0 || !s.repair(a, problems, 1+round) {
			return err
		}
	}
	return nil
}

// guesses rounds the linear program's solutions for several outlooks, and fits them to the packing model. The cheapest comes first.
func (s *sizer) guesses(ctx context.Context) []*answer {
	var guesses []*answer
	for _, maxCPU := range s.sizeClasses() {
		for _, waste := range []float64{0, 0.25, 0.5, 1} {
			if ctx.Err() != nil {
				return nil
			}
			parts, _ := s.relax(outlook{waste, maxCPU})
			if guess := s.withCounts(s.round(parts)); s.repairByModel(guess) && s.isWithinLimits(guess) {
				guesses = append(guesses, guess)
			}
		}
	}
	slices.SortStableFunc(guesses, s.compare)
	return slices.CompactFunc(guesses, func(a, b *answer) bool { return a.key() == b.key() })
}

func (s *sizer) isWithinLimits(a *answer) bool {
	counts := s.counts(a)
	return !slices.ContainsFunc(s.limits, func(limit need) bool { return !limit.isMetBy(counts) })
}

// sizeClasses returns a few of the nodes' sizes, the largest first. Large nodes waste less, but cost more to lose.
func (s *sizer) sizeClasses() []float64 {
	var sizes, classes []float64
	for _, g := range s.groups {
		sizes = append(sizes, max(g.room[0], 1))
	}
	slices.Sort(sizes)
	for _, size := range slices.Backward(sizes) {
		if len(classes) == 0 || size < 0.6*classes[len(classes)-1] && len(classes) < 4 {
			classes = append(classes, size)
		}
	}
	return classes
}

// round takes the nearest whole counts, and then evens out the zones, to which the program is blind.
func (s *sizer) round(parts []float64) []int {
	counts := make([]int, len(parts))
	for i, part := range parts {
		counts[i] = int(math.Round(part))
	}
	misses := func() (missed int) {
		for i := range s.needs {
			if !s.needs[i].isMetBy(counts) {
				missed++
			}
		}
		return missed
	}
	for _, from := range s.groups {
		for _, to := range s.groups {
			if to.offer == nil || from.pool != to.pool || from.typeName != to.typeName || from.cost != to.cost {
				continue
			}
			for step := (counts[from.index] - counts[to.index]) / 2; step > 0; step /= 2 {
				// That must change no more nodes: either both are new, or neither is.
				moved := min(step, (counts[from.index]-counts[to.index])/2, max(counts[from.index]-len(from.members), len(to.members)-counts[to.index]))
				if moved <= 0 {
					continue
				}
				before := misses()
				counts[from.index], counts[to.index] = counts[from.index]-moved, counts[to.index]+moved
				if misses() > before {
					counts[from.index], counts[to.index] = counts[from.index]+moved, counts[to.index]-moved
				}
			}
		}
	}
	return counts
}

// descend takes one node from the best answer, or swaps it for a cheaper one, for as long as that passes.
func (s *sizer) descend(ctx context.Context) error {
	for improved := true; improved && s.hasWorkLeft(0.5); {
		start := s.best
		for _, next := range s.neighbours(start) {
			if s.best != start || !s.hasWorkLeft(0.5) || ctx.Err() != nil {
				break
			}
			if s.failed[next.key()] != "" || s.unmetNeed(next) != nil {
				continue
			}
			if _, err := s.check(next, false); err != nil {
				return err
			}
		}
		improved = s.best != start
	}
	return nil
}

func (s *sizer) neighbours(a *answer) (all []*answer) {
	for _, g := range s.groups {
		smaller := s.shrunk(a, g)
		if smaller == nil {
			continue
		}
		all = append(all, smaller)
		for _, other := range s.groups {
			if swapped := smaller.clone(); other.cost < g.cost && other.pool == g.pool && other.zone == g.zone && s.grow(swapped, other) {
				all = append(all, swapped)
			}
		}
	}
	slices.SortStableFunc(all, s.compare)
	return all
}
