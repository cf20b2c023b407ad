// Package advice finds the parts of valid policies that cannot work as their author meant.
package advice

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

type adviser struct {
	policies *policy.Set
	nodes    []*corev1.Node
	items    []*cluster.Item
	notes    message.Warnings
	// unlabelled names the nodes that may be any role's.
	unlabelled sets.Set[string]
}

// Warnings checks the snapshot's policies against each other, and against its nodes and workloads
// where it has any.
func Warnings(snap *cluster.Snapshot) []string {
	a := adviser{policies: policy.NewSet(snap.Policies...), nodes: snap.Nodes, items: cluster.Inventory(snap)}
	a.unlabelled = snap.UnlabelledNodes
	if len(a.unlabelled) > 0 {
		a.notes.Add("the input does not give these nodes' labels, so roles are not checked against them; "+
			"add the output of kubectl get nodes -o yaml", sets.List(a.unlabelled)...)
	}
	namespaces := sets.New[string]()
	for _, namespace := range snap.Namespaces {
		namespaces.Insert(namespace.Name)
	}
	for _, item := range a.items {
		namespaces.Insert(item.Namespace)
	}
	for _, p := range a.policies.Policies() {
		a.checkNamespaces(p, sets.List(namespaces))
		held := slices.DeleteFunc(slices.Clone(a.items), func(item *cluster.Item) bool { return !p.Holds(item.Namespace) })
		for _, role := range p.Roles {
			a.checkNodes(role)
			a.checkShares(role, held)
			a.checkNames(role, held)
			a.checkShadows(p, role, held)
		}
	}
	contradictions := snap.Contradictions(a.policies, a.items)
	for _, item := range a.items {
		if contradiction, found := contradictions[item]; found {
			a.notes.Add(fmt.Sprintf("role %s: a workload cannot follow it, as %s", contradiction.Role, contradiction), item.String())
		}
	}
	return a.notes.Lines()
}

func (a *adviser) warn(role *policy.Role, format string, args ...any) {
	a.notes.Add("role " + role.String() + ": " + fmt.Sprintf(format, args...))
}

func (a *adviser) checkNamespaces(p *policy.Policy, known []string) {
	for _, pattern := range p.Namespaces {
		if len(known) > 0 && !slices.ContainsFunc(known, func(name string) bool { return policy.MatchNamespace(pattern, name) }) {
			a.notes.Add(fmt.Sprintf("policy %s: namespace %q matches nothing%s", p.Name, pattern, message.Hint(pattern, known)))
		}
	}
}

func (a *adviser) checkNodes(role *policy.Role) {
	for _, term := range role.NodeTerms {
		a.checkTerm(role, "", term)
	}
	for _, preferred := range role.Preferences {
		a.checkTerm(role, "its preference ", preferred.Preference)
	}
	var tolerations []string
	for _, toleration := range role.Tolerations {
		tolerations = append(tolerations, policy.TolerationText(toleration))
	}
	for _, node := range a.nodes {
		// A role for any node is not meant for every tainted one.
		if len(role.NodeSelectors) == 0 || a.unlabelled.Has(node.Name) || !role.HasNode(node) {
			continue
		}
		for _, taint := range slices.DeleteFunc(policy.BlockingTaints(node, role.Tolerations), policy.IsConditionTaint) {
			hint := ""
			if near, ok := message.Closest(taint.ToString(), tolerations); ok {
				hint = fmt.Sprintf(" (is its toleration %q misspelt?)", near)
			}
			a.notes.Add(fmt.Sprintf("role %s: does not tolerate the taint %s%s of its nodes", role, taint.ToString(), hint), node.Name)
		}
	}
}

// checkTerm looks at each selector alone, as a good one would hide a misspelt one beside it.
func (a *adviser) checkTerm(role *policy.Role, what string, term corev1.NodeSelectorTerm) {
	selector := nodeaffinity.NewLazyErrorNodeSelector(&corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}})
	matches := func(node *corev1.Node) bool {
		// The policy is valid, so its terms parse.
		ok, _ := selector.Match(node)
		return ok
	}
	if len(a.nodes) > 0 && len(a.unlabelled) == 0 && !slices.ContainsFunc(a.nodes, matches) {
		a.warn(role, "no node matches %s(%s), which is fine if the pool is scaled to zero%s", what, policy.TermText(term), a.labelHint(term))
	}
}

func (a *adviser) checkShares(role *policy.Role, held []*cluster.Item) {
	if len(role.Shares) == 0 || len(a.unlabelled) > 0 || !slices.ContainsFunc(a.nodes, role.HasNode) {
		return
	}
	allMatch := true
	for _, share := range role.AllShares() {
		if !slices.ContainsFunc(a.nodes, func(node *corev1.Node) bool { return role.HasNode(node) && share.HasNode(node) }) {
			a.warn(role, "the share of %s matches no node of the role, which is fine if the pool is scaled to zero", share)
			allMatch = false
		}
	}
	if !allMatch {
		return
	}
	tally := policy.NewShareTally(a.nodes)
	for _, item := range held {
		replicas := len(item.Pods)
		if item.Source != nil {
			replicas = int(item.Source.Replicas)
		}
		own, _ := item.RoleOf(a.policies, item.Specimens()[0])
		if own == role && !role.PoolsReplicas() && len(role.SharesFor(item.Identity)) > 0 && !tally.CanHold(role, replicas) {
			a.notes.Add(fmt.Sprintf("role %s: its shares cannot all hold at the replica count of these workloads, so the earlier share wins", role), item.String())
		}
	}
}

// LostWithoutScheduler warns of what only role-scheduler can do for the roles, for --keep-scheduler.
func LostWithoutScheduler(policies *policy.Set) []string {
	var lost message.Warnings
	for _, role := range policies.Roles() {
		if len(role.Shares) > 0 {
			lost.Add("only role-scheduler follows shares, and --keep-scheduler does not send pods to it; "+
				"pods of other schedulers get these roles' preferences, but not their shares", role.String())
		}
		if role.Pack {
			lost.Add("only role-scheduler follows pack, and --keep-scheduler does not send pods to it; pods of other schedulers ignore it in these roles", role.String())
		}
		if role.SpreadScope != "" {
			lost.Add("only role-scheduler follows spreadScope, and --keep-scheduler does not send pods to it; pods of other schedulers ignore it in these roles", role.String())
		}
	}
	return lost.Lines()
}

// labelHint suggests the label that a term with no nodes may have meant.
func (a *adviser) labelHint(term corev1.NodeSelectorTerm) string {
	values := map[string]sets.Set[string]{}
	for _, node := range a.nodes {
		for key, value := range node.Labels {
			if values[key] == nil {
				values[key] = sets.New[string]()
			}
			values[key].Insert(value)
		}
	}
	for _, requirement := range term.MatchExpressions {
		hint := ""
		if known, exists := values[requirement.Key]; !exists {
			hint = message.Hint(requirement.Key, slices.Sorted(maps.Keys(values)))
		} else if requirement.Operator == corev1.NodeSelectorOpIn && !known.HasAny(requirement.Values...) {
			hint = message.Hint(requirement.Values[0], sets.List(known))
		}
		if hint != "" {
			return hint
		}
	}
	return ""
}

func (a *adviser) checkNames(role *policy.Role, held []*cluster.Item) {
	if len(held) == 0 {
		return
	}
	var names []string
	for _, item := range held {
		names = append(names, item.Name)
	}
	for _, pattern := range role.Workloads {
		if !slices.ContainsFunc(held, func(item *cluster.Item) bool { return item.Matches(pattern) }) {
			a.warn(role, "workload %q matches nothing%s", pattern, message.Hint(strings.Trim(pattern, "*"), names))
		}
	}
	if role.PodSelector != nil && !slices.ContainsFunc(held, func(item *cluster.Item) bool { return selects(role, item) }) {
		a.warn(role, "podSelector matches none of its pods")
	}
}

func selects(role *policy.Role, item *cluster.Item) bool {
	return role.Selects(item.Specimens()[0].Labels, item.Identity)
}

// checkShadows warns if an earlier role takes this role's pods. It looks at the workloads that the
// role selects or, if there are none, compares the roles' selectors.
func (a *adviser) checkShadows(p *policy.Policy, role *policy.Role, held []*cluster.Item) {
	selected, getsPods := 0, false
	var shadowedBy *policy.Role
	for _, item := range held {
		pod := item.Specimens()[0]
		winner, _ := item.RoleOf(a.policies, pod)
		getsPods = getsPods || winner == role
		if _, labelled := pod.Labels[v1alpha1.RoleLabel]; labelled || winner == nil || !selects(role, item) {
			continue
		}
		selected++
		if winner != role {
			shadowedBy = winner
			if slices.Contains(role.Workloads, item.Name) {
				a.warn(role, "workload %q is shadowed by the earlier role %s", item.Name, winner)
			}
		}
	}
	if selected == 0 && !getsPods {
		shadowedBy = a.coveringRole(p, role)
	}
	if shadowedBy != nil && !getsPods {
		a.warn(role, "is shadowed by the earlier role %s, which takes its pods; put the narrower role first", shadowedBy)
	}
}

// coveringRole returns an earlier role that takes every pod that this one would.
func (a *adviser) coveringRole(p *policy.Policy, role *policy.Role) *policy.Role {
	if len(role.Workloads) == 0 && role.PodSelector == nil {
		return nil
	}
	for _, earlierPolicy := range a.policies.Policies() {
		holdsAll := !slices.ContainsFunc(p.Namespaces, func(pattern string) bool { return !earlierPolicy.Holds(pattern) })
		for _, earlier := range earlierPolicy.Roles {
			if earlier == role {
				return nil
			}
			if holdsAll && covers(earlier, role) {
				return earlier
			}
		}
	}
	return nil
}

func covers(earlier, later *policy.Role) bool {
	anyPod := earlier.PodSelector == nil || earlier.PodSelector.Size() == 0
	if len(earlier.Workloads) == 0 && earlier.PodSelector == nil || !anyPod && !equality.Semantic.DeepEqual(earlier.PodSelector, later.PodSelector) {
		return false
	}
	patterns := later.Workloads
	if len(patterns) == 0 {
		patterns = []string{"*"}
	}
	// If a glob matches the text of another glob, it matches every name that the other does.
	return len(earlier.Workloads) == 0 || !slices.ContainsFunc(patterns, func(pattern string) bool {
		return !slices.ContainsFunc(earlier.Workloads, policy.Identity{Name: pattern}.Matches)
	})
}
