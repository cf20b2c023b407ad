package policy

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

func isRulesGate(gate corev1.PodSchedulingGate) bool { return gate.Name == v1alpha1.RulesGate }

// HasGate reports whether the spec has our scheduling gate.
func HasGate(spec *corev1.PodSpec) bool {
	return slices.ContainsFunc(spec.SchedulingGates, isRulesGate)
}

// OtherGates returns the spec's scheduling gates that are not ours.
func OtherGates(spec *corev1.PodSpec) []corev1.PodSchedulingGate {
	return slices.DeleteFunc(slices.Clone(spec.SchedulingGates), isRulesGate)
}

// WrittenFor returns a gated pod with its role's rules, as the scheduler stores it before it binds
// it to the node. role may be nil. Unlike Effective, it makes only changes that the API server allows.
func WrittenFor(pod *corev1.Pod, role *Role, node *corev1.Node) *corev1.Pod {
	if role == nil || role.CarriedBy(&pod.Spec) {
		return pod
	}
	return write(pod, role, []*corev1.Node{node})
}

// WrittenPending is WrittenFor for a pod that found no node. roleNodes holds those of its role, the most promising first.
func (s *Set) WrittenPending(pod *corev1.Pod, role *Role, roleNodes []*corev1.Node) *corev1.Pod {
	switch {
	case role != nil && !role.CarriedBy(&pod.Spec):
		return write(pod, role, roleNodes)
	case RenderedRole(pod.Annotations) != "":
		return pod
	}
	// It lacks no rule today. The note tells later that it missed those of a new role.
	return written{pod: pod.UID, digest: role.rulesDigest(), policies: s.digest}.noteIn(pod)
}

func write(pod *corev1.Pod, role *Role, nodes []*corev1.Node) *corev1.Pod {
	out, rules := *pod, placementOf(&pod.Spec)
	note := written{pod: pod.UID, digest: role.digest, policies: role.set.digest, added: record{role: role.Name}}
	if !role.confines(pod.Spec.NodeSelector, rules.required) {
		terms := role.NodeTerms
		if role.FitsOnlyInPart(pod) {
			terms = []corev1.NodeSelectorTerm{role.partFor(&pod.Spec, nodes)}
		}
		rules.required = &corev1.NodeSelector{NodeSelectorTerms: crossTerms(rules.required, terms)}
		for _, term := range terms {
			note.added.nodeRules = append(note.added.nodeRules, TermText(term))
		}
	}
	var taints []corev1.Taint
	for _, node := range nodes {
		taints = append(taints, node.Spec.Taints...)
	}
	rules.changeTolerations(role.tolerationChanges(pod, taints, true), &note.added)
	// An earlier render keeps its record, as the pod's successor will have that one again.
	if RenderedRole(pod.Annotations) == "" {
		rules.addPreferences(role, &note.added)
		out.Annotations = withRecord(pod.Annotations, &note.added)
	}
	rules.store(&out.Spec)
	return note.noteIn(&out)
}

// FitsOnlyInPart reports whether only one of the role's terms can be written into the pod. The API
// server lets a pod's required terms grow, but not their number. r may be nil.
func (r *Role) FitsOnlyInPart(pod *corev1.Pod) bool {
	return r != nil && len(r.NodeTerms) > 1 && placementOf(&pod.Spec).required != nil
}

// partFor picks one of the role's terms: that of the first node that the pod's own rules allow, or
// else the first that a new node could meet together with those rules.
func (r *Role) partFor(spec *corev1.PodSpec, nodes []*corev1.Node) corev1.NodeSelectorTerm {
	for _, node := range nodes {
		if r.HasNode(node) && SelectsNode(spec, node) {
			return r.NodeTerms[firstMatch(r.nodes, node)]
		}
	}
	for _, part := range r.NodeTerms {
		if canMeetWith(spec, part.MatchExpressions) {
			return part
		}
	}
	return r.NodeTerms[0]
}

// canMeetWith reports whether some node could meet both the pod's own rules and these requirements.
func canMeetWith(spec *corev1.PodSpec, more []corev1.NodeSelectorRequirement) bool {
	more = slices.Concat(nodeTerm(metav1.LabelSelector{MatchLabels: spec.NodeSelector}).MatchExpressions, more)
	if placementOf(spec).required == nil {
		return canBeMet(more)
	}
	return slices.ContainsFunc(RequiredNodeTerms(spec), func(own corev1.NodeSelectorTerm) bool {
		return !IsEmptyTerm(own) && canBeMet(slices.Concat(own.MatchExpressions, more))
	})
}

// canBeMet reports whether some node could meet all the requirements. For each label, it tries
// no value, the values that they name, and another.
func canBeMet(requirements []corev1.NodeSelectorRequirement) bool {
	return all(requirements, func(first corev1.NodeSelectorRequirement) bool {
		var onLabel Pin
		choices := []map[string]string{nil, {first.Key: "(another)"}}
		for _, requirement := range requirements {
			if requirement.Key != first.Key {
				continue
			}
			onLabel = append(onLabel, requirement)
			for _, value := range requirement.Values {
				choices = append(choices, map[string]string{first.Key: value})
			}
		}
		return slices.ContainsFunc(choices, func(labels map[string]string) bool {
			return onLabel.Allows(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: labels}})
		})
	})
}
