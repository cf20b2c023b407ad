package policy

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// StaleNodeRule returns the node rule that an earlier render left in a pod, if its role (nil for
// none) no longer has that rule.
func StaleNodeRule(annotations map[string]string, role *Role) string {
	earlier := recordOf(annotations).nodeRules
	if role != nil && slices.Equal(earlier, role.nodeRules) {
		return ""
	}
	return strings.Join(earlier, " or ")
}

// StaleRules describes all that an earlier render added and the role (nil for none) no longer asks.
func StaleRules(annotations map[string]string, spec *corev1.PodSpec, role *Role) []string {
	var stale []string
	if rule := StaleNodeRule(annotations, role); rule != "" {
		stale = append(stale, "node rule "+rule)
	}
	if role == nil {
		role = &Role{}
	}
	earlier := recordOf(annotations)
	for _, text := range earlier.preferences {
		if lastIndex(role.Preferences, PreferenceText, text) < 0 {
			stale = append(stale, "preference "+text)
		}
	}
	for _, text := range slices.Concat(earlier.firstTolerations, earlier.tolerations) {
		if lastIndex(role.Tolerations, TolerationText, text) < 0 {
			stale = append(stale, "toleration "+text)
		}
	}
	// The record has no seconds, so those are read from the spec.
	rules := placementOf(spec)
	for _, rendered := range rules.removeTolerations(&earlier) {
		i := lastIndex(role.tolerations, TolerationText, TolerationText(rendered))
		if i >= 0 && secondsOf(role.tolerations[i]) != secondsOf(rendered) {
			stale = append(stale, "toleration "+TolerationText(rendered)+" "+DurationText(rendered))
		}
	}
	return stale
}

// Enforced reports whether a live cluster would heed the role for a pod as it is written: the
// pod names role-scheduler, or carries the role's rules, be they rendered or written by hand.
func (r *Role) Enforced(annotations map[string]string, spec *corev1.PodSpec) bool {
	if spec.SchedulerName == v1alpha1.SchedulerName {
		return true
	}
	if len(r.NodeTerms)+len(r.Tolerations)+len(r.Preferences) == 0 {
		// All that such a role does is spread, which takes the scheduler, unless a render opted out.
		return RenderedRole(annotations) == r.Name
	}
	return r.CarriedBy(spec)
}

// EnforcedOn is Enforced for a pod. The DaemonSet controller replaces its pods' node affinity, so
// those are judged by their template, or, where that is nil, by their annotation too.
func (r *Role) EnforcedOn(pod *corev1.Pod, kind string, template *corev1.PodTemplateSpec) bool {
	if len(r.SharesFor(Identity{Kind: kind})) > 0 {
		// No pod spec can state a share.
		return pod.Spec.SchedulerName == v1alpha1.SchedulerName
	}
	if kind == KindDaemonSet && template != nil {
		return r.Enforced(template.Annotations, &template.Spec)
	}
	return r.Enforced(pod.Annotations, &pod.Spec) || kind == KindDaemonSet && RenderedRole(pod.Annotations) == r.Name
}

// CarriedBy reports whether a spec has the role's node rule, tolerations and preferences.
func (r *Role) CarriedBy(spec *corev1.PodSpec) bool {
	own := placementOf(spec)
	return r.confines(spec.NodeSelector, own.required) &&
		all(r.tolerations, func(wanted corev1.Toleration) bool { return isCovered(wanted, own.tolerations) }) &&
		all(r.Preferences, func(wanted corev1.PreferredSchedulingTerm) bool {
			return slices.ContainsFunc(own.preferred, func(p corev1.PreferredSchedulingTerm) bool {
				return impliesTerm(p.Preference.MatchExpressions, wanted.Preference)
			})
		})
}

// confines reports whether a pod's own selector and affinity keep it on the role's nodes.
func (r *Role) confines(nodeSelector map[string]string, required *corev1.NodeSelector) bool {
	if len(r.NodeTerms) == 0 {
		return true
	}
	selected := nodeTerm(metav1.LabelSelector{MatchLabels: nodeSelector}).MatchExpressions
	terms := []corev1.NodeSelectorTerm{{}}
	if required != nil {
		terms = required.NodeSelectorTerms
	}
	return all(terms, func(term corev1.NodeSelectorTerm) bool {
		if required != nil && IsEmptyTerm(term) {
			return true
		}
		own := slices.Concat(selected, term.MatchExpressions)
		return slices.ContainsFunc(r.NodeTerms, func(wanted corev1.NodeSelectorTerm) bool { return impliesTerm(own, wanted) })
	})
}

func impliesTerm(own []corev1.NodeSelectorRequirement, wanted corev1.NodeSelectorTerm) bool {
	return all(wanted.MatchExpressions, func(w corev1.NodeSelectorRequirement) bool {
		return slices.ContainsFunc(own, func(o corev1.NodeSelectorRequirement) bool { return o.Key == w.Key && implies(o, w) })
	})
}

// implies reports whether every node that meets own meets wanted. Both are on the same key.
func implies(own, wanted corev1.NodeSelectorRequirement) bool {
	inWanted := func(value string) bool { return slices.Contains(wanted.Values, value) }
	switch wanted.Operator {
	case corev1.NodeSelectorOpExists:
		return own.Operator != corev1.NodeSelectorOpNotIn && own.Operator != corev1.NodeSelectorOpDoesNotExist
	case corev1.NodeSelectorOpIn:
		return own.Operator == corev1.NodeSelectorOpIn && all(own.Values, inWanted)
	case corev1.NodeSelectorOpNotIn:
		return own.Operator == corev1.NodeSelectorOpDoesNotExist ||
			own.Operator == corev1.NodeSelectorOpIn && !slices.ContainsFunc(own.Values, inWanted) ||
			own.Operator == corev1.NodeSelectorOpNotIn && all(wanted.Values, func(v string) bool { return slices.Contains(own.Values, v) })
	default:
		return own.Operator == wanted.Operator
	}
}
