package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/fault/guard"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/scheduling/shortage"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
)

// isOfLanding reports whether the obstacle is about where the replacement would go.
func isOfLanding(o *guard.Obstacle) bool {
	return o.Kind == fault.NoRoom || o.Kind == fault.NotEnforced
}

// checkSuccessor is for the pod once it has become its unbound successor.
func (c *candidate) checkSuccessor() (*guard.Obstacle, error) {
	if found, err := c.checkScheduler(c.pod, c.reason); found != nil || err != nil {
		return found, err
	}
	if refusal := c.QuotaRefusal(c.pod); refusal != "" {
		return guard.Because(fault.Quota, refusal, "raise the quota"), nil
	}
	return nil, nil
}

// placeBeside gives the successor its turn while the old pod is still there.
func (c *candidate) placeBeside() (*guard.Obstacle, error) {
	if found, err := c.checkSuccessor(); found != nil || err != nil {
		return found, err
	}
	preemptions := len(c.Preemptions())
	if err := c.Schedule([]*sim.Pod{c.pod}); err != nil || len(c.Preemptions()) == preemptions {
		return nil, err
	}
	return guard.Because(fault.NoRoom, "its replacement would preempt other pods", "make room on a better node"), nil
}

// fillRoom lets the Pending pods, and last the successor, take the room that the old pod has left on
// the node home. It returns nil if the successor's node then mends the fault.
func (c *candidate) fillRoom(home string) (*guard.Obstacle, error) {
	preemptions := len(c.Preemptions())
	err := c.schedulePending(c.pod, home)
	if err == nil && c.pod.Node() == "" {
		err = c.Place(c.pod)
	}
	if err != nil || len(c.Preemptions()) > preemptions {
		return guard.Because(fault.NoRoom, "with this pod gone, a Pending pod would preempt others", "place that pod first"), err
	}
	if mends, err := Mends(c.Cluster, c.pod, home, c.reason); mends || err != nil {
		return nil, err
	}
	return c.whyNoRoom(c.pod, c.reason, betterThan(c.Cluster, c.pod, home, c.reason))
}

// Mends reports whether a replacement's node mends the fault that its pod had on the node home.
func Mends(c *sim.Cluster, replacement *sim.Pod, home string, reason fault.Kind) (mends bool, err error) {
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
func betterThan(c *sim.Cluster, pod *sim.Pod, home string, reason fault.Kind) func(*engine.Probe, fwk.NodeInfo) bool {
	return func(probe *engine.Probe, node fwk.NodeInfo) bool {
		if reason == fault.Draining {
			// The drain would send it to any node.
			return !fault.IsDraining(node.Node())
		}
		if !c.KnowsLabels(node.Node().Name) || c.FaultOn(pod, node.Node()) != "" {
			return false
		}
		if reason.IsOfPlace() {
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
func (p *planner) checkScheduler(successor *sim.Pod, reason fault.Kind) (found *guard.Obstacle, err error) {
	if p.SchedulerOf(successor) == engine.Ours || reason == fault.Draining {
		return nil, nil
	}
	spec := &successor.Object.Spec
	lacksRules := reason == fault.Misplaced && successor.Role != nil && !successor.Role.CarriedBy(spec)
	if !reason.IsOfPlace() || !policy.NamesDefaultScheduler(spec) || lacksRules {
		return whyUnenforced(successor, reason), nil
	}
	mends := betterThan(p.Cluster, successor, "", reason)
	err = p.Probe(successor, func(probe *engine.Probe) error {
		// A full node counts too, as the old pod is about to give some room back.
		if slices.ContainsFunc(probe.Nodes, func(node fwk.NodeInfo) bool {
			return policy.Admits(node.Node(), &successor.Object.Spec) && !mends(probe, node)
		}) {
			found = whyUnenforced(successor, reason)
		}
		return nil
	})
	return found, err
}

// whyUnenforced is for a pod whose successor role-scheduler would not place.
func whyUnenforced(successor *sim.Pod, reason fault.Kind) *guard.Obstacle {
	switch {
	case reason.IsOfPlace() && successor.Role == nil:
		return guard.Because(fault.NotEnforced, "its replacement could come back to a dedicated node", "taint those nodes against it, or set schedulerName: role-scheduler in its template")
	case reason.IsOfPlace():
		return guard.Because(fault.NotEnforced, fmt.Sprintf("its replacement would not follow role %s", successor.Role.Name), "set schedulerName: role-scheduler in its template, or use rolectl render or rolectl admission")
	}
	return guard.Because(fault.NotEnforced, "only role-scheduler ranks by shares, spread and preference", "set schedulerName: role-scheduler in its template")
}

// whyNoRoom says what keeps the unbound pod off the nodes that would be better.
func (p *planner) whyNoRoom(successor *sim.Pod, reason fault.Kind, better func(*engine.Probe, fwk.NodeInfo) bool) (*guard.Obstacle, error) {
	if rule := p.Snapshot.ExcludesRole(successor.Object, successor.Role, p.Nodes()); rule != "" {
		return guard.Because(fault.NoRoom, fmt.Sprintf("its own %s excludes every node of role %s", rule, successor.Role.Name), "drop that from its template, or change the role"), nil
	}
	counts, closest, nodes := map[string]int{}, map[string]shortage.Shortage{}, 0
	err := p.Probe(successor, func(probe *engine.Probe) error {
		for _, node := range probe.Nodes {
			if !better(probe, node) {
				continue
			}
			nodes++
			for _, refusal := range probe.Filter(node).Reasons() {
				counts[refusal]++
			}
			for _, short := range shortage.Of(successor.Object, node) {
				if best, seen := closest[short.Reason]; !seen || short.Share < best.Share {
					closest[short.Reason] = short
				}
			}
		}
		return nil
	})
	if nodes == 0 && reason == fault.OffShare {
		return guard.Because(fault.NoRoom, "no node of its role is on the side that its shares ask for", "add one, request nodes, or check the shares' selectors and the nodes' soft taints"), err
	}
	if nodes == 0 {
		return guard.Because(fault.NoRoom, "no node would be better", "add one to its role, or check the role's selectors"), err
	}
	var parts []string
	for _, refusal := range slices.Sorted(maps.Keys(counts)) {
		text := strings.TrimPrefix(refusal, "node(s) ")
		if short, ok := closest[refusal]; ok && short.Resource != corev1.ResourcePods {
			text = fmt.Sprintf("lacked at least %s %s", short.Amount, short.Resource)
		}
		parts = append(parts, fmt.Sprintf("%d %s", counts[refusal], text))
	}
	if len(parts) == 0 {
		parts = []string{"an earlier rule of the ranking puts another node first"}
	}
	return guard.Because(fault.NoRoom, fmt.Sprintf("of %s that would be better, %s", message.Plural(nodes, "node"), strings.Join(parts, ", ")), "make room on one, or add one"), err
}
