package cluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// Contradiction is a workload's own rule that no node of its role meets.
type Contradiction struct {
	// Rule is as ExcludesRole names it.
	Rule string
	Role *policy.Role
	// Pod has the rule. It is nil where the workload's template does.
	Pod *corev1.Pod
}

func (c Contradiction) String() string {
	return "its own " + c.Rule + " excludes every node of role " + c.Role.Name
}

// RoleNodes returns each role's nodes, among those whose labels are known.
func (s *Snapshot) RoleNodes(policies *policy.Set) map[*policy.Role][]*corev1.Node {
	nodes := map[*policy.Role][]*corev1.Node{}
	for _, role := range policies.Roles() {
		nodes[role] = slices.DeleteFunc(slices.Clone(s.Nodes), func(node *corev1.Node) bool {
			return s.UnlabelledNodes.Has(node.Name) || !role.HasNode(node)
		})
	}
	return nodes
}

// Contradictions returns the first one of each workload that has any, in its template or in a pod.
func (s *Snapshot) Contradictions(policies *policy.Set, items []*Item) map[*Item]Contradiction {
	roleNodes, byName := s.RoleNodes(policies), map[string]*corev1.Node{}
	for _, node := range s.Nodes {
		byName[node.Name] = node
	}
	ruleOf := func(pod *corev1.Pod, role *policy.Role) string {
		if len(roleNodes[role]) == 0 {
			return ""
		}
		// One node that will do settles it, and in a large cluster saves a look at all the others.
		likely := byName[pod.Spec.NodeName]
		if likely == nil || !role.HasNode(likely) {
			likely = roleNodes[role][0]
		}
		if s.ExcludesRole(pod, role, []*corev1.Node{likely}) == "" {
			return ""
		}
		return s.ExcludesRole(pod, role, roleNodes[role])
	}
	found := map[*Item]Contradiction{}
	for _, item := range items {
		if source := item.Source; source != nil && !source.Finished {
			pod := &corev1.Pod{ObjectMeta: source.Template.ObjectMeta, Spec: source.Template.Spec}
			pod.Namespace = item.Namespace
			// A label that names no role is a fault of another kind.
			role, _ := policies.RoleFor(item.Namespace, pod.Labels, item.Identity)
			if rule := ruleOf(pod, role); rule != "" {
				found[item] = Contradiction{Rule: rule, Role: role}
				continue
			}
		}
		for _, pod := range item.Pods {
			role, _ := policies.RoleOf(pod)
			if rule := ruleOf(pod, role); rule != "" {
				found[item] = Contradiction{Rule: rule, Role: role, Pod: pod}
				break
			}
		}
	}
	return found
}
