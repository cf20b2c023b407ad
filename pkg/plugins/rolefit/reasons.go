package rolefit

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/noderesources"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/scheduling/shortage"
)

const (
	reasonRoleRequired = "the pod matches no role, and this scheduler requires one"
	reasonLacksRole    = "node(s) lacked role "
	reasonDedicated    = "node(s) were dedicated to role "
	reasonTaint        = "node(s) had untolerated taint "
	reasonStaleFormat  = "node(s) didn't match the pod's node affinity, which holds the stale rendered rule (%s); render again and recreate the pod"
)

// unresolvable keeps preemption from searching a node for victims whose removal would not help.
func unresolvable(reason string) *fwk.Status {
	return fwk.NewStatus(fwk.UnschedulableAndUnresolvable, reason)
}

// explainRefusal replaces a stock filter's reason where RoleFit can say more.
func (p *roleFit) explainRefusal(c *cycle, plugin stockPlugin, node *corev1.Node, status *fwk.Status) *fwk.Status {
	switch {
	case plugin == p.stock.taints:
		if blocking := policy.BlockingTaints(node, c.Pod.Spec.Tolerations); len(blocking) > 0 {
			return unresolvable(reasonTaint + blocking[0].ToString())
		}
	case plugin == p.stock.nodeAffinity && c.staleRule != "":
		return unresolvable(fmt.Sprintf(reasonStaleFormat, c.staleRule))
	}
	return status
}

// PostFilter frees no node. It adds to the pod's event what became of the nodes of its role.
func (p *roleFit) PostFilter(_ context.Context, state fwk.CycleState, _ *corev1.Pod, statuses fwk.NodeToStatusReader) (*fwk.PostFilterResult, *fwk.Status) {
	c, missing := cycleOf(state)
	if missing != nil {
		return nil, fwk.NewStatus(fwk.Unschedulable)
	}
	nodes := c.RoleNodes()
	if p.counts.addRefusal(c.Role, nodes, statuses); c.Role == nil {
		return nil, fwk.NewStatus(fwk.Unschedulable)
	}
	if len(nodes) == 0 && c.Role.NodesKey != "" {
		return nil, fwk.NewStatus(fwk.Unschedulable, fmt.Sprintf("role %s: no node matches (%s)", c.Role.Name, c.Role.NodesKey))
	}
	summary := append([]string{fmt.Sprintf("role %s: %d node(s)", c.Role.Name, len(nodes))}, tally(c.Pod, nodes, statuses)...)
	return nil, fwk.NewStatus(fwk.Unschedulable, strings.Join(summary, ", "))
}

// tally counts the nodes by reason, and says how much is missing on the one that comes closest.
func tally(pod *corev1.Pod, nodes []fwk.NodeInfo, statuses fwk.NodeToStatusReader) []string {
	counts := map[string]int{}
	closest := map[string]shortage.Shortage{}
	for _, node := range nodes {
		status := statuses.Get(node.Node().Name)
		for _, reason := range status.Reasons() {
			counts[reason]++
		}
		if status.Plugin() != noderesources.Name {
			continue
		}
		for _, short := range shortage.Of(pod, node) {
			if best, seen := closest[short.Reason]; !seen || short.Share < best.Share {
				closest[short.Reason] = short
			}
		}
	}
	var lines []string
	for _, reason := range slices.Sorted(maps.Keys(counts)) {
		text := strings.TrimPrefix(reason, "node(s) ")
		if short, ok := closest[reason]; ok && short.Resource != corev1.ResourcePods {
			text = fmt.Sprintf("lacked at least %s %s", short.Amount, short.Resource)
		}
		lines = append(lines, fmt.Sprintf("%d %s", counts[reason], text))
	}
	return lines
}
