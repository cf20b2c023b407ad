package plan

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/fault/guard"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/internal/sim"
)

// ways are tried in order.
var ways = []way{
	surge,
	evict,
}

// A way returns nil once it has made the move in the simulated cluster, or has put it off for a later plan.
// With an obstacle, it leaves the cluster as it was.
type way func(*candidate) (*guard.Obstacle, error)

// candidate is a pod that has a fault, and might move.
type candidate struct {
	*planner
	pod    *sim.Pod
	reason fault.Kind
}

func blockedBy(obstacle *guard.Obstacle, pod *sim.Pod, reason fault.Kind) Blocked {
	return Blocked{Workload: pod.Workload, Pod: pod.Object, Reason: reason, Obstacle: obstacle.Kind, Message: obstacle.String()}
}

// move moves a pod if that is safe and mends its fault, and else leaves the cluster as it is.
// With no move and no obstacle, the plan has no place left for the move.
func (p *planner) move(pod *sim.Pod, reason fault.Kind) (found *guard.Obstacle, err error) {
	c := &candidate{planner: p, pod: pod, reason: reason}
	if found = cmp.Or(guard.Check(c.guarded()), extraGuard(c)); found != nil {
		return found, nil
	}
	if found = workloadIsBusy(c); found == nil {
		found, err = c.tryWays()
	}
	if found == nil || isOfLanding(found) || err != nil {
		return found, err
	}
	// No other obstacle is worth removing if the pod would land no better.
	noBetter, err := c.whyNoBetter()
	return cmp.Or(noBetter, found), err
}

// tryWays returns the last way's obstacle, with the causes of the earlier ones where they would have got round it.
func (c *candidate) tryWays() (*guard.Obstacle, error) {
	var earlier []*guard.Obstacle
	for _, way := range ways {
		found, err := way(c)
		if found == nil || err != nil {
			return nil, err
		}
		earlier = append(earlier, found)
	}
	last, earlier := *earlier[len(ways)-1], earlier[:len(ways)-1]
	if last.Kind != fault.Budget && last.Kind != fault.Downtime {
		return &last, nil
	}
	for _, other := range earlier {
		last.Cause += ", and " + other.Cause
		if other.Kind == fault.Quota {
			last.Kind, last.Advice = other.Kind, other.Advice
		}
	}
	return &last, nil
}

// try simulates a move, and keeps it if it meets no obstacle and the plan has a place for it.
func (c *candidate) try(how report.How, simulate func() (*guard.Obstacle, error)) (found *guard.Obstacle, err error) {
	step := Step{Workload: c.pod.Workload, Pod: c.pod.Object, Reason: c.reason, How: how}
	hasPlace := (c.MaxMoves == 0 || len(c.plan.Moves) < c.MaxMoves) && !c.mustWait(c.pod)
	err = c.TryOrKeep(func() (bool, error) {
		found, err = simulate()
		return found == nil && err == nil && hasPlace, err
	})
	if found != nil || err != nil {
		return found, err
	}
	if !hasPlace {
		c.plan.More = true
		return nil, nil
	}
	step.To = c.pod.Node()
	past := c.historyOf(c.pod)
	c.moved[c.pod] = &history{moves: past.moves + 1, round: c.round}
	c.plan.Moves = append(c.plan.Moves, step)
	return nil, nil
}

// mustWait reports whether the pod's turn is in a later round, or in a later plan.
func (p *planner) mustWait(pod *sim.Pod) bool {
	if pod.FromInput() {
		return p.rounds[pod] > p.round
	}
	// A pod that only the simulation has made has no name to move it by.
	moves := p.historyOf(pod).moves
	return moves == 0 || !p.mayRepeat || moves > chaseMoves
}

// schedulePending lets the Pending pods take what a moved pod has given back, as they would in a cluster.
func (p *planner) schedulePending(moved *sim.Pod, freed string) error {
	refused := sets.New[*sim.Workload]()
	waiting := p.PodsOn("")
	slices.SortStableFunc(waiting, func(a, b *sim.Pod) int {
		return cmp.Compare(corev1helpers.PodPriority(b.Object), corev1helpers.PodPriority(a.Object))
	})
	for _, pod := range waiting {
		spec := &policy.Effective(pod.Object, pod.Role).Spec
		couldGain := pod.HasPodTerms() || moved.HasPodTerms() || policy.Admits(p.Node(freed), spec) || policy.Admits(p.Node(freed), &pod.Object.Spec)
		if pod == moved || refused.Has(pod.Workload) || !couldGain {
			continue
		}
		if err := p.Schedule([]*sim.Pod{pod}); err != nil {
			return err
		}
		// A StatefulSet's pods have volumes of their own.
		if pod.Node() == "" && pod.Identity.Kind != policy.KindStatefulSet {
			refused.Insert(pod.Workload)
		}
	}
	return nil
}
