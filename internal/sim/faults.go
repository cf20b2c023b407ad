package sim

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// Assess returns the faults of one workload's pods, but for the kinds in except. shares is from ShareTally.
func (c *Cluster) Assess(pods []*Pod, shares *policy.ShareTally, except ...fault.Kind) ([]fault.Fault, error) {
	subject := fault.Subject{Pods: make([]fault.Pod, len(pods)), Shares: shares, IsEven: func() (bool, error) { return c.Ranker.isEven(pods[0].Workload) }}
	for i, p := range pods {
		subject.Pods[i] = c.seenOn(p, c.Node(p.Node()))
	}
	return fault.Assess(subject, except...)
}

// FaultOn returns the first fault that the pod has, or would have, because of the node. node may be nil.
func (c *Cluster) FaultOn(p *Pod, node *corev1.Node) fault.Kind {
	return fault.OfPlace(c.seenOn(p, node))
}

// FaultOfPlace is FaultOn for the pod's own node.
func (c *Cluster) FaultOfPlace(p *Pod) fault.Kind { return c.FaultOn(p, c.Node(p.Node())) }

func (c *Cluster) seenOn(p *Pod, node *corev1.Node) fault.Pod {
	if node != nil && !c.KnowsLabels(node.Name) {
		node = nil
	}
	seen := fault.Pod{
		Object: p.Object, Identity: p.Identity, Policies: c.Policies, Role: p.Role, Node: node,
		Template: p.Workload.Source.PodTemplate(), WhyPending: p.Reason, Refused: p.Refused, SpecUnknown: p.FromTable,
	}
	if c.Asked != nil {
		seen.Asked = c.Asked(p)
	}
	return seen
}

// ShareTally counts the replicas of the pods, as they stand now.
func (c *Cluster) ShareTally(pods []*Pod) *policy.ShareTally {
	tally := policy.NewShareTally(slices.DeleteFunc(slices.Clone(c.nodes), func(node *corev1.Node) bool { return !c.KnowsLabels(node.Name) }))
	for _, p := range pods {
		node := c.Node(p.Node())
		if node == nil || p.Deleted || p.Leaving() {
			continue
		}
		if !c.KnowsLabels(node.Name) {
			node = nil
		}
		tally.Add(p.Role, p.Object.Namespace, p.Identity, node)
	}
	return tally
}
