package size

import (
	"fmt"
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/sim"
)

const (
	tolerance = 1e-9
	// maxShapes and maxDomains bound the needs. Leaving some out only makes the bound lower.
	maxShapes, maxDomains = 200, 12
)

// need is a condition that every answer meets: what its nodes give adds up to the least.
type need struct {
	// gives is by the index of a group.
	gives []float64
	least float64
	// lessOne is set where that must hold without any one node.
	lessOne bool
	// resource is the index of what is added up, or -1 for a count of pods.
	resource int
	why      string
}

func (n *need) isMetBy(counts []int) bool {
	var total, largest float64
	for i, count := range counts {
		if count > 0 {
			total, largest = total+n.gives[i]*float64(count), max(largest, n.gives[i])
		}
	}
	if n.lessOne {
		total -= largest
	}
	return total >= n.least-tolerance*math.Abs(n.least)
}

// batch is demands that are alike.
type batch struct {
	*demand
	// where is the demand's places, and also the group of a pod that may stay where no new one would go.
	where *places
	count int
}

// findNeeds is for the cluster as it will be, and for each outage.
func (s *sizer) findNeeds() {
	s.needs = slices.Clone(s.limits)
	isWaived := sets.New[*sim.Workload]()
	for key := range s.waived {
		isWaived.Insert(key.workload)
	}
	s.addNeeds("", false, func(*group) bool { return true }, func(d *demand) bool { return d.home != nil || !isWaived.Has(d.pod.Workload) })
	mustReturn := func(lost func(*group) bool) func(*demand) bool {
		return func(d *demand) bool {
			return !d.goesByOthers && !isWaived.Has(d.pod.Workload) && slices.ContainsFunc(s.groups, func(g *group) bool { return d.places.has[g.index] && !lost(g) })
		}
	}
	domains := sets.New[string]()
	for _, g := range s.groups {
		domains.Insert(g.domain)
	}
	switch {
	case s.Survive == byNode:
		// A pod that only a node which cannot be copied takes is tied to it.
		s.addNeeds(" after the loss of a node", true, func(*group) bool { return true }, mustReturn(func(g *group) bool { return g.offer == nil }))
	case s.Survive != SurviveNothing && domains.Len() <= maxDomains:
		for _, domain := range sets.List(domains) {
			s.addNeeds(" after the loss of "+domain, false, func(g *group) bool { return g.domain != domain }, mustReturn(func(g *group) bool { return g.domain == domain }))
		}
	}
}

// addNeeds adds what the demands that count need of the groups that are up.
func (s *sizer) addNeeds(when string, lessOne bool, isUp func(*group) bool, counts func(*demand) bool) {
	batches := s.batches(isUp, counts, when == "")
	add := func(where *places, resource int, least float64, why string, gives func(*group) float64) {
		n := need{gives: make([]float64, len(s.groups)), least: least, lessOne: lessOne, resource: resource, why: why + when}
		for i, g := range s.groups {
			if where.has[i] {
				n.gives[i] = gives(g)
			}
		}
		if least > 0 {
			s.needs = append(s.needs, n)
		}
	}
	all := &places{make([]bool, len(s.groups))}
	wheres := []*places{all}
	for _, b := range batches {
		for i, has := range b.where.has {
			all.has[i] = all.has[i] || has
		}
		if len(wheres) < maxShapes && !slices.Contains(wheres, b.where) {
			wheres = append(wheres, b.where)
		}
	}
	for _, where := range wheres {
		total := make(amounts, len(s.resources))
		for _, b := range confinedTo(where, batches) {
			total.add(b.size, float64(b.count))
		}
		for r, name := range s.resources {
			add(where, r, total[r], "there would be too little "+string(name), func(g *group) float64 { return g.room[r] })
		}
	}
	// A node holds only whole pods.
	for _, b := range batches[:min(len(batches), maxShapes)] {
		asLarge := 0
		for _, other := range confinedTo(b.where, batches) {
			if other.size.holds(b.size) {
				asLarge += other.count
			}
		}
		add(b.where, -1, float64(asLarge), "there would be too few places for pods like those of "+b.pod.Workload.String(), func(g *group) float64 { return g.room.times(b.size) })
		if b.onePerNode {
			add(b.where, -1, float64(b.count), "there would be too few nodes for the replicas of "+b.pod.Workload.String(), func(*group) float64 { return 1 })
		}
	}
}

func confinedTo(where *places, batches []*batch) (confined []*batch) {
	isWithin := map[*places]bool{}
	for _, b := range batches {
		if _, known := isWithin[b.where]; !known {
			isWithin[b.where] = b.where.within(where)
		}
		if isWithin[b.where] {
			confined = append(confined, b)
		}
	}
	return confined
}

// batches returns the largest pods first. Shares give way in an outage, so they count only withShares.
func (s *sizer) batches(isUp func(*group) bool, counts func(*demand) bool, withShares bool) []*batch {
	type likeness struct {
		places      *places
		share       *rule
		stays       *group
		cpu, memory float64
		others      string
		// apart is set for a workload whose pods keep apart.
		apart *sim.Workload
	}
	intern, byLikeness, counted := s.internPlaces(), map[likeness]*batch{}, map[*sim.Workload]map[*places]bool{}
	var batches []*batch
	for _, d := range s.demands {
		if counted[d.pod.Workload] == nil {
			counted[d.pod.Workload] = map[*places]bool{}
		}
		if _, known := counted[d.pod.Workload][d.places]; !known {
			counted[d.pod.Workload][d.places] = counts(d)
		}
		if d.mayNeedNoRoom || !counted[d.pod.Workload][d.places] {
			continue
		}
		like := likeness{places: d.places, cpu: d.size[0], memory: d.size[1]}
		if len(d.size) > 3 {
			like.others = fmt.Sprint(d.size)
		}
		if d.home != nil && !d.places.has[d.home.group.index] {
			like.stays = d.home.group
		} else if withShares {
			like.share = d.shareRule
		}
		if d.onePerNode {
			like.apart = d.pod.Workload
		}
		if byLikeness[like] == nil {
			where := intern(func(g *group) bool {
				onItsSide := like.share == nil || g.admits[like.share.index] || !g.admits[d.rule.index]
				return isUp(g) && (d.places.has[g.index] && onItsSide || g == like.stays)
			})
			byLikeness[like] = &batch{demand: d, where: where}
			if slices.Contains(where.has, true) {
				batches = append(batches, byLikeness[like])
			}
		}
		byLikeness[like].count++
	}
	slices.SortStableFunc(batches, func(a, b *batch) int { return slices.Compare(b.size, a.size) })
	return batches
}

// unmetNeed returns nil if the answer meets all.
func (s *sizer) unmetNeed(a *answer) *need {
	counts := s.counts(a)
	for i := range s.needs {
		if !s.needs[i].isMetBy(counts) {
			return &s.needs[i]
		}
	}
	return nil
}
