package policy

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// A side is a set of a role's shares, as bits. The nodes that are in just those shares are alike to them.
type side uint32

func sideOf(shares []*Share, node *corev1.Node) side {
	var s side
	for i, share := range shares {
		if share.HasNode(node) {
			s |= 1 << i
		}
	}
	return s
}

func (s side) has(share int) bool { return s>>share&1 == 1 }

// possibleSidesOf goes by the shares' selectors alone, as an autoscaler may add a node with any labels.
func possibleSidesOf(shares []*Share) (sides []side) {
	isPossible := func(pin Pin) bool { return canBeMet(pin) }
	for s := range side(1) << len(shares) {
		pin, possible := Pin{}, true
		// To be in a share leaves no choice, so those go first.
		for _, inShare := range []bool{true, false} {
			for i, share := range shares {
				if possible && s.has(i) == inShare {
					pin, possible = pin.extend(share.pins(inShare), isPossible)
				}
			}
		}
		if possible {
			sides = append(sides, s)
		}
	}
	return sides
}

// layout is where a workload's replicas are, as far as shares can tell.
type layout struct {
	shares   []*Share
	bySide   map[side]int
	replicas int
	have     []int
}

func newLayout(shares []*Share, bySide map[side]int) layout {
	l := layout{shares: shares, bySide: map[side]int{}, have: make([]int, len(shares))}
	for s, replicas := range bySide {
		l.add(s, replicas)
	}
	return l
}

func (l *layout) add(s side, replicas int) {
	l.bySide[s] += replicas
	l.replicas += replicas
	for i := range l.have {
		l.have[i] += replicas * int(s>>i&1)
	}
}

// misses is by share. An earlier share wins a conflict, so two of these compare as slices do.
func (l *layout) misses() []int {
	misses := make([]int, len(l.shares))
	for i, share := range l.shares {
		misses[i] = share.Miss(l.have[i], l.replicas)
	}
	return misses
}

func (l *layout) missesWith(s side) []int {
	l.add(s, +1)
	defer l.add(s, -1)
	return l.misses()
}

// bestMoveFrom returns the side that a replica had best go to, and the misses then.
func (l *layout) bestMoveFrom(from side, sides []side) (to side, misses []int) {
	to, misses = from, l.misses()
	l.add(from, -1)
	defer l.add(from, +1)
	for _, s := range sides {
		if with := l.missesWith(s); slices.Compare(with, misses) < 0 {
			to, misses = s, with
		}
	}
	return to, misses
}

// betterMove finds a move of one replica that brings the layout closer to its shares.
func (l *layout) betterMove(sides []side) (from, to side, found bool) {
	for _, from := range slices.Sorted(maps.Keys(l.bySide)) {
		if l.bySide[from] == 0 {
			continue
		}
		if to, _ := l.bestMoveFrom(from, sides); to != from {
			return from, to, true
		}
	}
	return 0, 0, false
}

// isOff reports whether a share is missed that no earlier one overrules.
func (l *layout) isOff(sides []side) bool {
	for i, miss := range l.misses() {
		helps := func(s side) bool { return s.has(i) == (l.shares[i].AtLeast != nil) }
		if miss > 0 && !slices.ContainsFunc(sides, helps) {
			return true
		}
	}
	_, _, found := l.betterMove(sides)
	return found
}
