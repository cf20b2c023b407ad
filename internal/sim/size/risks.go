package size

import (
	"cmp"
	"slices"

	"github.com/role-scheduler/role-scheduler/internal/cluster/pool"
	"github.com/role-scheduler/role-scheduler/internal/report"
)

// warnOfRisks names what the best answer rests on that no check can see.
func (s *sizer) warnOfRisks(sizes []report.PoolSize) {
	left, spotChange, otherChange := map[string]int{}, 0, 0
	for _, p := range sizes {
		if left[p.Name] += p.After; p.Spot {
			spotChange += max(p.After-p.Before, 0)
		} else {
			otherChange += p.After - p.Before
		}
	}
	for _, p := range sizes {
		if left[p.Name] == 0 {
			s.Warnings.Add("these pools would have no node; use --keep if a DaemonSet serves from there, or if a CronJob or a workload at 0 replicas needs one", cmp.Or(p.Name, "(none)"))
		}
	}
	if spotChange > 0 && otherChange < 0 {
		s.Warnings.Add("the answer trades nodes on demand for spot nodes, which may all be taken away at once; a role's shares keep a floor on demand")
	}
	for i, count := range s.best.added {
		if count == 0 {
			continue
		}
		for _, doubt := range s.groups[i].offer.Doubts {
			s.Warnings.Add(doubt, s.groups[i].typeName)
		}
	}
	for _, t := range s.Given.NodeTypes {
		if !slices.ContainsFunc(s.groups, func(g *group) bool { return g.typeName == t.Name }) {
			s.Warnings.Add("no pool takes these types, by their pool, architecture or GPUs, or by a NodePool's requirements", t.Name)
		}
	}
}

func (g *group) isSpot() bool { return pool.CapacityTypeOf(g.sample) == "spot" }
