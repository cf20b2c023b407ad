package policy

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// SelectsNode reports whether the node meets the pod's node selector and required node affinity.
func SelectsNode(spec *corev1.PodSpec, node *corev1.Node) bool {
	// As in the scheduler, a term that does not parse matches no node.
	matches, _ := nodeaffinity.NewRequiredNodeAffinity(spec.NodeSelector, spec.Affinity).Match(node)
	return matches
}

// Admits reports whether the node's labels and taints allow the pod, whatever room the node has.
func Admits(node *corev1.Node, spec *corev1.PodSpec) bool {
	return SelectsNode(spec, node) && len(BlockingTaints(node, spec.Tolerations)) == 0
}

// RequiredNodeTerms returns the terms of the pod's required node affinity. With no such affinity
// it returns one term with no requirement, for the caller to combine with the node selector.
func RequiredNodeTerms(spec *corev1.PodSpec) []corev1.NodeSelectorTerm {
	if required := placementOf(spec).required; required != nil {
		return required.NodeSelectorTerms
	}
	return []corev1.NodeSelectorTerm{{}}
}
