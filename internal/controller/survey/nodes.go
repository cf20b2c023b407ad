package survey

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/fault"
)

// refreshNodes takes changed nodes into the simulated cluster, and returns the workloads that have pods on them.
func (s *Survey) refreshNodes(nodes []*corev1.Node) (sets.Set[cluster.WorkloadID], error) {
	hosted, names := sets.New[cluster.WorkloadID](), sets.New[string]()
	for _, node := range nodes {
		names.Insert(node.Name)
	}
	for _, name := range sets.List(names) {
		s.touched.Insert(name)
		clear(s.nodeCounts)
		for _, p := range s.Cluster.PodsOn(name) {
			hosted.Insert(p.Workload.WorkloadID)
		}
		stale, err := s.Cluster.RefreshNode(name, s.mirror.Node(name))
		if err != nil {
			return nil, err
		}
		s.garbageLeft -= len(stale)
		hosted.Insert(stale...)
	}
	return hosted, nil
}

// rankedAnew returns the workloads for which the nodes, each before or after its change, may rank unlike any other.
// A node that has more twins than a workload has replicas offers that workload nothing new but room, and
// room is what recheck is for.
func (s *Survey) rankedAnew(nodes []*corev1.Node) sets.Set[cluster.WorkloadID] {
	ids, changed := sets.New[cluster.WorkloadID](), sets.New[string]()
	for _, node := range nodes {
		changed.Insert(node.Name)
	}
	for _, node := range nodes {
		twins := 0
		for _, other := range s.Cluster.Nodes() {
			if !changed.Has(other.Name) && standsIn(other, node) {
				twins++
			}
		}
		mayUse := s.mayUse([]*corev1.Node{node})
		for id, finding := range s.Findings {
			if !mayUse(finding) {
				continue
			}
			asked := s.Policy(finding.Policy)
			if w := s.Cluster.Workload(id); w == nil || w.Desired() >= twins || finding.role.PoolsReplicas() || asked != nil && slices.Contains(asked.fix, fault.Unpreferred) {
				ids.Insert(id)
			}
		}
	}
	return ids
}

// ownLabels differ between nodes that are alike.
var ownLabels = sets.New(corev1.LabelHostname, "karpenter.sh/registered", "karpenter.sh/initialized")

// standsIn reports whether a twin has a node's labels, and takes any pod that the node would.
func standsIn(twin, node *corev1.Node) bool {
	hasLabelsOf := func(a, b *corev1.Node) bool {
		for key, value := range b.Labels {
			if own, has := a.Labels[key]; (!has || own != value) && !ownLabels.Has(key) {
				return false
			}
		}
		return true
	}
	return hasLabelsOf(twin, node) && hasLabelsOf(node, twin) &&
		!slices.ContainsFunc(twin.Spec.Taints, func(taint corev1.Taint) bool {
			return !slices.ContainsFunc(node.Spec.Taints, func(own corev1.Taint) bool { return own.MatchTaint(&taint) && own.Value == taint.Value })
		})
}
