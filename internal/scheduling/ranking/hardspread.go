package ranking

import (
	"iter"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/podtopologyspread"
	"k8s.io/utils/ptr"
)

// HardSpread is upstream's PodTopologySpread filter, with its counts taken from the index instead
// of a walk over every node. A property test holds the two together.
type HardSpread struct {
	index       *Index
	namespace   string
	constraints []hardConstraint
}

type hardConstraint struct {
	selector labels.Selector
	// selectsSelf is 1 if the constraint counts the pod that is being placed.
	selectsSelf         int32
	maxSkew, minDomains int32
	topology            *topology
	counted             *nodeSet
	// pods is by domain. Clones share it until they change it.
	pods []int32
	// floor is the count from which skew is measured.
	floor int32
}

// HardSpread returns nil if the pod has no DoNotSchedule constraint.
func (c *Candidate) HardSpread() (*HardSpread, error) {
	var hard []*corev1.TopologySpreadConstraint
	var keys []string
	for i, constraint := range c.Pod.Spec.TopologySpreadConstraints {
		if constraint.WhenUnsatisfiable == corev1.DoNotSchedule {
			hard, keys = append(hard, &c.Pod.Spec.TopologySpreadConstraints[i]), append(keys, constraint.TopologyKey)
		}
	}
	if len(hard) == 0 {
		return nil, nil
	}
	spread := &HardSpread{index: c.index, namespace: c.Pod.Namespace}
	for _, given := range hard {
		selector, err := c.spreadSelector(given)
		if err != nil {
			return nil, err
		}
		constraint := hardConstraint{
			selector: selector, maxSkew: given.MaxSkew, minDomains: ptr.Deref(given.MinDomains, 1),
			topology: c.index.topology(given.TopologyKey), counted: c.countedNodes(given, keys),
		}
		if selector.Matches(labels.Set(c.Pod.Labels)) {
			constraint.selectsSelf = 1
		}
		constraint.count(c.spreadGroups(selector))
		spread.constraints = append(spread.constraints, constraint)
	}
	return spread, nil
}

func (h *hardConstraint) count(groups iter.Seq[*group]) {
	h.pods = make([]int32, h.topology.domains)
	for g := range groups {
		for _, m := range g.members {
			if !g.terminating && h.counted.has[m.node.slot] {
				h.pods[h.topology.domainOf[m.node.slot]] += int32(m.pods)
			}
		}
	}
	h.findFloor()
}

func (h *hardConstraint) findFloor() {
	seen, domains, fewest := make([]bool, h.topology.domains), int32(0), int32(math.MaxInt32)
	for _, slot := range h.counted.slots {
		if domain := h.topology.domainOf[slot]; !seen[domain] {
			seen[domain], fewest = true, min(fewest, h.pods[domain])
			domains++
		}
	}
	h.floor = fewest
	if domains < h.minDomains {
		h.floor = 0
	}
}

// Filter returns upstream's refusal of the node, or nil.
func (s *HardSpread) Filter(node fwk.NodeInfo) *fwk.Status {
	slot := s.index.slotOf(node)
	for i := range s.constraints {
		h := &s.constraints[i]
		domain := h.topology.domainOf[slot]
		if domain == unlabelled {
			return fwk.NewStatus(fwk.UnschedulableAndUnresolvable, podtopologyspread.ErrReasonNodeLabelNotMatch)
		}
		if h.pods[domain]+h.selectsSelf-h.floor > h.maxSkew {
			return fwk.NewStatus(fwk.Unschedulable, podtopologyspread.ErrReasonConstraintsNotMatch)
		}
	}
	return nil
}

// Count adds a pod to a node, or with -1 removes it, as preemption does when it tries out victims.
func (s *HardSpread) Count(pod *corev1.Pod, node fwk.NodeInfo, change int32) {
	slot := s.index.slotOf(node)
	for i := range s.constraints {
		h := &s.constraints[i]
		if pod.Namespace == s.namespace && h.counted.has[slot] && h.selector.Matches(labels.Set(pod.Labels)) {
			h.pods = slices.Clone(h.pods)
			h.pods[h.topology.domainOf[slot]] += change
			h.findFloor()
		}
	}
}

// Clone implements fwk.StateData.
func (s *HardSpread) Clone() fwk.StateData {
	clone := *s
	clone.constraints = slices.Clone(s.constraints)
	return &clone
}
