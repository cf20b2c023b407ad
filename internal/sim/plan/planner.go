package plan

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/fault/guard"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/scheduling/ranking"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
)

// planner makes one draft.
type planner struct {
	*sim.Cluster
	Options
	groups []*group
	// mayRepeat lets a pod move again, to find out which would.
	mayRepeat bool

	// rounds holds the pods that wait: one may move only once the rounds before its own have ended.
	rounds map[*sim.Pod]int

	round int
	plan  Plan
	moved map[*sim.Pod]*history
}

// history is what a draft has done with a pod of the input and its successors.
type history struct {
	moves int
	// round is that of the last move.
	round int
}

func (p *planner) historyOf(pod *sim.Pod) history { return ptr.Deref(p.moved[pod], history{}) }

// stage is a part of mending. Each goes over all groups before the next starts, so that a misplaced
// pod has the first claim to room.
type stage func(*group) (blocked []Blocked, open bool, err error)

func (p *planner) run() error {
	// A group that had nothing left to gain by a stage is not asked again.
	open := [][]*group{p.groups, p.groups, p.groups, p.groups}
	last := slices.Max(slices.AppendSeq([]int{0}, maps.Values(p.rounds)))
	for p.round = 0; p.round <= last; p.round++ {
		if err := p.runRound(open); err != nil {
			return err
		}
	}
	return nil
}

// runRound repeats the stages until a whole pass moves nothing. The obstacles of that pass stand.
func (p *planner) runRound(open [][]*group) error {
	stages := []stage{p.mendDrains, p.mendPlaces, p.mendShares, p.mendRanking}
	for moves := -1; moves < len(p.plan.Moves); {
		moves, p.plan.Blocked, p.plan.More = len(p.plan.Moves), nil, false
		for i, mend := range stages {
			var stillOpen []*group
			for done, g := range open[i] {
				if p.Progress != nil {
					p.Progress(done, len(open[i]))
				}
				before := len(p.plan.Moves)
				blocked, isOpen, err := mend(g)
				if err != nil {
					return err
				}
				p.plan.Blocked = append(p.plan.Blocked, blocked...)
				if isOpen || len(p.plan.Moves) > before {
					stillOpen = append(stillOpen, g)
				}
			}
			open[i] = stillOpen
		}
	}
	return nil
}

// learn reports whether a pod moved twice, and sees to it that the next draft does better.
func (p *planner) learn() (redraft bool) {
	for _, g := range p.groups {
		for _, pod := range g.pods() {
			past := p.historyOf(pod)
			switch {
			case past.moves > chaseMoves && pod.HasPodTerms():
				g.unstable, redraft = true, true
			case past.moves > 1:
				p.rounds[pod], redraft = past.round+1, true
			}
		}
	}
	return redraft
}

// breachesLeft counts the pods that stay outside their role, or on another's nodes.
func (p *planner) breachesLeft() int {
	left := 0
	for _, blocked := range p.plan.Blocked {
		if blocked.Reason.IsOfPlace() {
			left++
		}
	}
	return left
}

func (p *planner) fixes(reason fault.Kind) bool { return slices.Contains(p.Fix, reason) }

func (p *planner) mendDrains(g *group) ([]Blocked, bool, error) {
	if !p.fixes(fault.Draining) {
		return nil, false, nil
	}
	return p.mendByPod(g, true)
}

func (p *planner) mendPlaces(g *group) ([]Blocked, bool, error) { return p.mendByPod(g, false) }

// mendByPod mends the faults that a pod has by its node alone: draining, or else the others.
func (p *planner) mendByPod(g *group, draining bool) (blocked []Blocked, open bool, err error) {
	for _, pod := range g.pods() {
		reason := p.FaultOfPlace(pod)
		if !p.fixes(reason) || (reason == fault.Draining) != draining {
			continue
		}
		open = true
		obstacle, err := p.move(pod, reason)
		if err != nil {
			return nil, false, err
		}
		if obstacle != nil {
			blocked = append(blocked, blockedBy(obstacle, pod, reason))
		}
	}
	// A Pending pod may yet be placed where it does not belong.
	return blocked, open || slices.ContainsFunc(g.pods(), (*sim.Pod).Queued), nil
}

// rankable returns the group's pods that the ranking can judge. Of those on one node, the first stands for
// all, so pods that can move come first.
func (p *planner) rankable(g *group) []*sim.Pod {
	pods := slices.DeleteFunc(g.pods(), func(pod *sim.Pod) bool { return !p.Ranker.Rankable(pod) || pod.Identity.NodeBound() })
	reluctance := func(pod *sim.Pod) int {
		if cluster.OptOutOf(pod.Object, pod.Workload.Source) != "" {
			return math.MaxInt
		}
		return p.movesOf(pod)
	}
	slices.SortStableFunc(pods, func(a, b *sim.Pod) int { return cmp.Compare(reluctance(a), reluctance(b)) })
	return pods
}

// movesOf counts a pod that the input does not hold as moved: it has just been placed.
func (p *planner) movesOf(pod *sim.Pod) int {
	if !pod.FromInput() {
		return max(p.historyOf(pod).moves, 1)
	}
	return 0
}

func (p *planner) mendShares(g *group) (blocked []Blocked, open bool, err error) {
	sample := g.pods()[0]
	if !p.fixes(fault.OffShare) || len(sample.Role.SharesFor(sample.Identity)) == 0 {
		return nil, false, nil
	}
	for {
		tally := p.ShareTally(g.pods())
		if status, _ := tally.Status(sample.Role, sample.Object.Namespace, sample.Identity); !status.Off {
			// A move for its role may yet change the count.
			return nil, true, nil
		}
		suspects, err := p.Ranker.WorstFirst(p.rankable(g), nil, true)
		if err != nil {
			return nil, false, err
		}
		moves := tally.Moves(sample.Role, sample.Object.Namespace, sample.Identity)
		blocked, moved, err := p.moveOne(g, p.mostHelpfulFirst(suspects, moves), func(*sim.Pod) (fault.Kind, error) { return fault.OffShare, nil })
		if !moved || err != nil {
			return blocked, true, err
		}
	}
}

// mostHelpfulFirst returns those of the pods whose move would bring their workload closer to its shares.
func (p *planner) mostHelpfulFirst(pods []*sim.Pod, moves *policy.ShareMoves) (helpful []*sim.Pod) {
	after := map[*sim.Pod][]int{}
	for _, pod := range pods {
		if misses, helps := moves.After(p.Node(pod.Node())); helps {
			helpful, after[pod] = append(helpful, pod), misses
		}
	}
	slices.SortStableFunc(helpful, func(a, b *sim.Pod) int { return slices.Compare(after[a], after[b]) })
	return helpful
}

func reasonOf(rule ranking.Rule) fault.Kind {
	switch {
	case rule == ranking.RuleShares:
		return fault.OffShare
	case rule.Spreads():
		return fault.Uneven
	case rule == ranking.RuleNodePreference || rule == ranking.RuleSoftTaints:
		return fault.Unpreferred
	}
	return ""
}

func (p *planner) mendRanking(g *group) (blocked []Blocked, open bool, err error) {
	all := g.pods()
	if all[0].Role == nil && p.SchedulerOf(all[0]) != engine.Ours || !p.fixes(fault.Unpreferred) && (!p.fixes(fault.Uneven) || !all[0].CanSpread(len(all))) {
		return nil, false, nil
	}
	hasShares := len(all[0].Role.SharesFor(all[0].Identity)) > 0
	if !p.fixes(fault.Unpreferred) && !hasShares && p.Ranker.KnownSpread(all[0].Workload) {
		return nil, false, nil
	}
	for {
		pods := p.rankable(g)
		suspects, err := p.Ranker.WorstFirst(pods, func(rule ranking.Rule) bool { return p.fixes(reasonOf(rule)) }, false)
		if err != nil {
			return nil, false, err
		}
		blocked, moved, err := p.moveOne(g, suspects, func(pod *sim.Pod) (fault.Kind, error) {
			rule, err := p.Ranker.BetterBy(pod, true)
			if reason := reasonOf(rule); reason != fault.OffShare && p.fixes(reason) {
				return reason, err
			}
			return "", err
		})
		if !moved || err != nil {
			// Room may come free, its other pods may join the role, and terms look at other workloads.
			return blocked, len(suspects) > 0 || len(pods) < len(all) || hasShares || all[0].HasPodTerms(), err
		}
	}
}

// moveOne moves the first suspect that has a fault and no obstacle. If none moves, it reports the
// first obstacle of each workload: the other pods' faults are that same fault.
func (p *planner) moveOne(g *group, suspects []*sim.Pod, faultOf func(*sim.Pod) (fault.Kind, error)) (blocked []Blocked, moved bool, err error) {
	for _, pod := range suspects {
		reason, err := faultOf(pod)
		if err != nil {
			return nil, false, err
		}
		if reason == "" {
			continue
		}
		before, obstacle := len(p.plan.Moves), chasing
		if !g.unstable {
			obstacle, err = p.move(pod, reason)
		}
		if len(p.plan.Moves) > before || err != nil {
			return nil, err == nil, err
		}
		// Spread and preference ask only for the best node that fits.
		if obstacle == nil || obstacle.Kind == fault.NoRoom && reason != fault.OffShare {
			continue
		}
		if !slices.ContainsFunc(blocked, func(other Blocked) bool { return other.Workload == pod.Workload }) {
			blocked = append(blocked, blockedBy(obstacle, pod, reason))
		}
	}
	return blocked, false, nil
}

var chasing = guard.Because(fault.Unstable, "its pod affinity or spread terms and another pod's would chase each other for ever", "drop the terms of one of them")
