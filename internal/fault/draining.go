package fault

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Draining is a pod on a node that is cordoned, or that an autoscaler is about to remove.
const Draining Kind = "draining"

var draining = podCheck{
	kind: Draining, ofPlace: true, onRequest: true,
	holds:    func(p *Pod) bool { return p.Node != nil && !p.Identity.NodeBound() && IsDraining(p.Node) },
	describe: func(p *Pod) string { return p.Node.Name + " is cordoned, or about to be removed" },
}

// IsDraining reports whether the node's pods have the fault Draining.
func IsDraining(node *corev1.Node) bool {
	return node.Spec.Unschedulable || slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
		return taint.Key == "karpenter.sh/disrupted" || taint.Key == "ToBeDeletedByClusterAutoscaler"
	})
}
