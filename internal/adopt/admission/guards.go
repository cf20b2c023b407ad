package admission

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/policy/limits"
)

// namesNode tests whether the pod picks the node that is the policy's parameter.
const namesNode = `
object.spec.?nodeName.orValue("") == params.metadata.name ||
object.spec.?nodeSelector[?"kubernetes.io/hostname"].orValue("") == $hostname ||
object.spec.?affinity.?nodeAffinity.?$required.?nodeSelectorTerms.orValue([]).exists(t,
  t.?matchFields.orValue([]).exists(e, e.operator == "In" && params.metadata.name in e.values) ||
  t.?matchExpressions.orValue([]).exists(e, e.key == "kubernetes.io/hostname" && e.operator == "In" && $hostname in e.values))`

// nodeGuard keeps outsiders from naming a dedicated node.
func nodeGuard(set *policy.Set, dedicated []*policy.Role) *guard {
	g := &guard{variables: roleVariables(set), conditions: []admissionv1.MatchCondition{{Name: "names-the-node", Expression: expand(namesNode)}}}
	labels := g.variables.add("nodeLabels", `params.metadata.?labels.orValue({})`)
	isDedicated := "true in " + g.variables.addMatches("dedicatedHasNode", labels, dedicated, allSelectors)
	roleHasNode := g.variables.addRoleHas("roleHasNode", labels, set)
	g.forbid(allOf("!"+roleHasNode, isDedicated), `"node " + params.metadata.name + " is dedicated to a role that the pod does not have"`)
	return g
}

// specGuard keeps outsiders from tolerating a dedicated role's taints and selecting its labels.
func specGuard(set *policy.Set, dedicated []*policy.Role) *guard {
	g := &guard{variables: roleVariables(set)}
	const notItsRole = ` + ", which it does not have"`
	g.variables.addRules(set)
	g.variables.addTrespasses(dedicated)
	g.forbid("size(variables.trespasses) > 0", `"the pod tolerates the taint " + variables.trespasses.map(f, $parseToleration(f)).map(t, $tolerationText(t))[0] + `+
		`" of the dedicated role " + variables.trespasses[0][5]`+notItsRole)

	labels := g.variables.add("nodeSelector", `object.spec.?nodeSelector.orValue({})`)
	selected := g.variables.addMatches("dedicatedHasSelected", labels, dedicated, positiveSelectors)
	roleHasSelected := g.variables.addRoleHas("roleHasSelected", labels, set)
	var names []string
	for _, role := range dedicated {
		names = append(names, role.Name)
	}
	name := g.variables.add("selectedRole", g.variables.addTexts("dedicatedNames", names)+"["+selected+".indexOf(true)]")
	g.forbid(allOf("size("+labels+") > 0", "true in "+selected, "!"+roleHasSelected), `"the pod selects the nodes of the dedicated role " + `+name+notItsRole)
	return g
}

// addTrespasses lists the dedicated roles' tolerations that overlap one of the pod's and none of its
// role's: roles may share a taint, and each may then tolerate it. An item is the toleration's fields,
// and then the role's name.
func (v *variables) addTrespasses(dedicated []*policy.Role) {
	var guarded []string
	for _, role := range dedicated {
		for _, toleration := range tolerationsOf(role) {
			if toleration.Effect != corev1.TaintEffectPreferNoSchedule {
				guarded = append(guarded, tolerationFields(toleration)+","+role.Name)
			}
		}
	}
	all := v.addTexts("guarded", guarded)
	// Most pods have only tolerations that no role may have, or that are their role's, and need no search.
	v.addExpanded("suspects", `object.spec.?tolerations.orValue([]).map(t, $reachOf(t)).filter(t,
  t.effect != "PreferNoSchedule" && !t.key.startsWith(`+quote(limits.ReservedTaintPrefix)+`) &&
  !variables.roleTolerations.exists(r, r.key == t.key && (r.effect == "" || r.effect == t.effect) &&
    (r.operator == "Exists" || t.isEqual && r.value == t.value)))`)
	v.add("trespasses", `size(variables.suspects) == 0 ? [] : `+all+`.map(x, string(x).split(",")).filter(f,
  variables.suspects.exists(t, (t.key == "" || t.key == f[0]) && (f[1] == "Exists" || !t.isEqual || t.value == f[2]) &&
    (f[3] == "" || t.effect == "" || t.effect == f[3])) &&
  !variables.roleTolerations.exists(r, r.key == f[0] && (f[1] == "Exists" || r.operator == "Exists" || r.value == f[2]) &&
    (f[3] == "" || r.effect == "" || r.effect == f[3])))`)
}

// addRoleHas tests whether the pod's role has node selectors that match the labels.
func (v *variables) addRoleHas(name, labels string, set *policy.Set) string {
	return v.add(name, "variables.role >= 0 && "+v.addMatches(name, labels, set.Roles(), allSelectors)+"[variables.role]")
}

// addMatches returns a list that says for each role whether one of its selectors matches the labels.
func (v *variables) addMatches(name, labels string, roles []*policy.Role, selectorsOf func(*policy.Role) []metav1.LabelSelector) string {
	var matches []string
	for _, role := range roles {
		var conditions []string
		for _, selector := range selectorsOf(role) {
			conditions = append(conditions, matchesLabels("l", selector))
		}
		matches = append(matches, anyOf(conditions...))
	}
	// The short name keeps the policy small.
	return v.addList(name, "["+labels+"].map(l, %s)[0]", matches)
}

func allSelectors(role *policy.Role) []metav1.LabelSelector { return role.NodeSelectors }

// positiveSelectors leaves out those that only rule labels out, as they match a pod that selects nothing.
func positiveSelectors(role *policy.Role) []metav1.LabelSelector {
	return slices.DeleteFunc(slices.Clone(role.NodeSelectors), func(selector metav1.LabelSelector) bool {
		return len(selector.MatchLabels) == 0 && !slices.ContainsFunc(selector.MatchExpressions, func(r metav1.LabelSelectorRequirement) bool {
			return r.Operator == metav1.LabelSelectorOpIn || r.Operator == metav1.LabelSelectorOpExists
		})
	})
}
