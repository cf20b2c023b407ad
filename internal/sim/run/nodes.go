package run

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/role-scheduler/role-scheduler/internal/report"
)

// poolLabels are the labels by which clouds and provisioners name a node's pool.
var poolLabels = []string{
	"karpenter.sh/nodepool", "cloud.google.com/gke-nodepool", "eks.amazonaws.com/nodegroup",
	"kubernetes.azure.com/agentpool", "doks.digitalocean.com/node-pool", "kops.k8s.io/instancegroup", "agentpool", "pool",
}

// DescribeNodes returns the nodes as a report has them.
func (r *Run) DescribeNodes() []report.Node {
	roles := r.Cluster.Policies.Roles()
	nodes := make([]report.Node, len(r.Cluster.Nodes()))
	for i, node := range r.Cluster.Nodes() {
		described := report.Node{Name: node.Name, Zone: node.Labels[corev1.LabelTopologyZone]}
		for _, role := range roles {
			if len(role.NodeSelectors) > 0 && !slices.Contains(described.Roles, role.Name) && role.HasNode(node) {
				described.Roles = append(described.Roles, role.Name)
			}
		}
		for _, taint := range node.Spec.Taints {
			described.Taints = append(described.Taints, taint.ToString())
		}
		described.Pool = strings.Join(described.Roles, ", ")
		if i := slices.IndexFunc(poolLabels, func(label string) bool { return node.Labels[label] != "" }); i >= 0 {
			described.Pool = node.Labels[poolLabels[i]]
		}
		nodes[i] = described
	}
	return nodes
}
