package sim

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/scheduling/ranking"
	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
)

// ShareTally counts the replicas of the pods, as they stand now.
func (c *Cluster) ShareTally(pods []*Pod) *policy.ShareTally {
	tally := policy.NewShareTally(slices.DeleteFunc(slices.Clone(c.nodes), func(node *corev1.Node) bool { return !c.KnowsLabels(node.Name) }))
	for _, p := range pods {
		node := c.Node(p.Node())
		if node == nil || p.Deleted || p.Terminating() {
			continue
		}
		if !c.KnowsLabels(node.Name) {
			node = nil
		}
		tally.Add(p.Role, p.Object.Namespace, p.Identity, node)
	}
	return tally
}

// OpenZones returns the zones that a replica could go to if spread by zone came before spread by
// node: those with a node that it fits, and that no earlier rule ranks below its own.
func (c *Cluster) OpenZones(p *Pod) (zones sets.Set[string], err error) {
	zones, home := sets.New[string](), p.Node()
	err = c.ProbeAs(engine.Ours, p, p.Object, func(probe *engine.Probe) error {
		if probe.Refusal != nil {
			return nil
		}
		order, err := probe.Ranking()
		if err != nil {
			return err
		}
		for _, node := range probe.Nodes {
			zone, labelled := node.Node().Labels[corev1.LabelTopologyZone]
			if !labelled || zones.Has(zone) {
				continue
			}
			difference, differ := order.Compare(node, probe.Node(home))
			if (!differ || difference.Rule >= ranking.RuleSpread) && probe.Filter(node).IsSuccess() {
				zones.Insert(zone)
			}
		}
		return nil
	})
	return zones, err
}
