package plan

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/sim"
)

// guards say why a pod may not move at all. The first that objects is the one that is reported.
var guards = []guard{
	unmovable,
	optedOut,
	extraGuard,
}

// waits say why a pod may not move yet. They are reported only for a pod that has somewhere better to go.
var waits = []guard{
	workloadIsBusy,
	budgetIsBusy,
}

// ways are tried in order. If none will do, the last one's obstacle is reported, with the causes of the others.
var ways = []way{
	restart,
	evict,
}

// A guard returns nil if it has nothing against the move.
type guard func(*candidate) *obstacle

// A way returns nil once it has made the move in the simulated cluster, or has put it off for a later plan.
// With an obstacle, it leaves the cluster as it was.
type way func(*candidate) (*obstacle, error)

// candidate is a pod that has a fault, and might move.
type candidate struct {
	*planner
	pod    *sim.Pod
	reason fault.Kind
}

// obstacle says what stands in the way of a move, and what would unblock it.
type obstacle struct {
	kind          fault.Obstacle
	cause, advice string
}

func (o *obstacle) of(pod *sim.Pod, reason fault.Kind) Blocked {
	text := o.cause
	if o.advice != "" {
		text += "; " + o.advice
	}
	return Blocked{Workload: pod.Workload, Pod: pod.Object, Reason: reason, Obstacle: o.kind, Message: text}
}

// move moves a pod if that is safe and mends its fault, and else leaves the cluster as it is.
// With no move and no obstacle, the plan has no place left for the move.
func (p *planner) move(pod *sim.Pod, reason fault.Kind) (found *obstacle, err error) {
	c := &candidate{planner: p, pod: pod, reason: reason}
	if found = c.firstObjection(guards); found != nil {
		return found, nil
	}
	if found = c.firstObjection(waits); found == nil {
		found, err = c.tryWays()
	}
	if found == nil || found.isOfLanding() || err != nil {
		return found, err
	}
	// No other obstacle is worth removing if the pod would land no better.
	noBetter, err := c.whyNoBetter()
	return cmp.Or(noBetter, found), err
}

func (c *candidate) firstObjection(guards []guard) *obstacle {
	for _, guard := range guards {
		if found := guard(c); found != nil {
			return found
		}
	}
	return nil
}

func (c *candidate) tryWays() (last *obstacle, err error) {
	var causes []string
	for _, way := range ways {
		if last, err = way(c); last == nil || err != nil {
			return nil, err
		}
		causes = slices.Insert(causes, 0, last.cause)
	}
	if last.kind == fault.Budget || last.kind == fault.Downtime {
		// Another way would have got round these.
		last.cause = strings.Join(causes, ", and ")
	}
	return last, nil
}

// try makes a change, and keeps it if it meets no obstacle and the plan has a place for that many moves of the pods.
func (p *planner) try(pods []*sim.Pod, change func() (*obstacle, error)) (kept bool, found *obstacle, err error) {
	hasPlace := p.withinMaxMoves(len(pods)) && !slices.ContainsFunc(pods, p.mustWait)
	err = p.TryOrKeep(func() (bool, error) {
		var err error
		found, err = change()
		kept = found == nil && err == nil && hasPlace
		return kept, err
	})
	p.plan.More = p.plan.More || found == nil && !hasPlace
	return kept, found, err
}

func (p *planner) withinMaxMoves(more int) bool {
	return p.MaxMoves == 0 || len(p.plan.Moves)+more <= p.MaxMoves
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

func (p *planner) record(old, successor *sim.Pod, move Step) {
	past := p.historyOf(old)
	p.moved[successor] = &history{first: past.first, moves: past.moves + 1, round: p.round}
	p.plan.Moves = append(p.plan.Moves, move)
}

// schedulePending lets the Pending pods take what a moved pod has given back, as they would in a cluster.
func (p *planner) schedulePending(moved *sim.Pod, freed ...string) error {
	refused := sets.New[*sim.Workload]()
	waiting := p.PodsOn("")
	slices.SortStableFunc(waiting, func(a, b *sim.Pod) int {
		return cmp.Compare(corev1helpers.PodPriority(b.Object), corev1helpers.PodPriority(a.Object))
	})
	for _, pod := range waiting {
		spec := &policy.Effective(pod.Object, pod.Role).Spec
		couldGain := pod.HasPodTerms() || moved.HasPodTerms() || slices.ContainsFunc(freed, func(node string) bool {
			return policy.Admits(p.Node(node), spec) || policy.Admits(p.Node(node), &pod.Object.Spec)
		})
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
