// Package draft proposes policies from the selectors and tolerations that workloads already have.
package draft

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/policy/limits"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// member is a workload with the role that its selectors and tolerations suggest.
type member struct {
	*cluster.Item
	role v1alpha1.Role
	// key is the same for members that can share a role, and is empty for one that gets no role.
	key      string
	handle   handle
	isPooler bool
}

// Policies returns one policy, or one for each namespace where a workload's name means different
// things in different namespaces.
func Policies(snap *cluster.Snapshot) (policies []*v1alpha1.RolePolicy, warnings []string) {
	var notes message.Warnings
	members := membersOf(snap, &notes)
	groups := map[string][]member{"": members}
	if len(conflicts(inPolicyNamespaces(members))) > 0 {
		clear(groups)
		for _, m := range members {
			groups[m.Namespace] = append(groups[m.Namespace], m)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		if p := policyFor(inPolicyNamespaces(groups[name]), &notes); len(p.Spec.Roles) > 0 {
			policies = append(policies, p)
		}
	}
	if len(policies) == 0 {
		notes.Add("no workload has a node selector or a toleration to go by, so the draft has one role for every pod and every node")
		p := newPolicy(members)
		p.Spec.Roles = []v1alpha1.Role{{Name: "everything", PodSelector: &metav1.LabelSelector{}}}
		policies = append(policies, p)
	}
	return policies, notes.Lines()
}

func membersOf(snap *cluster.Snapshot, notes *message.Warnings) []member {
	var members []member
	for _, item := range cluster.Inventory(snap) {
		pods := item.Specimens()
		if item.Source != nil {
			pods = []*corev1.Pod{{ObjectMeta: item.Source.Template.ObjectMeta, Spec: item.Source.Template.Spec}}
		}
		if item.Kind == policy.KindNode || policy.IsOwnPod(pods[0].Labels) {
			continue
		}
		m := member{Item: item, role: roleLike(pods[0]), handle: handleOf(item.Name, pods[0].Labels), isPooler: pods[0].Labels[poolerLabel] != ""}
		m.key = keyOf(m.role)
		pick(&m.role, m.handle.label, []string{m.handle.value}, false)
		differs := func(pod *corev1.Pod) bool { return keyOf(roleLike(pod)) != m.key }
		if m.key != "" && (slices.ContainsFunc(pods[1:], differs) || len(newPolicy([]member{m}, m.role).Validate()) > 0) {
			notes.Add("these workloads are left out, because their pods differ from each other, or have placement rules that a role cannot express", item.String())
			m.key = ""
		}
		members = append(members, m)
	}
	return members
}

// inPolicyNamespaces drops the namespaces in which no workload gets a role.
func inPolicyNamespaces(members []member) []member {
	used := sets.New[string]()
	for _, m := range members {
		if m.key != "" {
			used.Insert(m.Namespace)
		}
	}
	return slices.DeleteFunc(slices.Clone(members), func(m member) bool { return !used.Has(m.Namespace) })
}

// conflicts returns the handles that workloads of different placement share.
func conflicts(members []member) sets.Set[handle] {
	keys, found := map[handle]string{}, sets.New[handle]()
	for _, m := range members {
		if key, seen := keys[m.handle]; seen && key != m.key {
			found.Insert(m.handle)
		}
		keys[m.handle] = m.key
	}
	return found
}

func newPolicy(members []member, roles ...v1alpha1.Role) *v1alpha1.RolePolicy {
	namespaces := sets.New[string]()
	for _, m := range members {
		namespaces.Insert(m.Namespace)
	}
	p := &v1alpha1.RolePolicy{Spec: v1alpha1.RolePolicySpec{Namespaces: sets.List(namespaces), Roles: roles}}
	p.Name = "roles"
	if len(namespaces) == 1 {
		p.Name = p.Spec.Namespaces[0]
	}
	return p
}

func policyFor(members []member, notes *message.Warnings) *v1alpha1.RolePolicy {
	p, ambiguous := newPolicy(members), conflicts(members)
	// Members share a role if they have the same placement, and are picked in the same way.
	type sharing struct{ key, label string }
	position, names, listed := map[sharing]int{}, sets.New[string](), sets.New[handle]()
	// picks holds, for each role, its label and its members' values.
	type picking struct {
		label  string
		values []string
	}
	var picks []picking
	for _, m := range members {
		if ambiguous.Has(m.handle) {
			notes.Add("these workloads are left out, because they have the same name but different placement rules", m.String())
		}
		if m.key == "" || ambiguous.Has(m.handle) || listed.Has(m.handle) {
			continue
		}
		listed.Insert(m.handle)
		shared := sharing{m.key, m.handle.label}
		i, known := position[shared]
		if !known || len(picks[i].values) == limits.Workloads {
			stem := m.role.Name
			for n := 2; names.Has(m.role.Name); n++ {
				m.role.Name = fmt.Sprintf("%s-%d", stem, n)
			}
			names.Insert(m.role.Name)
			position[shared] = len(p.Spec.Roles)
			picks = append(picks, picking{m.handle.label, []string{m.handle.value}})
			p.Spec.Roles = append(p.Spec.Roles, m.role)
			continue
		}
		role := &p.Spec.Roles[i]
		picks[i].values = append(picks[i].values, m.handle.value)
		if !equality.Semantic.DeepEqual(role.Prefer, m.role.Prefer) {
			role.Prefer = nil
		}
	}
	hasPoolers := slices.ContainsFunc(members, func(m member) bool { return m.isPooler })
	for i, picked := range picks {
		pick(&p.Spec.Roles[i], picked.label, picked.values, hasPoolers)
	}
	return p
}

// keyOf is the same for roles that ask the same, in whatever order, and is empty for one that asks nothing.
func keyOf(role v1alpha1.Role) string {
	var parts []string
	for _, selector := range role.NodeSelectors {
		parts = append(parts, metav1.FormatLabelSelector(&selector))
	}
	for _, toleration := range role.Tolerations {
		parts = append(parts, policy.TolerationText(toleration)+" "+policy.DurationText(toleration))
	}
	if len(parts) == 0 {
		for _, selector := range role.Prefer {
			parts = append(parts, "prefer "+metav1.FormatLabelSelector(&selector))
		}
	}
	slices.Sort(parts)
	return strings.Join(parts, ";")
}
