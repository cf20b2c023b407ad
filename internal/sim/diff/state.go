package diff

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/internal/sim/run"
)

// state is what is wrong with a cluster at one moment, by workload.
type state struct {
	summary report.Summary
	faults  map[faultKey]amount
	// running holds the workloads that have a pod on a node, and domains the domains that were lost in turn.
	running sets.Set[cluster.WorkloadID]
	domains sets.Set[string]
	// fragile holds the workloads that some outage takes down.
	fragile sets.Set[cluster.WorkloadID]
}

type faultKey struct {
	kind     fault.Kind
	workload cluster.WorkloadID
	// domain is set for an outage, and down if that takes every replica.
	domain string
	down   bool
}

type amount struct {
	pods    int
	message string
}

// add keeps the first message for a fault.
func (s *state) add(kind fault.Kind, w *sim.Workload, pods int, text string) {
	s.addFault(faultKey{kind: kind, workload: w.WorkloadID}, pods, text)
}

func (s *state) addFault(key faultKey, pods int, text string) {
	earlier := s.faults[key]
	s.faults[key] = amount{earlier.pods + pods, cmp.Or(earlier.message, text)}
}

// measure leaves out that many earlier preemptions.
func measure(r *run.Run, surviveBy string, earlierPreemptions int) (*state, error) {
	result, findings, err := r.Report()
	if err != nil {
		return nil, err
	}
	s := &state{summary: result.Summary, faults: map[faultKey]amount{}, running: sets.New[cluster.WorkloadID](), domains: sets.New[string](), fragile: sets.New[cluster.WorkloadID]()}
	for _, f := range findings {
		if f.Pod == nil || !f.Pod.Terminating() {
			s.add(f.Kind, f.Workload, f.Amount, f.Message)
		}
	}
	for _, w := range r.Cluster.Workloads() {
		for _, p := range w.Replicas() {
			if p.Node() != "" {
				s.running.Insert(w.WorkloadID)
			}
			if p.Blocked != "" {
				s.add(fault.Blocked, w, 1, "the drain never ends: "+p.Blocked)
			}
		}
		if r.Stalled.Has(w) && len(w.Pods()) > 0 {
			s.add(fault.Stalled, w, 0, "the rollout cannot finish: "+w.WhyStalled())
		}
	}
	for _, p := range r.Cluster.Preemptions()[earlierPreemptions:] {
		s.add(fault.Preempted, p.Victim.Workload, 1, fmt.Sprintf("%s on %s gives way to %s", p.Victim.Object.Name, p.Node, p.By))
	}
	if surviveBy == "" {
		return s, nil
	}
	return s, measureOutages(r, s, surviveBy)
}

// exceeding returns the faults that this state has more of than the other.
func (s *state) exceeding(other *state) []report.Difference {
	differences := []report.Difference{}
	for _, key := range slices.SortedFunc(maps.Keys(s.faults), func(a, b faultKey) int {
		return cmp.Or(a.workload.Compare(b.workload), cmp.Compare(a.kind, b.kind), cmp.Compare(a.domain, b.domain))
	}) {
		mine, theirs := s.faults[key], other.faults[key]
		if !s.exceeds(other, key) {
			continue
		}
		differences = append(differences, report.Difference{
			Type: key.kind, Namespace: key.workload.Namespace, Workload: key.workload.Name, Pods: mine.pods - theirs.pods, Message: mine.message,
		})
	}
	return differences
}

func (s *state) exceeds(other *state, key faultKey) bool {
	mine, has := s.faults[key]
	theirs, both := other.faults[key]
	return has && (key.kind != fault.Outage || other.faresBetter(key)) && (!both || mine.pods > theirs.pods)
}
