package rolefit

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/role-scheduler/role-scheduler/internal/scheduling/ranking"
)

const decidingRuleKey fwk.StateKey = "Reserve" + Name

// decidingRule is the name of a ranking rule, or says why no rule chose the node.
type decidingRule string

const (
	ruleOnlyNode      decidingRule = "only-node"
	ruleNominatedNode decidingRule = "nominated-node"
)

func (r decidingRule) Clone() fwk.StateData { return r }

// Reserve notes which rule chose the node, for Bind. It is the last extension point that may read
// the index. It refuses no pod: if the rule cannot be told, the annotation leaves it out.
func (p *roleFit) Reserve(ctx context.Context, state fwk.CycleState, pod *corev1.Pod, nodeName string) *fwk.Status {
	if !p.live {
		return nil
	}
	// A pod of a group is reserved twice, and the index has moved on by the second time.
	if _, err := state.Read(decidingRuleKey); err != nil {
		state.Write(decidingRuleKey, p.ruleThatChose(ctx, state, pod, nodeName))
	}
	return nil
}

// Unreserve has nothing to undo.
func (p *roleFit) Unreserve(context.Context, fwk.CycleState, *corev1.Pod, string) {}

func (p *roleFit) ruleThatChose(ctx context.Context, state fwk.CycleState, assumed *corev1.Pod, nodeName string) decidingRule {
	c, missing := cycleOf(state)
	switch {
	case missing != nil:
		return ""
	case assumed.Status.NominatedNodeName == nodeName:
		return ruleNominatedNode
	case c.Workload.NodeBound():
		return ruleOnlyNode
	}
	order, err := c.Ranking()
	if err != nil {
		return ""
	}
	chosen, err := p.handle.SnapshotSharedLister().NodeInfos().Get(nodeName)
	if err != nil {
		return ""
	}
	unbound := *assumed
	unbound.Spec.NodeName = ""
	return lastRuleWon(order, chosen, c.RoleNodes(), func(node fwk.NodeInfo) bool {
		return p.handle.RunFilterPluginsWithNominatedPods(ctx, state, &unbound, node).IsSuccess()
	})
}

// lastRuleWon returns the last rule that set the chosen node above another in which the pod fits.
// It asks about the closest rivals first, so it nearly always filters one node.
func lastRuleWon(order *ranking.Ranking, chosen fwk.NodeInfo, nodes []fwk.NodeInfo, fits func(fwk.NodeInfo) bool) decidingRule {
	losers := map[*ranking.Criterion][]fwk.NodeInfo{}
	for _, node := range nodes {
		difference, differ := order.Compare(chosen, node)
		switch {
		case !differ && node.Node().Name != chosen.Node().Name && fits(node):
			return decidingRule(ranking.RuleStockScores.String())
		case differ && difference.A < difference.B:
			losers[difference.Criterion] = append(losers[difference.Criterion], node)
		}
	}
	// A node that lost on a later criterion beats every node that lost on an earlier one.
	latestFirst := slices.SortedFunc(maps.Keys(losers), func(a, b *ranking.Criterion) int {
		difference, _ := order.Compare(losers[a][0], losers[b][0])
		return int(difference.A - difference.B)
	})
	for _, criterion := range latestFirst {
		if slices.ContainsFunc(losers[criterion], fits) {
			return decidingRule(criterion.Rule.String())
		}
	}
	return ruleOnlyNode
}
