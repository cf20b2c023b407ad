package plan

import (
	"cmp"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/fault/guard"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
)

// requestable holds the faults that are worth a new node. Spread and preference are not.
var requestable = []fault.Kind{fault.Draining, fault.Misplaced, fault.OffShare}

// requestNodes turns the pods that are blocked for lack of room into moves whose replacement waits for an
// autoscaler. They come last, and the simulated cluster keeps their pods, as it cannot know what node will come.
func (p *planner) requestNodes() error {
	if !p.RequestNodes {
		return nil
	}
	blocked, requested := p.plan.Blocked, map[*sim.Pod]bool{}
	p.plan.Blocked = nil
	for _, b := range blocked {
		if b.Obstacle != fault.NoRoom || !slices.Contains(requestable, b.Reason) {
			p.plan.Blocked = append(p.plan.Blocked, b)
			continue
		}
		request := p.requestForPod
		if b.Reason == fault.OffShare {
			request = p.requestForShares
		}
		found, err := request(b, requested)
		if err != nil {
			return err
		}
		if found != nil {
			b.Message += "; no node is requested, as " + found.Cause
			p.plan.Blocked = append(p.plan.Blocked, b)
		}
	}
	return nil
}

func (p *planner) requestForPod(b Blocked, requested map[*sim.Pod]bool) (*guard.Obstacle, error) {
	for _, pod := range b.Workload.Replicas() {
		if pod.Object.UID == b.Pod.UID {
			return p.request(pod, b.Reason, requested)
		}
	}
	return guard.Because(fault.Busy, "the pod is preempted", ""), nil
}

// requestForShares asks for as many replacements as the shares need. It returns an obstacle if they need more than it could ask for.
func (p *planner) requestForShares(b Blocked, requested map[*sim.Pod]bool) (found *guard.Obstacle, err error) {
	g := p.groups[slices.IndexFunc(p.groups, func(g *group) bool { return slices.Contains(g.workloads, b.Workload) })]
	sample, left := g.pods()[0], p.rankable(g)
	moves := p.ShareTally(g.pods()).Moves(sample.Role, sample.Object.Namespace, sample.Identity)
	// The replacements of pods that leave their node anyway are pinned too.
	for _, pod := range g.pods() {
		if requested[pod] && len(p.mostHelpfulFirst([]*sim.Pod{pod}, moves)) > 0 {
			moves.Make(p.Node(pod.Node()))
		}
	}
	left = slices.DeleteFunc(left, func(pod *sim.Pod) bool { return requested[pod] })
	for {
		helpful := p.mostHelpfulFirst(left, moves)
		if len(helpful) == 0 {
			return found, nil
		}
		pod := helpful[0]
		if found, err = p.request(pod, fault.OffShare, requested); err != nil {
			return nil, err
		}
		if found == nil {
			moves.Make(p.Node(pod.Node()))
		} else if pod.Object.UID != b.Pod.UID {
			found = guard.Because(found.Kind, "for "+pod.Object.Name+", "+found.Cause, "")
		}
		left = slices.DeleteFunc(left, func(other *sim.Pod) bool { return other == pod })
	}
}

// request lists the pod's move once, unless it has an obstacle.
func (p *planner) request(pod *sim.Pod, reason fault.Kind, requested map[*sim.Pod]bool) (found *guard.Obstacle, err error) {
	if requested[pod] {
		return nil, nil
	}
	c := &candidate{planner: p, pod: pod, reason: reason}
	if found = cmp.Or(guard.Check(c.guarded()), extraGuard(c), workloadIsBusy(c)); found != nil {
		return found, nil
	}
	if cause := c.whyNoSurge(); cause != "" {
		return &guard.Obstacle{Cause: cause}, nil
	}
	if !pod.FromInput() {
		return guard.Because(fault.Busy, "the pod has only just been placed", ""), nil
	}
	err = p.Try(func() error {
		found, err = c.simulateRequest()
		return err
	})
	if found != nil || err != nil {
		return found, err
	}
	requested[pod] = true
	if p.MaxMoves > 0 && len(p.plan.Moves) >= p.MaxMoves {
		p.plan.More = true
		return nil, nil
	}
	p.plan.Moves = append(p.plan.Moves, Step{Workload: pod.Workload, Pod: pod.Object, Reason: reason, How: report.Surge})
	return nil, nil
}

// simulateRequest returns nil if the replacement would wait, harm nothing, and be of use on a new node.
func (c *candidate) simulateRequest() (*guard.Obstacle, error) {
	home, preemptions := c.Node(c.pod.Node()), len(c.Preemptions())
	released, err := c.Controllers.Release(c.pod)
	if err != nil {
		return nil, err
	}
	if found, err := c.checkSuccessor(); found != nil || err != nil {
		return found, err
	}
	if found, err := c.whyNoWait(home); found != nil || err != nil {
		return found, err
	}
	if c.SchedulerOf(c.pod) != engine.Ours {
		// Ours lets no such replacement preempt.
		if err := c.Schedule([]*sim.Pod{c.pod}); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(c.Delete(released), c.schedulePending(c.pod, home.Name)); err != nil || len(c.Preemptions()) == preemptions {
		return nil, err
	}
	return guard.Because(fault.NoRoom, "the move would make a pod preempt others", ""), nil
}

// whyNoWait says why the unbound replacement would not make an autoscaler add a node, or is nil.
func (c *candidate) whyNoWait(home *corev1.Node) (found *guard.Obstacle, err error) {
	err = c.Probe(c.pod, func(probe *engine.Probe) error {
		var pin policy.Pin
		if order, err := probe.Ranking(); err == nil && c.reason == fault.OffShare {
			pin = c.pod.Role.PinForReplacement(&c.pod.Object.Spec, home, order.SharePulls())
		}
		fits := slices.IndexFunc(probe.Nodes, func(node fwk.NodeInfo) bool { return pin.Allows(node.Node()) && probe.Filter(node).IsSuccess() })
		switch {
		case probe.Refusal != nil:
			found = guard.Because(fault.NoRoom, "no node would help: "+probe.Refusal.Message(), "")
		case !c.pod.Role.CouldGetNode(&c.pod.Object.Spec, pin) || c.reason == fault.OffShare && pin.Allows(home):
			found = guard.Because(fault.NoRoom, "its own rules and its role's rule out any node that would help", "")
		case fits >= 0:
			found = guard.Because(fault.NoRoom, "its replacement would fit on "+probe.Nodes[fits].Node().Name, "")
		}
		return nil
	})
	return found, err
}
