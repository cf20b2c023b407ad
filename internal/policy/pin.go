package policy

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Pin holds a pod on one side of some of its role's shares, as an autoscaler would move it to the cheaper side.
// A node has to meet all the requirements.
type Pin []corev1.NodeSelectorRequirement

func (p Pin) String() string { return TermText(corev1.NodeSelectorTerm{MatchExpressions: p}) }

// Allows reports whether the node meets the pin. Every node meets an empty one.
func (p Pin) Allows(node *corev1.Node) bool {
	if len(p) == 0 {
		return true
	}
	var spec corev1.PodSpec
	p.addTo(&spec)
	return SelectsNode(&spec, node)
}

func (p Pin) addTo(spec *corev1.PodSpec) {
	rules := placementOf(spec)
	rules.required = &corev1.NodeSelector{NodeSelectorTerms: crossTerms(rules.required, []corev1.NodeSelectorTerm{{MatchExpressions: p}})}
	rules.store(spec)
}

var opposites = map[corev1.NodeSelectorOperator]corev1.NodeSelectorOperator{
	corev1.NodeSelectorOpIn: corev1.NodeSelectorOpNotIn, corev1.NodeSelectorOpNotIn: corev1.NodeSelectorOpIn,
	corev1.NodeSelectorOpExists: corev1.NodeSelectorOpDoesNotExist, corev1.NodeSelectorOpDoesNotExist: corev1.NodeSelectorOpExists,
}

// pins returns the ways to hold a pod in the share, or out of it. To be out, a node has to fail any one requirement.
func (s *Share) pins(inShare bool) []Pin {
	if inShare {
		return []Pin{s.requirements}
	}
	var pins []Pin
	for _, requirement := range s.requirements {
		requirement.Operator = opposites[requirement.Operator]
		pins = append(pins, Pin{requirement})
	}
	return pins
}

// extend adds to the pin the first of the ways with which it is still possible.
func (p Pin) extend(ways []Pin, isPossible func(Pin) bool) (extended Pin, found bool) {
	for _, way := range ways {
		if extended = slices.Concat(p, way); isPossible(extended) {
			return extended, true
		}
	}
	return p, false
}

// PinOn returns the pin of a pod that goes to the node: one part for each share whose pull it follows there.
func (r *Role) PinOn(node *corev1.Node, pulls []Pull) (pin Pin) {
	for i, pull := range pulls {
		if pull != Neutral {
			pin, _ = pin.extend(r.shares[i].pins(pull == Attracts), func(p Pin) bool { return p.Allows(node) })
		}
	}
	return pin
}

// PinForReplacement returns the pin of a pod that waits for a better node than home. It keeps what home
// does for the shares, and asks for one thing more, so that a pool that cannot grow holds up no earlier share.
func (r *Role) PinForReplacement(spec *corev1.PodSpec, home *corev1.Node, pulls []Pull) (pin Pin) {
	asksForMore := false
	for i, pull := range pulls {
		missed := pull.Missed(r.shares[i].HasNode(home))
		if pull == Neutral || missed && asksForMore {
			continue
		}
		var found bool
		pin, found = pin.extend(r.shares[i].pins(pull == Attracts), func(p Pin) bool { return r.CouldGetNode(spec, p) })
		asksForMore = asksForMore || missed && found
	}
	return pin
}

// CouldGetNode reports whether a node could be made that has the role, and meets the pin and the pod's own rules. r may be nil.
func (r *Role) CouldGetNode(spec *corev1.PodSpec, pin Pin) bool {
	if r == nil || len(r.NodeTerms) == 0 {
		return canMeetWith(spec, pin)
	}
	return slices.ContainsFunc(r.NodeTerms, func(term corev1.NodeSelectorTerm) bool {
		return canMeetWith(spec, slices.Concat(term.MatchExpressions, pin))
	})
}

// WriteInto returns a gated pod with the pin, which goes after its role's rules. Only a pod that its
// controller makes again at no cost is pinned, as a pin cannot be taken back.
func (p Pin) WriteInto(pod *corev1.Pod, role *Role) *corev1.Pod {
	if len(p) == 0 || !isOwnedBy(pod, KindReplicaSet, KindStatefulSet) {
		return pod
	}
	out := *pod
	p.addTo(&out.Spec)
	note, _ := writtenIn(pod)
	note.pod, note.digest, note.policies, note.pin = pod.UID, role.digest, role.set.digest, p.String()
	return note.noteIn(&out)
}

// WrittenPin returns the text of the pin that the scheduler wrote into an unbound pod, if any.
func WrittenPin(pod *corev1.Pod) string {
	note, _ := writtenIn(pod)
	return note.pin
}
