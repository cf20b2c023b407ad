package ranking

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	fwk "k8s.io/kube-scheduler/framework"
)

// View shows the snapshot with only the pods that matter for one check. Upstream's plugins give
// the same answer for it as for the whole, without their walk over every pod.
type View struct {
	index *Index
	nodes map[*nodeEntry]*nodeView
}

type nodeView struct {
	fwk.NodeInfo
	pods []fwk.PodInfo
}

func (n *nodeView) GetPods() []fwk.PodInfo                         { return n.pods }
func (n *nodeView) GetPodsWithRequiredAntiAffinity() []fwk.PodInfo { return n.pods }

func (x *Index) view(groups groupSet) View {
	v := View{index: x}
	if len(groups) > 0 {
		v.nodes = map[*nodeEntry]*nodeView{}
	}
	for g := range groups {
		for _, m := range g.members {
			v.nodes[m.node] = nil
		}
	}
	for entry := range v.nodes {
		node := &nodeView{NodeInfo: entry.info}
		for _, pod := range entry.pods {
			if groups.Has(pod.group) {
				node.pods = append(node.pods, pod.info)
			}
		}
		v.nodes[entry] = node
	}
	return v
}

// NodesWithPods returns the nodes that hold any of the view's pods, in no particular order.
func (v View) NodesWithPods() []fwk.NodeInfo {
	nodes := make([]fwk.NodeInfo, 0, len(v.nodes))
	for _, node := range v.nodes {
		nodes = append(nodes, node)
	}
	return nodes
}

// Node returns one node as the view shows it.
func (v View) Node(info fwk.NodeInfo) fwk.NodeInfo {
	if node := v.nodes[v.index.byName[info.Node().Name]]; node != nil {
		return node
	}
	return &nodeView{NodeInfo: info}
}

// SelectedByRequiredTerms shows the pods that the pod's required affinity and anti-affinity terms select.
func (c *Candidate) SelectedByRequiredTerms() View {
	groups := groupSet{}
	terms := slices.Concat(c.info.GetRequiredAffinityTerms(), c.info.GetRequiredAntiAffinityTerms())
	for i := range terms {
		for g := range c.selectedBy(&terms[i]) {
			groups.Insert(g)
		}
	}
	return c.index.view(groups)
}

// AntiAffineToPod shows the pods whose required anti-affinity selects the pod.
func (c *Candidate) AntiAffineToPod() View {
	groups := groupSet{}
	selectsPod := func(term fwk.AffinityTerm) bool { return term.Matches(c.Pod, c.namespaceLabels) }
	for g := range c.maybeSelecting {
		if slices.ContainsFunc(g.sample.GetRequiredAntiAffinityTerms(), selectsPod) {
			groups.Insert(g)
		}
	}
	return c.index.view(groups)
}

// Matching shows the pods of the pod's namespace that match any of the selectors.
func (c *Candidate) Matching(selectors ...labels.Selector) View {
	groups := groupSet{}
	for _, selector := range selectors {
		for g := range c.index.groups.matching(c.Pod.Namespace, selector) {
			groups.Insert(g)
		}
	}
	return c.index.view(groups)
}
