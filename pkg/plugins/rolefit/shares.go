package rolefit

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/utils/ptr"

	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// missesOn returns, for each share, 1 if the node goes against its pull and else 0.
func missesOn(node *corev1.Node, shares []*policy.Share, pulls []policy.Pull) []int {
	misses := make([]int, len(pulls))
	for i, pull := range pulls {
		if pull.Missed(shares[i].HasNode(node)) {
			misses[i] = 1
		}
	}
	return misses
}

// missedShare reports whether the pod's node goes against what a share asked in its cycle.
func (p *roleFit) missedShare(c *cycle, nodeName string) bool {
	if len(c.sharePulls) == 0 {
		return false
	}
	node, err := p.nodes.Get(nodeName)
	return err == nil && slices.Contains(missesOn(node, c.Role.AllShares(), c.sharePulls), 1)
}

// steerPreemption leaves upstream's preemption, which knows no shares, only the nodes that suit
// them best among those where it can succeed with no victim that is under a disruption budget.
// So a share never keeps a pod from preempting, and never makes it break a budget.
func (p *roleFit) steerPreemption(ctx context.Context, state fwk.CycleState, c *cycle, pod *corev1.Pod, reader fwk.NodeToStatusReader) {
	statuses, editable := reader.(*framework.NodeToStatus)
	if len(c.sharePulls) == 0 || !editable || ptr.Deref(pod.Spec.PreemptionPolicy, "") == corev1.PreemptNever {
		return
	}
	// In a burst, no preemptor is bound until its victims have gone. The nominated ones count.
	var expected []*corev1.Node
	var candidates []fwk.NodeInfo
	for _, node := range c.RoleNodes() {
		for _, nominated := range p.handle.NominatedPodsForNode(node.Node().Name) {
			if other := nominated.GetPod(); other.UID != pod.UID && c.IsReplica(other) {
				expected = append(expected, node.Node())
			}
		}
		if statuses.Get(node.Node().Name).Code() == fwk.Unschedulable {
			candidates = append(candidates, node)
		}
	}
	pulls, misses := c.SharePulls(expected...), map[fwk.NodeInfo][]int{}
	for _, node := range candidates {
		misses[node] = missesOn(node.Node(), c.Role.AllShares(), pulls)
	}
	slices.SortStableFunc(candidates, func(a, b fwk.NodeInfo) int { return slices.Compare(misses[a], misses[b]) })
	best := slices.IndexFunc(candidates, func(node fwk.NodeInfo) bool { return p.fitsWithout(ctx, state, pod, node, p.isUnguardedVictimOf(pod)) })
	if best < 0 {
		return
	}
	for _, node := range candidates[best:] {
		// A pod that waits for its victims to go must not start on others.
		if name := node.Node().Name; !slices.Equal(misses[node], misses[candidates[best]]) && name != pod.Status.NominatedNodeName {
			ruleOutPreemption(statuses, name)
		}
	}
}

func ruleOutPreemption(statuses *framework.NodeToStatus, node string) {
	status := statuses.Get(node)
	statuses.Set(node, fwk.NewStatus(fwk.UnschedulableAndUnresolvable, status.Reasons()...).WithPlugin(status.Plugin()))
}

// isUnguardedVictimOf picks the pods that are of lower priority, and under no disruption budget.
func (p *roleFit) isUnguardedVictimOf(pod *corev1.Pod) func(*corev1.Pod) bool {
	return func(other *corev1.Pod) bool {
		return corev1helpers.PodPriority(other) < corev1helpers.PodPriority(pod) && !p.hasBudget(other)
	}
}

// fitsWithout reports whether the pod fits once some of the node's pods have left.
func (p *roleFit) fitsWithout(ctx context.Context, state fwk.CycleState, pod *corev1.Pod, node fwk.NodeInfo, leaves func(*corev1.Pod) bool) bool {
	victims := slices.DeleteFunc(slices.Clone(node.GetPods()), func(other fwk.PodInfo) bool { return !leaves(other.GetPod()) })
	if len(victims) == 0 {
		return false
	}
	state, emptied := state.Clone(), node.Snapshot()
	for _, other := range victims {
		if emptied.RemovePod(klog.FromContext(ctx), other.GetPod()) != nil || !p.handle.RunPreFilterExtensionRemovePod(ctx, state, pod, other, emptied).IsSuccess() {
			return false
		}
	}
	return p.handle.RunFilterPluginsWithNominatedPods(ctx, state, pod, emptied).IsSuccess()
}

func (p *roleFit) hasBudget(pod *corev1.Pod) bool {
	// The lister's only error says that there is none.
	budgets, _ := p.budgets.GetPodPodDisruptionBudgets(pod)
	return len(budgets) > 0
}
