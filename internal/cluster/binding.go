package cluster

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
)

// BindingLabels are those that the API server copies from a node to each pod that is bound to it.
// They differ among a workload's replicas.
var BindingLabels = []string{corev1.LabelTopologyZone, corev1.LabelTopologyRegion}

// LabelsOn returns the labels that a pod has once it is bound to the node. A pod that has none of
// the BindingLabels gets none, as its cluster may not copy them.
func LabelsOn(node *corev1.Node, podLabels map[string]string) map[string]string {
	for _, key := range BindingLabels {
		if old, value := podLabels[key], node.Labels[key]; old != "" && value != "" && old != value {
			podLabels = maps.Clone(podLabels)
			podLabels[key] = value
		}
	}
	return podLabels
}
