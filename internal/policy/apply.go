package policy

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// Effective returns a live pod with its role's rules added; role may be nil. The hard rules that
// the pod was created with stay even when stale, as the kubelet goes by them. The result shares
// memory with pod and role, so it is for reading only.
func Effective(pod *corev1.Pod, role *Role) *corev1.Pod {
	if role == nil {
		return pod
	}
	effective := *pod
	earlier := recordOf(pod.Annotations)
	rules := placementOf(&effective.Spec)
	rules.removePreferences(earlier.preferences)

	added := record{formerScheduler: earlier.formerScheduler}
	if slices.Equal(earlier.nodeRules, role.nodeRules) {
		added.nodeRules = earlier.nodeRules
	}
	added.firstTolerations, added.tolerations = earlier.firstTolerations, earlier.tolerations
	rules.add(role, &added)
	rules.store(&effective.Spec)
	effective.Annotations = withRecord(pod.Annotations, &added)
	return &effective
}

// Render returns a template with what an earlier render added replaced by the role's rules, and
// naming role-scheduler in place of the default scheduler unless keepScheduler is set. With a nil
// role it only removes. The result shares memory with template and role.
func Render(template corev1.PodTemplateSpec, role *Role, keepScheduler bool) corev1.PodTemplateSpec {
	template = strip(template)
	if role == nil {
		return template
	}
	var added record
	rules := placementOf(&template.Spec)
	rules.add(role, &added)
	rules.store(&template.Spec)
	if !keepScheduler && NamesDefaultScheduler(&template.Spec) {
		added.formerScheduler = new(template.Spec.SchedulerName)
		template.Spec.SchedulerName = v1alpha1.SchedulerName
	}
	template.Annotations = withRecord(template.Annotations, &added)
	return template
}

// NamesDefaultScheduler reports whether the spec leaves its pod to the default scheduler.
func NamesDefaultScheduler(spec *corev1.PodSpec) bool {
	return spec.SchedulerName == "" || spec.SchedulerName == corev1.DefaultSchedulerName
}

// RenderPod is Render for a pod.
func RenderPod(pod *corev1.Pod, role *Role, keepScheduler bool) *corev1.Pod {
	template := Render(corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}, role, keepScheduler)
	return &corev1.Pod{TypeMeta: pod.TypeMeta, ObjectMeta: template.ObjectMeta, Spec: template.Spec, Status: pod.Status}
}

func withRecord(annotations map[string]string, added *record) map[string]string {
	out := make(map[string]string, len(annotations)+1)
	maps.Copy(out, annotations)
	out[v1alpha1.AppliedAnnotation] = added.String()
	return out
}

// placement holds the parts of a pod spec that a role adds to. Its methods never write to the
// memory of the spec that it came from.
type placement struct {
	required    *corev1.NodeSelector
	preferred   []corev1.PreferredSchedulingTerm
	tolerations []corev1.Toleration
}

func placementOf(spec *corev1.PodSpec) placement {
	p := placement{tolerations: spec.Tolerations}
	if spec.Affinity != nil && spec.Affinity.NodeAffinity != nil {
		p.required = spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
		p.preferred = spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution
	}
	return p
}

func (p *placement) store(spec *corev1.PodSpec) {
	spec.Tolerations = p.tolerations
	var affinity corev1.Affinity
	if spec.Affinity != nil {
		affinity.PodAffinity, affinity.PodAntiAffinity = spec.Affinity.PodAffinity, spec.Affinity.PodAntiAffinity
	}
	if p.required != nil || len(p.preferred) > 0 {
		affinity.NodeAffinity = &corev1.NodeAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution:  p.required,
			PreferredDuringSchedulingIgnoredDuringExecution: p.preferred,
		}
	}
	spec.Affinity = nil
	if affinity != (corev1.Affinity{}) {
		spec.Affinity = &affinity
	}
}

// add adds what the role asks and the pod lacks, and notes it in added.
func (p *placement) add(role *Role, added *record) {
	added.role = role.Name
	if len(role.NodeTerms) > 0 && !p.spellsOut(role) {
		p.required = &corev1.NodeSelector{NodeSelectorTerms: crossTerms(p.required, role.NodeTerms)}
		added.nodeRules = role.nodeRules
	}
	p.addPreferences(role, added)
	var missing []corev1.Toleration
	for _, toleration := range role.tolerations {
		if !isCovered(toleration, p.tolerations) {
			missing = append(missing, toleration)
		}
	}
	p.addTolerations(missing, added)
}

func (p *placement) addPreferences(role *Role, added *record) {
	p.preferred = slices.Concat(p.preferred, role.Preferences)
	for _, preference := range role.Preferences {
		added.preferences = append(added.preferences, PreferenceText(preference))
	}
}

func (p *placement) addTolerations(missing []corev1.Toleration, added *record) {
	if len(missing) == 0 {
		return
	}
	before, after := splitAround(p.tolerations, missing)
	p.tolerations = slices.Concat(before, p.tolerations, after)
	for _, toleration := range before {
		added.firstTolerations = append(added.firstTolerations, TolerationText(toleration))
	}
	for _, toleration := range after {
		added.tolerations = append(added.tolerations, TolerationText(toleration))
	}
}

// spellsOut reports whether each required term already holds one of the role's, word for word.
func (p *placement) spellsOut(role *Role) bool {
	return p.required != nil && all(p.required.NodeSelectorTerms, func(term corev1.NodeSelectorTerm) bool {
		return IsEmptyTerm(term) || slices.ContainsFunc(role.nodeRules, func(rule string) bool {
			return all(strings.Split(rule, RequirementSeparator), func(text string) bool {
				return lastIndex(term.MatchExpressions, RequirementText, text) >= 0
			})
		})
	})
}

// crossTerms returns terms that match the nodes that match both own and role.
func crossTerms(own *corev1.NodeSelector, role []corev1.NodeSelectorTerm) []corev1.NodeSelectorTerm {
	if own == nil {
		return role
	}
	var crossed []corev1.NodeSelectorTerm
	for _, term := range own.NodeSelectorTerms {
		if IsEmptyTerm(term) {
			// It matches no node, and would start to if anything were added.
			crossed = append(crossed, term)
			continue
		}
		for _, roleTerm := range role {
			crossed = append(crossed, corev1.NodeSelectorTerm{
				MatchExpressions: slices.Concat(term.MatchExpressions, roleTerm.MatchExpressions),
				MatchFields:      term.MatchFields,
			})
		}
	}
	return crossed
}

// IsEmptyTerm reports whether a term has no requirement, and so matches no node.
func IsEmptyTerm(term corev1.NodeSelectorTerm) bool {
	return len(term.MatchExpressions) == 0 && len(term.MatchFields) == 0
}

func all[T any](items []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !holds(item) })
}
