package ranking

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/utils/ptr"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// Line numbers a rule of the ranking. A later line only breaks ties of the earlier ones.
type Line int

// The ranking lines. LineStock is left to the framework's score plugins.
const (
	LineSoftTaints Line = iota + 1
	LinePodAffinity
	LineNodePreference
	LineSpread
	LineOtherRevisions
	LineStock
)

// Spreads reports whether the line goes by where other pods are to keep this one apart or near.
func (l Line) Spreads() bool { return l == LinePodAffinity || l == LineSpread }

// Criterion is one step of the ranking. The node with the lower cost wins.
type Criterion struct {
	Line Line
	// What says what the cost measures.
	What string
	// Along is the topology key of a spread criterion.
	Along string
	cost  func(slot int32) int64
}

// Ranking returns the criteria by which nodes may differ for the pod, most important first.
func (s *Subject) Ranking() (*Ranking, error) {
	r := &Ranking{subject: s}
	s.addSoftTaints(r)
	preferFirst := s.Role != nil && s.Role.PreferFirst
	if !preferFirst {
		s.addPodAffinity(r)
	}
	if err := s.addNodePreferences(r); err != nil {
		return nil, err
	}
	if preferFirst {
		s.addPodAffinity(r)
	}
	if err := s.addSoftConstraints(r); err != nil {
		return nil, err
	}
	s.addReplicas(r)
	s.addOtherRevisions(r)
	return r, nil
}

func (r *Ranking) add(line Line, what string, cost func(slot int32) int64) {
	r.criteria = append(r.criteria, Criterion{Line: line, What: what, cost: cost})
}

// addTallies leaves out a criterion that counted no pod, as it cannot tell nodes apart.
func (r *Ranking) addTallies(line Line, what, along string, sums tallies) {
	if len(sums) > 0 {
		r.criteria = append(r.criteria, Criterion{Line: line, What: what, Along: along, cost: sums.at})
	}
}

func (s *Subject) addSoftTaints(r *Ranking) {
	var untolerated []int64
	for _, entry := range s.index.nodeFacts().softTainted {
		for i, taint := range entry.node.Spec.Taints {
			if isSoft(taint) && !policy.Tolerates(s.Pod.Spec.Tolerations, &entry.node.Spec.Taints[i]) {
				if untolerated == nil {
					untolerated = make([]int64, len(s.index.nodes))
				}
				untolerated[entry.slot]++
			}
		}
	}
	if untolerated != nil {
		r.add(LineSoftTaints, "untolerated PreferNoSchedule taints", func(slot int32) int64 { return untolerated[slot] })
	}
}

func (s *Subject) addPodAffinity(r *Ranking) {
	var sums tallies
	for term, weight := range preferredTerms(s.info) {
		// Nodes that lack the key are one domain to stay away from, but none to be drawn to.
		var counts func(*nodeEntry) bool
		if weight > 0 {
			counts = s.index.labelledWith(term.TopologyKey)
		}
		for g := range s.selectedBy(term) {
			if s.counts(g) {
				sums.add(s.index, term.TopologyKey, g, -int64(weight), counts)
			}
		}
	}
	r.addTallies(LinePodAffinity, "weight of preferred pod anti-affinity, less affinity", "", sums)
}

func (s *Subject) addNodePreferences(r *Ranking) error {
	nodes := s.index.nodes
	if own := policy.OwnPreferences(s.Pod); len(own) > 0 {
		terms, err := nodeaffinity.NewPreferredSchedulingTerms(own)
		if err != nil {
			return fmt.Errorf("parsing the pod's preferred node affinity: %w", err)
		}
		var total int64
		for _, term := range own {
			total += int64(term.Weight)
		}
		r.add(LineNodePreference, "weight of unmet preferred node affinity", func(slot int32) int64 {
			return total - terms.Score(nodes[slot].node)
		})
	}
	if s.Role != nil && len(s.Role.Prefer) > 0 {
		r.add(LineNodePreference, "place in the role's prefer list", func(slot int32) int64 {
			return int64(s.Role.PreferenceRank(nodes[slot].node)) + 1
		})
	}
	return nil
}

func (s *Subject) addSoftConstraints(r *Ranking) error {
	for i := range s.Pod.Spec.TopologySpreadConstraints {
		constraint := &s.Pod.Spec.TopologySpreadConstraints[i]
		if constraint.WhenUnsatisfiable != corev1.ScheduleAnyway {
			continue
		}
		selector, err := s.spreadSelector(constraint)
		if err != nil {
			return err
		}
		var sums tallies
		included := s.includedNodes(constraint)
		for g := range s.index.groups.matching(s.Pod.Namespace, selector) {
			if s.counts(g) {
				sums.add(s.index, constraint.TopologyKey, g, 1, included)
			}
		}
		r.addTallies(LineSpread, "pods that match the spread constraint", constraint.TopologyKey, sums)
	}
	return nil
}

// includedNodes applies a constraint's nodeAffinityPolicy and nodeTaintsPolicy.
func (s *Subject) includedNodes(constraint *corev1.TopologySpreadConstraint) func(*nodeEntry) bool {
	honorAffinity := ptr.Deref(constraint.NodeAffinityPolicy, corev1.NodeInclusionPolicyHonor) == corev1.NodeInclusionPolicyHonor
	honorTaints := ptr.Deref(constraint.NodeTaintsPolicy, corev1.NodeInclusionPolicyIgnore) == corev1.NodeInclusionPolicyHonor
	affinity := nodeaffinity.GetRequiredNodeAffinity(s.Pod)
	return func(entry *nodeEntry) bool {
		if honorAffinity {
			if match, _ := affinity.Match(entry.node); !match {
				return false
			}
		}
		return !honorTaints || len(policy.BlockingTaints(entry.node, s.Pod.Spec.Tolerations)) == 0
	}
}

func (s *Subject) addReplicas(r *Ranking) {
	keys := v1alpha1.DefaultSpreadOver()
	if s.Role != nil {
		keys = s.Role.SpreadOver
	}
	for _, key := range keys {
		var sums tallies
		for g := range s.index.groups.byWorkload[s.workloadKey()] {
			if s.counts(g) {
				sums.add(s.index, key, g, 1, nil)
			}
		}
		r.addTallies(LineSpread, "replicas", key, sums)
	}
}

func (s *Subject) addOtherRevisions(r *Ranking) {
	var pods []int64
	for g := range s.index.groups.byWorkload[s.workloadKey()] {
		if g.terminating || !s.isOtherRevision(g) {
			continue
		}
		if pods == nil {
			pods = make([]int64, len(s.index.nodes))
		}
		for _, m := range g.members {
			pods[m.node.slot] += m.pods
		}
	}
	if pods != nil {
		r.add(LineOtherRevisions, "pods of other revisions", func(slot int32) int64 { return pods[slot] })
	}
}

// Attraction returns, for a node, the weighted sum of the other pods' terms that select this
// pod, which belongs to line 6. It returns nil where no term does.
func (s *Subject) Attraction() func(fwk.NodeInfo) int64 {
	var sums tallies
	for g := range s.selectors {
		if g.terminating {
			continue
		}
		for term, weight := range scoringTerms(g.sample) {
			if term.Matches(s.Pod, s.namespaceLabels) {
				sums.add(s.index, term.TopologyKey, g, int64(weight), s.index.labelledWith(term.TopologyKey))
			}
		}
	}
	if len(sums) == 0 {
		return nil
	}
	return func(node fwk.NodeInfo) int64 { return sums.at(s.index.slotOf(node)) }
}
