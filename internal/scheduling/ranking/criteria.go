package ranking

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// Criterion is one step of the ranking. The node with the lower cost wins.
type Criterion struct {
	Rule Rule
	// Measure says what the cost measures.
	Measure string
	// TopologyKey is set for a spread criterion.
	TopologyKey string
	cost        func(slot int32) int64
	// sums is set where the cost is a sum over other pods.
	sums   domainSums
	lowest lowestCost
}

// Ranking returns the criteria by which nodes may differ for the pod, most important first.
func (c *Candidate) Ranking() (*Ranking, error) {
	r := &Ranking{candidate: c}
	c.addAttachedVolumes(r)
	c.addSoftTaints(r, "untolerated PreferNoSchedule taints", func(key string) bool { return key != idleMark })
	c.addShares(r)
	c.addSoftTaints(r, "marked as idle by Cluster Autoscaler", func(key string) bool { return key == idleMark })
	preferFirst := c.Role != nil && c.Role.PreferFirst
	if !preferFirst {
		c.addPodAffinity(r)
	}
	if err := c.addNodePreferences(r); err != nil {
		return nil, err
	}
	if preferFirst {
		c.addPodAffinity(r)
	}
	if err := c.addSoftConstraints(r); err != nil {
		return nil, err
	}
	c.addReplicas(r)
	c.addOtherRevisions(r)
	c.addPacking(r)
	return r, nil
}

func (r *Ranking) add(rule Rule, measure string, cost func(slot int32) int64) {
	r.criteria = append(r.criteria, Criterion{Rule: rule, Measure: measure, cost: cost})
}

// addSums leaves out a criterion that counted no pod, as it cannot tell nodes apart.
func (r *Ranking) addSums(rule Rule, measure, topologyKey string, sums domainSums) {
	if len(sums) > 0 {
		r.criteria = append(r.criteria, Criterion{Rule: rule, Measure: measure, TopologyKey: topologyKey, cost: sums.at, sums: sums})
	}
}

// addAttachedVolumes keeps a new pod with its disk. On another node it would wait for the disk until the old pod
// stops, while a rollout keeps the old pod until the new one is ready.
func (c *Candidate) addAttachedVolumes(r *Ranking) {
	for _, claim := range c.OneNodeClaims {
		key, inUse := c.Pod.Namespace+"/"+claim, sets.New[int32]()
		uses := func(other fwk.PodInfo) bool {
			pod := other.GetPod()
			return pod.Namespace == c.Pod.Namespace && pod.UID != c.Pod.UID && pod.DeletionTimestamp == nil &&
				slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
					return v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == claim
				})
		}
		for slot, node := range c.index.infos {
			if node.GetPVCRefCounts()[key] > 0 && slices.ContainsFunc(node.GetPods(), uses) {
				inUse.Insert(int32(slot))
			}
		}
		if len(inUse) > 0 {
			r.add(RuleAttachedVolume, "lacks the volume of claim "+claim, func(slot int32) int64 { return oneUnless(inUse.Has(slot)) })
		}
	}
}

func oneUnless(condition bool) int64 {
	if condition {
		return 0
	}
	return 1
}

// idleMark is Cluster Autoscaler's soft taint. It ranks after the shares, as an idle node may be the very one that a floor needs.
const idleMark = "DeletionCandidateOfClusterAutoscaler"

func (c *Candidate) addSoftTaints(r *Ranking, measure string, counts func(key string) bool) {
	var untolerated []int64
	for _, slot := range c.index.softTainted() {
		entry := c.index.nodes[slot]
		for i, taint := range entry.node.Spec.Taints {
			if isSoft(taint) && counts(taint.Key) && !policy.Tolerates(c.Pod.Spec.Tolerations, &entry.node.Spec.Taints[i]) {
				if untolerated == nil {
					untolerated = make([]int64, len(c.index.nodes))
				}
				untolerated[entry.slot]++
			}
		}
	}
	if untolerated != nil {
		r.add(RuleSoftTaints, measure, func(slot int32) int64 { return untolerated[slot] })
	}
}

func (c *Candidate) addPodAffinity(r *Ranking) {
	var sums domainSums
	for term, weight := range preferredTerms(c.info) {
		// Nodes without the key count as one domain for anti-affinity, and as no domain for affinity.
		var counts func(*nodeEntry) bool
		if weight > 0 {
			counts = c.index.labelledWith(term.TopologyKey)
		}
		for g := range c.selectedBy(term) {
			if c.counts(g) {
				sums.add(c.index, term.TopologyKey, g.members, -int64(weight), counts)
			}
		}
		if len(sums) > 0 && term.Matches(c.Pod, c.namespaceLabels) {
			own := ownWeight{weight: -int64(weight)}
			if counts != nil {
				own.counts = func(slot int32) bool { return counts(c.index.nodes[slot]) }
			}
			sums.addOwn(term.TopologyKey, own)
		}
	}
	r.addSums(RulePodAffinity, "weight of preferred pod anti-affinity, less affinity", "", sums)
}

func (c *Candidate) addNodePreferences(r *Ranking) error {
	nodes := c.index.nodes
	if own := policy.OwnPreferences(c.Pod); len(own) > 0 {
		terms, err := nodeaffinity.NewPreferredSchedulingTerms(own)
		if err != nil {
			return fmt.Errorf("parsing the pod's preferred node affinity: %w", err)
		}
		var total int64
		for _, term := range own {
			total += int64(term.Weight)
		}
		r.add(RuleNodePreference, "weight of unmet preferred node affinity", func(slot int32) int64 {
			return total - terms.Score(nodes[slot].node)
		})
	}
	if c.Role != nil && len(c.Role.Prefer) > 0 {
		r.add(RuleNodePreference, "place in the role's prefer list", func(slot int32) int64 {
			return int64(c.Role.PreferenceRank(nodes[slot].node)) + 1
		})
	}
	return nil
}

func (c *Candidate) addSoftConstraints(r *Ranking) error {
	for i := range c.Pod.Spec.TopologySpreadConstraints {
		constraint := &c.Pod.Spec.TopologySpreadConstraints[i]
		if constraint.WhenUnsatisfiable != corev1.ScheduleAnyway {
			continue
		}
		selector, err := c.spreadSelector(constraint)
		if err != nil {
			return err
		}
		var sums domainSums
		counted := c.countedNodes(constraint, nil)
		for g := range c.spreadGroups(selector) {
			if c.counts(g) {
				sums.add(c.index, constraint.TopologyKey, g.members, 1, func(entry *nodeEntry) bool { return counted.has[entry.slot] })
			}
		}
		if selector.Matches(labels.Set(c.Pod.Labels)) {
			sums.addOwn(constraint.TopologyKey, ownWeight{1, func(slot int32) bool { return counted.has[slot] }})
		}
		r.addSums(RuleSpread, "pods that match the spread constraint", constraint.TopologyKey, sums)
	}
	return nil
}

func (c *Candidate) addOtherRevisions(r *Ranking) {
	var pods []int64
	for g := range c.index.groups.byWorkload[c.workloadKey()] {
		if g.terminating || !c.isOtherRevision(g) {
			continue
		}
		if pods == nil {
			pods = make([]int64, len(c.index.nodes))
		}
		for _, m := range g.members {
			pods[m.node.slot] += m.pods
		}
	}
	if pods != nil {
		r.add(RuleOtherRevisions, "pods of other revisions", func(slot int32) int64 { return pods[slot] })
	}
}

// OtherPodsAffinity returns, for a node, the weighted sum of the other pods' terms that select this
// pod. The sum is part of the stock scores. It returns nil if no term selects the pod.
func (c *Candidate) OtherPodsAffinity() func(fwk.NodeInfo) int64 {
	sums := c.otherPodsAffinity()
	if len(sums) == 0 {
		return nil
	}
	return func(node fwk.NodeInfo) int64 { return sums.at(c.index.slotOf(node)) }
}

func (c *Candidate) otherPodsAffinity() domainSums {
	var sums domainSums
	for g := range c.maybeSelecting {
		if g.terminating {
			continue
		}
		for term, weight := range scoringTerms(g.sample) {
			if term.Matches(c.Pod, c.namespaceLabels) {
				sums.add(c.index, term.TopologyKey, g.members, int64(weight), c.index.labelledWith(term.TopologyKey))
			}
		}
	}
	return sums
}
