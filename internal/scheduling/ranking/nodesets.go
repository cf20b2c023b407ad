package ranking

import (
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/utils/ptr"

	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// nodeSet holds the nodes that pass a test of their name, labels and taints.
type nodeSet struct {
	passes func(*corev1.Node) bool
	has    []bool
	// slots is in order.
	slots []int32
}

// nodeSet calls newTest only if no set has the key yet.
func (x *Index) nodeSet(key string, newTest func() func(*corev1.Node) bool) *nodeSet {
	return x.facts.sets.get(key, func() *nodeSet {
		set := &nodeSet{passes: newTest(), has: make([]bool, len(x.nodes))}
		for _, entry := range x.nodes {
			if set.passes(entry.node) {
				set.has[entry.slot], set.slots = true, append(set.slots, entry.slot)
			}
		}
		return set
	})
}

func (s *nodeSet) update(slot int32, node *corev1.Node) {
	at, had := slices.BinarySearch(s.slots, slot)
	s.has[slot] = s.passes(node)
	if had && !s.has[slot] {
		s.slots = slices.Delete(s.slots, at, at+1)
	} else if !had && s.has[slot] {
		s.slots = slices.Insert(s.slots, at, slot)
	}
}

// slotsOf returns, in order, the slots of the nodes that have the role. No role means every node.
func (x *Index) slotsOf(role *policy.Role) []int32 {
	key := ""
	if role != nil {
		key = role.NodesKey
	}
	return x.nodeSet("role "+key, func() func(*corev1.Node) bool {
		return func(node *corev1.Node) bool { return key == "" || role.HasNode(node) }
	}).slots
}

func isSoft(taint corev1.Taint) bool { return taint.Effect == corev1.TaintEffectPreferNoSchedule }

// softTainted returns the slots of the nodes that have a PreferNoSchedule taint.
func (x *Index) softTainted() []int32 {
	return x.nodeSet("soft taints", func() func(*corev1.Node) bool {
		return func(node *corev1.Node) bool { return slices.ContainsFunc(node.Spec.Taints, isSoft) }
	}).slots
}

// nodeRules says which of the pod's rules a node has to meet.
type nodeRules struct {
	affinity, taints bool
	// labels are keys that the node must have.
	labels []string
}

// nodesMeeting is shared by all pods that have the same rules.
func (c *Candidate) nodesMeeting(rules nodeRules) *nodeSet {
	var rulesOnly corev1.PodSpec
	if rules.affinity {
		rulesOnly.NodeSelector = c.Pod.Spec.NodeSelector
		if affinity := c.Pod.Spec.Affinity; affinity != nil && affinity.NodeAffinity != nil {
			required := affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
			rulesOnly.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: required}}
		}
	}
	if rules.taints {
		rulesOnly.Tolerations = c.Pod.Spec.Tolerations
	}
	// Protobuf is quick, sorts a map's keys, and does not fail for a spec.
	encoded, _ := rulesOnly.Marshal()
	key := strconv.FormatBool(rules.taints) + strings.Join(rules.labels, ",") + " " + string(encoded)

	selector, affinity, tolerations := rulesOnly.NodeSelector, rulesOnly.Affinity, rulesOnly.Tolerations
	return c.index.nodeSet(key, func() func(*corev1.Node) bool {
		required := nodeaffinity.NewRequiredNodeAffinity(selector, affinity)
		return func(node *corev1.Node) bool {
			for _, key := range rules.labels {
				if _, labelled := node.Labels[key]; !labelled {
					return false
				}
			}
			matches, _ := required.Match(node)
			return matches && (!rules.taints || len(policy.BlockingTaints(node, tolerations)) == 0)
		}
	})
}

// countedNodes applies a spread constraint's nodeAffinityPolicy and nodeTaintsPolicy.
func (c *Candidate) countedNodes(constraint *corev1.TopologySpreadConstraint, requiredLabels []string) *nodeSet {
	return c.nodesMeeting(nodeRules{
		affinity: ptr.Deref(constraint.NodeAffinityPolicy, corev1.NodeInclusionPolicyHonor) == corev1.NodeInclusionPolicyHonor,
		taints:   ptr.Deref(constraint.NodeTaintsPolicy, corev1.NodeInclusionPolicyIgnore) == corev1.NodeInclusionPolicyHonor,
		labels:   requiredLabels,
	})
}
