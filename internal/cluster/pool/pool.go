// Package pool tells which nodes form a pool, and which nodes a pool could grow by.
package pool

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
)

const (
	// KarpenterLabel names a node's NodePool.
	KarpenterLabel = "karpenter.sh/nodepool"
	// PriceLabel holds what an hour of a node costs.
	PriceLabel = "eks-node-viewer/instance-price"

	capacityTypeLabel = "karpenter.sh/capacity-type"
	usualPodLimit     = "110"
)

// nameLabels are the labels by which clouds and provisioners name a node's pool.
var nameLabels = []string{
	KarpenterLabel, "cloud.google.com/gke-nodepool", "eks.amazonaws.com/nodegroup",
	"kubernetes.azure.com/agentpool", "doks.digitalocean.com/node-pool", "kops.k8s.io/instancegroup", "agentpool", "pool",
}

// Of returns the name of the node's pool, or "".
func Of(node *corev1.Node) string {
	if i := slices.IndexFunc(nameLabels, func(label string) bool { return node.Labels[label] != "" }); i >= 0 {
		return node.Labels[nameLabels[i]]
	}
	return ""
}

// TypeOf returns the node's instance type, or "".
func TypeOf(node *corev1.Node) string {
	return cmp.Or(node.Labels[corev1.LabelInstanceTypeStable], node.Labels[corev1.LabelInstanceType])
}

// ZoneOf returns the node's zone, or "".
func ZoneOf(node *corev1.Node) string { return node.Labels[corev1.LabelTopologyZone] }

// CapacityTypeOf returns spot or on-demand, or "" where no label tells.
func CapacityTypeOf(node *corev1.Node) string {
	given := cmp.Or(node.Labels[capacityTypeLabel], node.Labels["eks.amazonaws.com/capacityType"], node.Labels["kubernetes.azure.com/scalesetpriority"])
	switch {
	case strings.EqualFold(given, "spot") || node.Labels["cloud.google.com/gke-spot"] == "true":
		return "spot"
	case given != "":
		return "on-demand"
	}
	return ""
}

// IsControlPlane reports whether the node runs the control plane.
func IsControlPlane(node *corev1.Node) bool {
	return slices.ContainsFunc([]string{"control-plane", "controlplane", "master", "etcd"}, func(role string) bool {
		return metav1.HasLabel(node.ObjectMeta, "node-role.kubernetes.io/"+role)
	})
}

// LabelledPrice returns 0 for a node with no price.
func LabelledPrice(node *corev1.Node) float64 {
	if price, err := strconv.ParseFloat(node.Labels[PriceLabel], 64); err == nil && price > 0 && price <= cluster.MaxPrice {
		return price
	}
	return 0
}
