package survey

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/controller/mirror"
	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/sim"
)

// refreshNodes takes changed nodes into the simulated cluster, and returns the workloads that have pods on them.
func (s *Survey) refreshNodes(changes mirror.Changes) (sets.Set[cluster.WorkloadID], error) {
	for name, drivers := range changes.Drivers {
		s.touched.Insert(name)
		if err := s.Cluster.RefreshDrivers(name, drivers); err != nil {
			return nil, err
		}
	}
	hosted := sets.New[cluster.WorkloadID]()
	for _, name := range sets.List(namesOf(changes.Nodes)) {
		s.touched.Insert(name)
		clear(s.nodeCounts)
		for _, p := range s.Cluster.PodsOn(name) {
			hosted.Insert(p.Workload.WorkloadID)
		}
		dropped, err := s.Cluster.RefreshNode(name, s.mirror.Node(name))
		if err != nil {
			return nil, err
		}
		s.garbageLeft -= dropped
	}
	return hosted, nil
}

func namesOf(nodes []*corev1.Node) sets.Set[string] {
	names := sets.New[string]()
	for _, node := range nodes {
		names.Insert(node.Name)
	}
	return names
}

// rankedAnew returns the workloads for which the nodes, each before or after its change, may rank unlike any other.
// A node that has more twins than a workload has replicas offers that workload nothing new but room, and
// room is what recheck is for.
func (s *Survey) rankedAnew(nodes []*corev1.Node) sets.Set[cluster.WorkloadID] {
	ids, changed := sets.New[cluster.WorkloadID](), namesOf(nodes)
	for _, node := range nodes {
		alike := slices.DeleteFunc(slices.Clone(s.Cluster.Nodes()), func(other *corev1.Node) bool { return changed.Has(other.Name) || !standsIn(other, node) })
		mayUse, twins := s.mayUse([]*corev1.Node{node}), map[*policy.Role]int{}
		for id, finding := range s.Findings {
			if !mayUse(finding) {
				continue
			}
			if _, counted := twins[finding.role]; !counted {
				twins[finding.role] = countTwins(finding.role, node, alike)
			}
			asked, w := s.Policy(finding.Policy), s.Cluster.Workload(id)
			judgesEachNode := finding.namesNodes || finding.role.PoolsReplicas() || asked != nil && slices.Contains(asked.fix, fault.Unpreferred)
			if w == nil || judgesEachNode || w.Desired() >= twins[finding.role] {
				ids.Insert(id)
			}
		}
	}
	return ids
}

// countTwins leaves out the nodes that a role tells from this one, as it may by their host names.
func countTwins(role *policy.Role, node *corev1.Node, alike []*corev1.Node) (twins int) {
	for _, other := range alike {
		differs := func(share *policy.Share) bool { return share.HasNode(other) != share.HasNode(node) }
		if role == nil || role.HasNode(other) && role.PreferenceRank(other) == role.PreferenceRank(node) && !slices.ContainsFunc(role.AllShares(), differs) {
			twins++
		}
	}
	return twins
}

// namesNodes reports whether a pod's own rules may tell apart nodes that are alike.
func namesNodes(pod *sim.Pod) bool {
	spec := &pod.Object.Spec
	affinity := ptr.Deref(ptr.Deref(spec.Affinity, corev1.Affinity{}).NodeAffinity, corev1.NodeAffinity{})
	terms := slices.Clone(policy.RequiredNodeTerms(spec))
	for _, preferred := range affinity.PreferredDuringSchedulingIgnoredDuringExecution {
		terms = append(terms, preferred.Preference)
	}
	return ownLabels.HasAny(slices.Collect(maps.Keys(spec.NodeSelector))...) || slices.ContainsFunc(terms, func(term corev1.NodeSelectorTerm) bool {
		return len(term.MatchFields) > 0 || slices.ContainsFunc(term.MatchExpressions, func(r corev1.NodeSelectorRequirement) bool { return ownLabels.Has(r.Key) })
	})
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
