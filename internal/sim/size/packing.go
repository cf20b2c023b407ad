package size

import (
	"cmp"
	"maps"
	"slices"

	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/sim"
)

// sampleSize is how many nodes with room the packing model compares for one pod.
const sampleSize = 16

// packing is a rough and quick picture of a scheduler that spreads. It knows only room, the places of a
// demand, and replicas that keep apart.
type packing struct {
	bins []*bin
	// binsFor holds the bins of a set of places, and next where the last search of them ended.
	binsFor map[*places][]*bin
	next    int
}

type bin struct {
	group *group
	free  amounts
	pods  []*demand
	lost  bool
}

func (b *bin) takes(d *demand) bool {
	return !b.lost && b.free.holds(d.size) &&
		!(d.onePerNode && slices.ContainsFunc(b.pods, func(other *demand) bool { return other.pod.Workload == d.pod.Workload }))
}

func (b *bin) emptiness() float64 {
	return b.free[0]/max(b.group.room[0], 1) + b.free[1]/max(b.group.room[1], 1)
}

func (b *bin) put(d *demand) {
	b.free.add(d.size, -1)
	b.pods = append(b.pods, d)
}

// place returns the bins that it used, in order, and the demands that fit nowhere.
func (p *packing) place(demands []*demand) (used []*bin, left []*demand) {
	hopeless := map[*sim.Workload]bool{}
	for _, d := range demands {
		bins, known := p.binsFor[d.places]
		if !known {
			bins = slices.DeleteFunc(slices.Clone(p.bins), func(b *bin) bool { return !d.places.has[b.group.index] })
			p.binsFor[d.places] = bins
		}
		var best *bin
		for i, seen := 0, 0; i < len(bins) && seen < sampleSize && !hopeless[d.pod.Workload]; i++ {
			p.next++
			if b := bins[p.next%len(bins)]; b.takes(d) {
				if seen++; best == nil || b.emptiness() > best.emptiness() {
					best = b
				}
			}
		}
		if best == nil {
			hopeless[d.pod.Workload], left = true, append(left, d)
			continue
		}
		best.put(d)
		used = append(used, best)
	}
	return used, left
}

// lose returns the demands that find no room without some bins, and leaves all as it was.
func (p *packing) lose(bins []*bin) []*demand {
	var displaced []*demand
	for _, b := range bins {
		b.lost, displaced = true, append(displaced, b.pods...)
	}
	slices.SortStableFunc(displaced, func(a, b *demand) int { return slices.Compare(a.size, b.size) })
	used, left := p.place(displaced)
	for _, b := range used {
		last := len(b.pods) - 1
		b.free.add(b.pods[last].size, 1)
		b.pods = b.pods[:last]
	}
	for _, b := range bins {
		b.lost = false
	}
	return left
}

// pack returns the problems that the model foresees for an answer.
func (s *sizer) pack(a *answer) []problem {
	p, binOf := &packing{binsFor: map[*places][]*bin{}}, map[*member]*bin{}
	for i, m := range s.members {
		if !a.removed[i] {
			binOf[m] = &bin{group: m.group, free: slices.Clone(m.room)}
			p.bins = append(p.bins, binOf[m])
		}
	}
	for i, count := range a.added {
		for range count {
			p.bins = append(p.bins, &bin{group: s.groups[i], free: slices.Clone(s.groups[i].room)})
		}
	}
	var waiting, evicted []*demand
	for _, d := range s.demands {
		switch {
		case d.home == nil && !d.mayNeedNoRoom:
			waiting = append(waiting, d)
		case binOf[d.home] != nil:
			binOf[d.home].put(d)
		case !d.mayNeedNoRoom:
			evicted = append(evicted, d)
		}
	}
	_, left := p.place(append(waiting, evicted...))
	if problems := s.foresee(left, fault.Pending, ""); len(problems) > 0 || s.Survive == SurviveNothing {
		return problems
	}
	for _, bins := range s.likelyOutages(p) {
		if problems := s.foresee(p.lose(bins), fault.Outage, bins[0].group.domain); len(problems) > 0 {
			return problems
		}
	}
	return nil
}

// likelyOutages returns the bins of each domain. Of single nodes, it takes from each group the one with the most
// load and the one with the largest pod.
func (s *sizer) likelyOutages(p *packing) (outages [][]*bin) {
	byDomain, byGroup := map[string][]*bin{}, make([][]*bin, len(s.groups))
	for _, b := range p.bins {
		byDomain[b.group.domain], byGroup[b.group.index] = append(byDomain[b.group.domain], b), append(byGroup[b.group.index], b)
	}
	if s.Survive != byNode {
		for _, domain := range slices.Sorted(maps.Keys(byDomain)) {
			outages = append(outages, byDomain[domain])
		}
		return outages
	}
	largestPod := func(b *bin) (cpu float64) {
		for _, d := range b.pods {
			cpu = max(cpu, d.size[0])
		}
		return cpu
	}
	for _, bins := range byGroup {
		if len(bins) > 0 {
			outages = append(outages, []*bin{slices.MinFunc(bins, func(a, b *bin) int { return cmp.Compare(a.emptiness(), b.emptiness()) })},
				[]*bin{slices.MaxFunc(bins, func(a, b *bin) int { return cmp.Compare(largestPod(a), largestPod(b)) })})
		}
	}
	return outages
}

func (s *sizer) foresee(left []*demand, kind fault.Kind, domain string) (problems []problem) {
	for _, d := range left {
		found := problem{problemKey: problemKey{kind, d.pod.Workload, domain}, demand: d, isForeseen: true, message: "pods of " + d.pod.Workload.String() + " are unlikely to find room"}
		mayBeTied := d.goesByOthers && kind == fault.Outage
		if _, waived := s.waived[found.problemKey]; !waived && !mayBeTied && len(s.groupsFor(found)) > 0 {
			problems = append(problems, found)
		}
	}
	return problems
}
