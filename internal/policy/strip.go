package policy

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// OwnPreferences returns the pod's preferred node affinity without what a role added to it.
func OwnPreferences(pod *corev1.Pod) []corev1.PreferredSchedulingTerm {
	rules := placementOf(&pod.Spec)
	if len(rules.preferred) > 0 {
		rules.removePreferences(recordOf(pod.Annotations).preferences)
	}
	return rules.preferred
}

// strip takes out what the template's annotation says was added. It goes by content, not by
// position, so that what was edited in afterwards stays.
func strip(template corev1.PodTemplateSpec) corev1.PodTemplateSpec {
	if _, applied := template.Annotations[v1alpha1.AppliedAnnotation]; !applied {
		return template
	}
	earlier := recordOf(template.Annotations)
	rules := placementOf(&template.Spec)
	rules.remove(&earlier)
	rules.store(&template.Spec)
	if earlier.formerScheduler != nil && template.Spec.SchedulerName == v1alpha1.SchedulerName {
		template.Spec.SchedulerName = *earlier.formerScheduler
	}
	template.Annotations = maps.Clone(template.Annotations)
	delete(template.Annotations, v1alpha1.AppliedAnnotation)
	if len(template.Annotations) == 0 {
		template.Annotations = nil
	}
	return template
}

func (p *placement) remove(added *record) {
	p.removeNodeRules(added.nodeRules)
	p.removePreferences(added.preferences)
	p.removeTolerations(added)
}

func (p *placement) removePreferences(texts []string) {
	p.preferred, _ = without(p.preferred, PreferenceText, texts)
}

// removeTolerations takes out the tolerations that the record lists, and returns them.
func (p *placement) removeTolerations(earlier *record) (removed []corev1.Toleration) {
	remove := func(i int) {
		if i >= 0 {
			removed = append(removed, p.tolerations[i])
			p.tolerations = slices.Concat(p.tolerations[:i], p.tolerations[i+1:])
		}
	}
	for _, text := range earlier.firstTolerations {
		remove(slices.IndexFunc(p.tolerations, func(t corev1.Toleration) bool { return TolerationText(t) == text }))
	}
	for _, text := range earlier.tolerations {
		remove(lastIndex(p.tolerations, TolerationText, text))
	}
	return removed
}

// removeNodeRules undoes crossTerms, which made a run of len(rules) terms out of each own term.
func (p *placement) removeNodeRules(rules []string) {
	if p.required == nil || len(rules) == 0 {
		return
	}
	var kept []corev1.NodeSelectorTerm
	for terms := p.required.NodeSelectorTerms; len(terms) > 0; {
		own, isRun := uncross(terms, rules)
		if !isRun {
			kept, terms = append(kept, terms[0]), terms[1:]
			continue
		}
		if !IsEmptyTerm(own) {
			kept = append(kept, own)
		}
		terms = terms[len(rules):]
	}
	p.required = nil
	if len(kept) > 0 {
		p.required = &corev1.NodeSelector{NodeSelectorTerms: kept}
	}
}

// uncross returns the term that, crossed with rules, gives the start of terms.
func uncross(terms []corev1.NodeSelectorTerm, rules []string) (own corev1.NodeSelectorTerm, ok bool) {
	if len(terms) < len(rules) {
		return own, false
	}
	for i, rule := range rules {
		rest, found := without(terms[i].MatchExpressions, RequirementText, strings.Split(rule, RequirementSeparator))
		term := corev1.NodeSelectorTerm{MatchExpressions: rest, MatchFields: terms[i].MatchFields}
		if !found || i > 0 && !equality.Semantic.DeepEqual(term, own) {
			return own, false
		}
		own = term
	}
	return own, true
}

// without drops the last item with each of the texts, and reports whether all were there.
func without[T any](items []T, textOf func(T) string, texts []string) ([]T, bool) {
	foundAll := true
	for _, text := range texts {
		if i := lastIndex(items, textOf, text); i >= 0 {
			items = slices.Concat(items[:i], items[i+1:])
		} else {
			foundAll = false
		}
	}
	return items, foundAll
}

func lastIndex[T any](items []T, textOf func(T) string, text string) int {
	for i, item := range slices.Backward(items) {
		if textOf(item) == text {
			return i
		}
	}
	return -1
}
