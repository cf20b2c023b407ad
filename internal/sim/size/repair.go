package size

import (
	"cmp"
	"slices"

	"github.com/role-scheduler/role-scheduler/internal/fault"
)

// groupsFor returns the groups whose nodes could mend a problem, those that hold such pods most cheaply first.
func (s *sizer) groupsFor(found problem) []*group {
	d := found.demand
	if d == nil {
		return nil
	}
	groups := slices.DeleteFunc(slices.Clone(s.groups), func(g *group) bool { return !d.places.has[g.index] || found.domain != "" && g.domain == found.domain })
	slices.SortStableFunc(groups, func(a, b *group) int { return cmp.Compare(a.cost, b.cost) })
	return groups
}

// repair adds nodes to an answer for its problems, times over. It reports whether it could change anything.
func (s *sizer) repair(a *answer, problems []problem, times int) (changed bool) {
	// Outages come one at a time, so each starts with all the added nodes empty. spare holds their room for
	// one outage, and left counts its pods that still need some.
	var added []*bin
	spare, left := map[string][]*bin{}, map[string]float64{}
	for _, found := range problems {
		if found.demand != nil {
			left[found.domain]++
		}
	}
	for _, found := range problems {
		if found.kind == fragile && s.breakUp(a, found) || s.restoreHome(a, found) {
			changed = true
			continue
		}
		if found.demand == nil {
			continue
		}
		if _, started := spare[found.domain]; !started {
			for _, b := range added {
				spare[found.domain] = append(spare[found.domain], &bin{group: b.group, free: slices.Clone(b.group.room)})
			}
		}
		groups := s.groupsFor(found)
		if found.remedy != nil && found.demand.goesByOthers {
			groups = slices.DeleteFunc(groups, func(g *group) bool { return g.zone != found.remedy.zone || g.pool != found.remedy.pool })
		}
		left[found.domain]--
		if i := slices.IndexFunc(spare[found.domain], func(b *bin) bool { return slices.Contains(groups, b.group) && b.takes(found.demand) }); i >= 0 {
			spare[found.domain][i].put(found.demand)
			continue
		}
		for range times {
			if g := s.growBest(a, groups, found.demand, left[found.domain]+1); g != nil {
				fresh := &bin{group: g, free: slices.Clone(g.room)}
				fresh.put(found.demand)
				changed, added, spare[found.domain] = true, append(added, fresh), append(spare[found.domain], fresh)
			}
		}
	}
	return changed
}

// growBest adds the node that holds that many such pods most cheaply, in the zone that has the fewest. It returns nil if there is none.
func (s *sizer) growBest(a *answer, groups []*group, d *demand, pods float64) *group {
	counts, inZone := s.counts(a), map[string]int{}
	for i, g := range s.groups {
		inZone[g.pool+"/"+g.zone] += counts[i]
	}
	costOfOne := func(g *group) float64 {
		if d.onePerNode {
			return float64(g.cost)
		}
		return float64(g.cost) / min(g.room.times(d.size), pods)
	}
	// A node that need not be removed is better than a new one.
	lacks := func(g *group) int { return min(counts[g.index]-len(g.members), 0) }
	slices.SortStableFunc(groups, func(x, y *group) int {
		return cmp.Or(cmp.Compare(costOfOne(x), costOfOne(y)), cmp.Compare(max(lacks(x), -1), max(lacks(y), -1)), cmp.Compare(inZone[x.pool+"/"+x.zone], inZone[y.pool+"/"+y.zone]))
	})
	for _, g := range groups {
		if s.grow(a, g) {
			return g
		}
	}
	return nil
}

// breakUp removes a node of a workload whose replicas stand together as they did before. Nothing else moves them.
func (s *sizer) breakUp(a *answer, found problem) bool {
	var best *member
	for _, p := range found.workload.Replicas() {
		d := s.demandOfPod[p]
		if d == nil || d.home == nil || a.removed[d.home.index] {
			return false
		}
		if !d.home.isPinned() && (best == nil || d.home.fullness() < best.fullness()) {
			best = d.home
		}
	}
	if best == nil || len(s.groupsFor(found)) == 0 {
		return false
	}
	best.clumps, a.removed[best.index] = true, true
	return true
}

// restoreHome keeps a node that the workload's pods were on, for a problem that more room does not mend.
func (s *sizer) restoreHome(a *answer, found problem) bool {
	needsRoom := found.remedy != nil || slices.Contains([]fault.Kind{fault.Outage, fault.Unrollable, fault.Preempted, fragile}, found.kind)
	if needsRoom || found.isForeseen {
		return false
	}
	for _, p := range found.workload.Replicas() {
		if d := s.demandOfPod[p]; d != nil && d.home != nil && a.removed[d.home.index] && !d.home.mustGo {
			a.removed[d.home.index] = false
			return true
		}
	}
	return false
}
