// Package shortage says how much a node lacks for a pod, by the stock resource filter's count.
package shortage

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/noderesources"
)

// Shortage is one resource of which a node has too little.
type Shortage struct {
	Resource corev1.ResourceName
	// Reason is the filter's own wording.
	Reason string
	Amount *resource.Quantity
	// Share is Amount over what the pod requests.
	Share float64
}

// Of returns what the node lacks for the pod.
func Of(pod *corev1.Pod, node fwk.NodeInfo) []Shortage {
	var shortages []Shortage
	for _, short := range noderesources.Fits(pod, node, nil, noderesources.ResourceRequestsOptions{EnablePodLevelResources: true}) {
		missing := short.Requested - (short.Capacity - short.Used)
		amount := resource.NewQuantity(missing, resource.BinarySI)
		if short.ResourceName == corev1.ResourceCPU {
			amount = resource.NewMilliQuantity(missing, resource.DecimalSI)
		}
		shortages = append(shortages, Shortage{
			Resource: short.ResourceName, Reason: short.Reason, Amount: amount, Share: float64(missing) / float64(short.Requested),
		})
	}
	return shortages
}
