package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

const maxPreferenceWeight = 100

// Role is a compiled role. It is immutable.
type Role struct {
	v1alpha1.Role
	// Policy is the name of the RolePolicy that holds the role.
	Policy string
	// NodeTerms is nodeSelectors as required node affinity, and is empty where any node will do.
	NodeTerms []corev1.NodeSelectorTerm
	// Preferences is prefer as preferred node affinity.
	Preferences []corev1.PreferredSchedulingTerm
	// NodesKey is the same for roles that select their nodes alike, and is empty for any node.
	NodesKey string

	pods      labels.Selector
	nodes     []labels.Selector
	preferred []labels.Selector
	nodeRules []string
	// tolerations is Tolerations as pods get them.
	tolerations []corev1.Toleration
	// digest differs between roles that would write different rules into a pod.
	digest string
	shares []*Share
	// possibleSides holds the sides that a node could be on, whether or not one is.
	possibleSides func() []side
	set           *Set
}

func compileRole(policyName string, spec v1alpha1.Role) (*Role, error) {
	role := &Role{Role: spec, Policy: policyName, tolerations: compileTolerations(spec.Tolerations)}
	var err error
	role.pods, err = metav1.LabelSelectorAsSelector(spec.PodSelector)
	if err != nil {
		return nil, fmt.Errorf("role %s: podSelector: %w", spec.Name, err)
	}
	role.nodes, err = compileSelectors(spec.NodeSelectors)
	if err != nil {
		return nil, fmt.Errorf("role %s: nodeSelectors: %w", spec.Name, err)
	}
	role.preferred, err = compileSelectors(spec.Prefer)
	if err != nil {
		return nil, fmt.Errorf("role %s: prefer: %w", spec.Name, err)
	}
	for _, share := range spec.Shares {
		nodes, err := metav1.LabelSelectorAsSelector(share.Nodes)
		if err != nil {
			return nil, fmt.Errorf("role %s: shares: %w", spec.Name, err)
		}
		role.shares = append(role.shares, &Share{Share: share, nodes: nodes, requirements: nodeTerm(ptr.Deref(share.Nodes, metav1.LabelSelector{})).MatchExpressions})
	}

	// An empty label selector matches every node, but an empty node term matches none.
	if !slices.ContainsFunc(role.nodes, labels.Selector.Empty) {
		for _, selector := range spec.NodeSelectors {
			term := nodeTerm(selector)
			role.NodeTerms = append(role.NodeTerms, term)
			role.nodeRules = append(role.nodeRules, TermText(term))
		}
	}
	role.NodesKey = strings.Join(role.nodeRules, " or ")
	for i, selector := range spec.Prefer {
		if role.preferred[i].Empty() {
			break
		}
		// Halving lets each of the first entries outweigh all later ones together.
		weight := max(int32(maxPreferenceWeight)>>i, 1)
		role.Preferences = append(role.Preferences, corev1.PreferredSchedulingTerm{Weight: weight, Preference: nodeTerm(selector)})
	}
	role.digest, role.possibleSides = digestOf(role), sync.OnceValue(func() []side { return possibleSidesOf(role.shares) })
	return role, nil
}

func compileSelectors(selectors []metav1.LabelSelector) ([]labels.Selector, error) {
	compiled := make([]labels.Selector, len(selectors))
	for i := range selectors {
		var err error
		compiled[i], err = metav1.LabelSelectorAsSelector(&selectors[i])
		if err != nil {
			return nil, err
		}
	}
	return compiled, nil
}

func nodeTerm(selector metav1.LabelSelector) corev1.NodeSelectorTerm {
	var term corev1.NodeSelectorTerm
	for _, key := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
		term.MatchExpressions = append(term.MatchExpressions, corev1.NodeSelectorRequirement{
			Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{selector.MatchLabels[key]},
		})
	}
	for _, expression := range selector.MatchExpressions {
		term.MatchExpressions = append(term.MatchExpressions, corev1.NodeSelectorRequirement{
			Key: expression.Key, Operator: corev1.NodeSelectorOperator(expression.Operator), Values: expression.Values,
		})
	}
	return term
}

// String returns the role as policy/name.
func (r *Role) String() string { return r.Policy + "/" + r.Name }

// Policies returns the set that the role is in.
func (r *Role) Policies() *Set { return r.set }

// Selects reports whether the role's workloads and podSelector take a pod that has no role label.
func (r *Role) Selects(podLabels map[string]string, workload Identity) bool {
	if len(r.Workloads) == 0 {
		return workload.Kind != KindDaemonSet && r.pods.Matches(labels.Set(podLabels))
	}
	return slices.ContainsFunc(r.Workloads, workload.Matches) && (r.PodSelector == nil || r.pods.Matches(labels.Set(podLabels)))
}

// HasNode reports whether the node has the role.
func (r *Role) HasNode(node *corev1.Node) bool {
	return len(r.nodes) == 0 || firstMatch(r.nodes, node) < len(r.nodes)
}

// PreferenceRank returns the position in prefer of the first entry that the node matches, or
// the length of prefer if it matches none.
func (r *Role) PreferenceRank(node *corev1.Node) int {
	return firstMatch(r.preferred, node)
}

func firstMatch(selectors []labels.Selector, node *corev1.Node) int {
	for i, selector := range selectors {
		if selector.Matches(labels.Set(node.Labels)) {
			return i
		}
	}
	return len(selectors)
}
