package replay

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/sim"
)

// state is what is wrong with a cluster at one moment, by workload.
type state struct {
	summary Summary
	faults  map[faultKey]amount
	// running holds the workloads that have a pod on a node, and domains the domains that were lost in turn.
	running sets.Set[cluster.WorkloadID]
	domains sets.Set[string]
}

type faultKey struct {
	kind     string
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
func (s *state) add(kind string, w *sim.Workload, pods int, text string) {
	s.addFault(faultKey{kind: kind, workload: w.WorkloadID}, pods, text)
}

func (s *state) addFault(key faultKey, pods int, text string) {
	earlier := s.faults[key]
	s.faults[key] = amount{earlier.pods + pods, cmp.Or(earlier.message, text)}
}

// measure leaves out that many earlier preemptions.
func (r *run) measure(surviveBy string, earlierPreemptions int) (*state, error) {
	report, err := r.report()
	if err != nil {
		return nil, err
	}
	s := &state{summary: report.Summary, faults: map[faultKey]amount{}, running: sets.New[cluster.WorkloadID](), domains: sets.New[string]()}
	for i, w := range r.workloadsInPodOrder() {
		for _, p := range w.Pods() {
			r.measurePod(s, p)
		}
		described := report.Workloads[i]
		if !described.Even {
			s.add(DiffUneven, w, 0, "a replica would be better placed on another node")
		}
		if j := slices.IndexFunc(described.Shares, func(share Share) bool { return !share.Holds }); described.OffShare && j >= 0 {
			share := described.Shares[j]
			s.add(DiffOffShare, w, max(share.Have-share.Want, share.Want-share.Have), fmt.Sprintf("the share of %s has %d, not %d", share.Share, share.Have, share.Want))
		}
		if r.stalled.Has(w) {
			s.add(DiffStalled, w, 0, "the rollout cannot finish: "+cmp.Or(s.faults[faultKey{kind: DiffPending, workload: w.WorkloadID}].message, "a pod is not ready"))
		}
	}
	for _, p := range r.Preemptions()[earlierPreemptions:] {
		s.add(DiffPreempted, p.Victim.Workload, 1, fmt.Sprintf("%s on %s gives way to %s", p.Victim.Object.Name, p.Node, p.By))
	}
	if surviveBy == "" {
		return s, nil
	}
	return s, r.measureOutages(s, surviveBy)
}

func (r *run) measurePod(s *state, p *sim.Pod) {
	pod := r.describePod(p)
	if p.Terminating() {
		return
	}
	if pod.Node == "" {
		s.add(DiffPending, p.Workload, 1, pod.Reason)
	} else {
		s.running.Insert(p.Workload.WorkloadID)
	}
	if pod.Misplaced {
		s.add(DiffMisplaced, p.Workload, 1, fmt.Sprintf("%s lacks role %s", pod.Node, pod.Role))
	}
	if pod.Intruder {
		s.add(DiffIntruder, p.Workload, 1, fmt.Sprintf("%s is dedicated to role %s", pod.Node, r.Policies.DedicatedTo(r.Node(p.Node())).Name))
	}
	if pod.Unenforced {
		s.add(DiffUnenforced, p.Workload, 1, "the cluster ignores role "+pod.Role+" until the pods name role-scheduler, or get its rules")
	}
	if pod.Blocked != "" {
		s.add(DiffBlocked, p.Workload, 1, "the drain never ends: "+pod.Blocked)
	}
}

func (r *run) measureOutages(s *state, by string) error {
	domains, err := r.domains(by)
	if err != nil {
		return fmt.Errorf("--survive: %w", err)
	}
	for i, domain := range slices.Sorted(maps.Keys(domains)) {
		r.showProgress("taking nodes away", i, len(domains))
		s.domains.Insert(domain)
		without := "without " + cmp.Or(domain, "the nodes that have no "+by)
		err := r.Try(func() error {
			displaced, err := r.Lose(domains[domain]...)
			if err != nil {
				return err
			}
			down := sets.New(workloadsDown(displaced)...)
			if err := r.Schedule(displaced); err != nil {
				return err
			}
			for _, p := range displaced {
				key := faultKey{DiffOutage, p.Workload.WorkloadID, domain, down.Has(p.Workload.String())}
				if key.down {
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

// exceeding returns the faults that this state has more of than the other.
func (s *state) exceeding(other *state) []Difference {
	differences := []Difference{}
	for _, key := range slices.SortedFunc(maps.Keys(s.faults), func(a, b faultKey) int {
		return cmp.Or(a.workload.Compare(b.workload), cmp.Compare(a.kind, b.kind), cmp.Compare(a.domain, b.domain))
	}) {
		mine := s.faults[key]
		theirs, both := other.faults[key]
		if key.kind == DiffOutage && !other.faresBetter(key) || both && mine.pods <= theirs.pods {
			continue
		}
		differences = append(differences, Difference{
			Type: key.kind, Namespace: key.workload.Namespace, Workload: key.workload.Name, Pods: mine.pods - theirs.pods, Message: mine.message,
		})
	}
	return differences
}

// faresBetter reports whether the workload runs in this state, and an outage does it less harm than that.
func (s *state) faresBetter(outage faultKey) bool {
	_, same := s.faults[outage]
	outage.down = true
	_, down := s.faults[outage]
	return !same && !down && s.running.Has(outage.workload) && s.domains.Has(outage.domain)
}
