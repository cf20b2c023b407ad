package draft

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// machineLabels select an operating system, a processor or one node. They do not suggest a role.
var machineLabels = []string{corev1.LabelOSStable, corev1.LabelArchStable, corev1.LabelHostname, "beta.kubernetes.io/os", "beta.kubernetes.io/arch"}

// maxNameLength leaves room in a label value for a number that tells roles apart.
const maxNameLength = 56

// roleLike returns a role that allows every node that the pod allows. Rules that a role cannot express stay on the pod.
func roleLike(pod *corev1.Pod) v1alpha1.Role {
	var role v1alpha1.Role
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.NodeAffinity != nil {
		role.Prefer = preferences(affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	for _, term := range policy.RequiredNodeTerms(&pod.Spec) {
		role.NodeSelectors = append(role.NodeSelectors, selectorOf(pod.Spec.NodeSelector, term))
	}
	if slices.ContainsFunc(role.NodeSelectors, isEmpty) {
		role.NodeSelectors = nil
	}
	for _, toleration := range pod.Spec.Tolerations {
		comparison := toleration.Operator == corev1.TolerationOpLt || toleration.Operator == corev1.TolerationOpGt
		if toleration.Key != "" && !comparison && !policy.IsConditionTaint(corev1.Taint{Key: toleration.Key}) {
			role.Tolerations = append(role.Tolerations, toleration)
		}
	}
	role.Name = cmp.Or(policy.RenderedRole(pod.Annotations), nameFor(role))
	return role
}

func isEmpty(selector metav1.LabelSelector) bool { return selector.Size() == 0 }

func preferences(terms []corev1.PreferredSchedulingTerm) []metav1.LabelSelector {
	var prefer []metav1.LabelSelector
	heaviestFirst := func(a, b corev1.PreferredSchedulingTerm) int { return cmp.Compare(b.Weight, a.Weight) }
	for _, term := range slices.SortedStableFunc(slices.Values(terms), heaviestFirst) {
		prefer = append(prefer, selectorOf(nil, term.Preference))
	}
	return slices.DeleteFunc(prefer, isEmpty)
}

func selectorOf(nodeSelector map[string]string, term corev1.NodeSelectorTerm) metav1.LabelSelector {
	selector := metav1.LabelSelector{MatchLabels: maps.Collect(maps.All(nodeSelector))}
	maps.DeleteFunc(selector.MatchLabels, func(key, _ string) bool { return slices.Contains(machineLabels, key) })
	for _, r := range term.MatchExpressions {
		_, taken := selector.MatchLabels[r.Key]
		switch {
		case slices.Contains(machineLabels, r.Key) || r.Operator == corev1.NodeSelectorOpGt || r.Operator == corev1.NodeSelectorOpLt:
		case r.Operator == corev1.NodeSelectorOpIn && len(r.Values) == 1 && !taken:
			selector.MatchLabels[r.Key] = r.Values[0]
		default:
			selector.MatchExpressions = append(selector.MatchExpressions,
				metav1.LabelSelectorRequirement{Key: r.Key, Operator: metav1.LabelSelectorOperator(r.Operator), Values: r.Values})
		}
	}
	return selector
}

// nameFor names a role after the first label that it selects, or else the first taint that it tolerates.
func nameFor(role v1alpha1.Role) string {
	var key, value string
	switch selectors := slices.Concat(role.NodeSelectors, role.Prefer); {
	case len(selectors) > 0 && len(selectors[0].MatchLabels) > 0:
		key = slices.Min(slices.Collect(maps.Keys(selectors[0].MatchLabels)))
		value = selectors[0].MatchLabels[key]
	case len(selectors) > 0:
		key = selectors[0].MatchExpressions[0].Key
	case len(role.Tolerations) > 0:
		key, value = role.Tolerations[0].Key, role.Tolerations[0].Value
	}
	if value == "true" || value == "yes" || !strings.ContainsFunc(value, unicode.IsLetter) {
		value = path.Base(key)
	}
	name := strings.ReplaceAll(strings.ToLower(value), "_", "-")
	return cmp.Or(strings.Trim(name[:min(len(name), maxNameLength)], "-./"), "role")
}
