package plan

import (
	"cmp"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
)

// move moves a pod if that is safe and mends its fault, and else leaves the cluster as it is.
// With no move and no obstacle, the plan has no place left for the move.
func (p *planner) move(pod *sim.Pod, reason Reason) (found *obstacle, err error) {
	if found := cmp.Or(unmovable(pod), optedOut(pod)); found != nil {
		return found, nil
	}
	if p.Hold != nil {
		if kind, message := p.Hold(pod, reason); kind != "" {
			return &obstacle{kind, message}, nil
		}
	}
	// Whether the pod would land better is asked first: if not, no other obstacle is worth removing.
	before, ready := *pod, len(pod.Workload.Replicas())
	busy, refusal, held := p.busy(pod.Workload), p.EvictionRefusal(pod), p.VolumeHolds(pod)
	if busy == nil && ready > 1 && refusal != "" && p.BudgetAllowsWhenWhole(pod) {
		busy = blockedBy(Busy, "%s; wait for the other pods that it guards, or mend them", refusal)
	}
	mayEvict := busy == nil && refusal == "" && ready > 1
	kept, err := p.attempt(mayEvict && held == "" && p.hasPlace(1, pod), func() (ok bool, err error) {
		found, err = p.evict(pod, reason)
		return found == nil, err
	})
	switch {
	case kept:
		p.record(pod, pod, Move{Workload: pod.Workload, Pod: before.Object, To: pod.Node(), Reason: reason, How: Evict, Replicas: ready})
		return nil, nil
	case found != nil || err != nil:
		return found, err
	case busy != nil:
		return busy, nil
	case held != "" && (mayEvict || p.AllowDowntime && refusal == ""):
		return blockedBy(Unmovable, "%s", held), nil
	case mayEvict:
		p.plan.More = true
		return nil, nil
	}

	cannot := p.cannotSurge(pod)
	if cannot == "" {
		cannot, err = p.restart(pod, reason)
	}
	switch {
	case cannot == "" || err != nil:
		return nil, err
	case refusal != "":
		return blockedBy(Budget, "%s, and %s; relax the budget, or add a replica", refusal, cannot), nil
	case !p.AllowDowntime:
		return blockedBy(Downtime, "it is the only ready replica, and %s; add a replica, or allow downtime", cannot), nil
	case !p.hasPlace(1, pod):
		p.plan.More = true
		return nil, nil
	}
	if _, err := p.evict(pod, reason); err != nil {
		return nil, err
	}
	p.record(pod, pod, Move{Workload: pod.Workload, Pod: before.Object, To: pod.Node(), Reason: reason, How: Evict, Replicas: ready})
	return nil, nil
}

// attempt tries a change, and keeps it if it went well and may be kept.
func (p *planner) attempt(mayKeep bool, change func() (ok bool, err error)) (kept bool, err error) {
	err = p.TryOrKeep(func() (bool, error) {
		ok, err := change()
		kept = ok && mayKeep && err == nil
		return kept, err
	})
	return kept, err
}

// hasPlace reports whether the plan may take that many more moves, of these pods.
func (p *planner) hasPlace(moves int, pods ...*sim.Pod) bool {
	if p.MaxMoves > 0 && len(p.plan.Moves)+moves > p.MaxMoves {
		return false
	}
	return !slices.ContainsFunc(pods, func(pod *sim.Pod) bool {
		if pod.FromInput() {
			return p.waves[pod] > p.wave
		}
		// A pod that only the simulation has made has no name to move it by.
		moves := p.historyOf(pod).moves
		return moves == 0 || !p.mayRepeat || moves > chaseMoves
	})
}

func (p *planner) record(old, successor *sim.Pod, move Move) {
	past := p.historyOf(old)
	p.moved[successor] = &history{first: past.first, moves: past.moves + 1, wave: p.wave}
	p.plan.Moves = append(p.plan.Moves, move)
}

// evict replaces the pod and places its successor. It returns an obstacle unless that mends the fault.
func (p *planner) evict(pod *sim.Pod, reason Reason) (*obstacle, error) {
	home, preemptions := pod.Node(), len(p.Preemptions())
	// The successor is placed while the old pod still terminates, or else once that has gone.
	leaving, err := p.Evict(pod)
	if err != nil {
		return nil, err
	}
	if found, err := p.checkScheduler(pod, reason); found != nil || err != nil {
		return found, err
	}
	if leaving != nil {
		if err := errors.Join(p.Schedule([]*sim.Pod{pod}), p.Delete(leaving)); err != nil {
			return nil, err
		}
		if len(p.Preemptions()) > preemptions {
			return blockedBy(NoRoom, "its replacement would preempt other pods; make room on a better node"), nil
		}
	}
	if err := p.offerRoom(pod, home); err != nil {
		return nil, err
	}
	if pod.Node() == "" {
		if err := p.Place(pod); err != nil {
			return nil, err
		}
	}
	if len(p.Preemptions()) > preemptions {
		return blockedBy(NoRoom, "with this pod gone, a Pending pod would preempt others; place that pod first"), nil
	}
	if mends, err := Mends(p.Cluster, pod, home, reason); mends || err != nil {
		return nil, err
	}
	return p.whyNoRoom(pod, betterThan(p.Cluster, pod, home, reason))
}

// Mends reports whether a replacement's node mends the fault that its pod had on the node home.
func Mends(c *sim.Cluster, replacement *sim.Pod, home string, reason Reason) (mends bool, err error) {
	node, better := replacement.Node(), betterThan(c, replacement, home, reason)
	if node == "" {
		return false, nil
	}
	err = c.ProbeAs(engine.Ours, replacement, replacement.Object, func(probe *engine.Probe) error {
		mends = better(probe, probe.Node(node))
		return nil
	})
	return mends, err
}

// betterThan returns a test for the nodes that mend the pod's fault. The probe must have the pod off its node.
func betterThan(c *sim.Cluster, pod *sim.Pod, home string, reason Reason) func(*engine.Probe, fwk.NodeInfo) bool {
	role, identity := pod.Role, pod.Identity
	return func(probe *engine.Probe, node fwk.NodeInfo) bool {
		if !c.KnowsLabels(node.Node().Name) || c.Policies.BreachOf(node.Node(), role, identity) != (policy.Breach{}) {
			return false
		}
		if reason == Misplaced || reason == Intruder {
			return true
		}
		order, err := probe.Ranking()
		if err != nil {
			return false
		}
		difference, differ := order.Compare(node, probe.Node(home))
		return differ && difference.A < difference.B && reasonOf(difference.Rule) == reason
	}
}

// checkScheduler refuses a move that hangs on a scheduler that knows no roles. Such a scheduler
// draws lots, so every node that it could pick has to mend the fault.
func (p *planner) checkScheduler(successor *sim.Pod, reason Reason) (found *obstacle, err error) {
	if p.SchedulerOf(successor) == engine.Ours {
		return nil, nil
	}
	name := successor.Object.Spec.SchedulerName
	isBreach := reason == Misplaced || reason == Intruder
	if !isBreach || name != "" && name != corev1.DefaultSchedulerName || reason == Misplaced && !successor.Role.CarriedBy(&successor.Object.Spec) {
		return whyUnenforced(successor, reason), nil
	}
	mends := betterThan(p.Cluster, successor, "", reason)
	err = p.Probe(successor, func(probe *engine.Probe) error {
		// Room aside, as the old pod is about to give some back.
		if slices.ContainsFunc(probe.Nodes, func(node fwk.NodeInfo) bool {
			return policy.Admits(node.Node(), &successor.Object.Spec) && !mends(probe, node)
		}) {
			found = whyUnenforced(successor, reason)
		}
		return nil
	})
	return found, err
}

// offerRoom lets the Pending pods take what a moved pod has given back, as they would in a cluster.
func (p *planner) offerRoom(moved *sim.Pod, freed ...string) error {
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
