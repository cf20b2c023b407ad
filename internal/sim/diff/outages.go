package diff

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/sim/run"
	"github.com/role-scheduler/role-scheduler/internal/sim/survive"
)

func measureOutages(r *run.Run, s *state, by string) error {
	domains, err := survive.Domains(r, by)
	if err != nil {
		return fmt.Errorf("--survive: %w", err)
	}
	for i, domain := range slices.Sorted(maps.Keys(domains)) {
		r.ShowProgress("taking nodes away", i, len(domains))
		s.domains.Insert(domain)
		without := "without " + cmp.Or(domain, "the nodes that have no "+by)
		err := r.Cluster.Try(func() error {
			displaced, err := r.Cluster.Lose(domains[domain]...)
			if err != nil {
				return err
			}
			down := sets.New(survive.WorkloadsDown(displaced)...)
			if err := r.Cluster.Schedule(displaced); err != nil {
				return err
			}
			for _, p := range displaced {
				key := faultKey{fault.Outage, p.Workload.WorkloadID, domain, down.Has(p.Workload)}
				if key.down {
					s.fragile.Insert(key.workload)
					s.addFault(key, 1, without+", it loses every replica")
				} else if p.Node() == "" || slices.Contains(domains[domain], p.Node()) {
					s.addFault(key, 1, without+", pods get no new node: "+cmp.Or(p.Blocked, p.Reason))
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// faresBetter reports whether the workload runs in this state, and an outage does it less harm than that.
func (s *state) faresBetter(outage faultKey) bool {
	_, same := s.faults[outage]
	takesAll := outage.down
	outage.down = true
	_, down := s.faults[outage]
	// Which domain takes every replica makes no difference.
	down = down || takesAll && s.fragile.Has(outage.workload)
	return !same && !down && s.running.Has(outage.workload) && s.domains.Has(outage.domain)
}
