package run

import (
	"cmp"
	"slices"
	"strings"

	"github.com/role-scheduler/role-scheduler/internal/cluster/pool"
	"github.com/role-scheduler/role-scheduler/internal/report"
)

// DescribeNodes returns the nodes as a report has them.
func (r *Run) DescribeNodes() []report.Node {
	roles := r.Cluster.Policies.Roles()
	nodes := make([]report.Node, len(r.Cluster.Nodes()))
	for i, node := range r.Cluster.Nodes() {
		described := report.Node{Name: node.Name, Zone: pool.ZoneOf(node), CapacityType: pool.CapacityTypeOf(node)}
		for _, role := range roles {
			if len(role.NodeSelectors) > 0 && !slices.Contains(described.Roles, role.Name) && role.HasNode(node) {
				described.Roles = append(described.Roles, role.Name)
			}
		}
		for _, taint := range node.Spec.Taints {
			described.Taints = append(described.Taints, taint.ToString())
		}
		described.Pool = cmp.Or(pool.Of(node), strings.Join(described.Roles, ", "))
		nodes[i] = described
	}
	return nodes
}
