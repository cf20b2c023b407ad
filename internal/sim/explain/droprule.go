package explain

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// ownRule is a hard rule that a pod's author wrote.
type ownRule struct {
	name string
	drop func(*corev1.PodSpec)
}

func ownRules(spec *corev1.PodSpec) []ownRule {
	var rules []ownRule
	add := func(has bool, name string, drop func(*corev1.PodSpec)) {
		if has {
			rules = append(rules, ownRule{name, drop})
		}
	}
	for _, key := range slices.Sorted(maps.Keys(spec.NodeSelector)) {
		// An image runs on no other system for being sent there.
		add(key != corev1.LabelOSStable && key != corev1.LabelArchStable, "nodeSelector "+key+"="+spec.NodeSelector[key],
			func(s *corev1.PodSpec) { delete(s.NodeSelector, key) })
	}
	if own := spec.Affinity; own != nil {
		add(own.NodeAffinity != nil && own.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil, "required node affinity",
			func(s *corev1.PodSpec) { s.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = nil })
		add(own.PodAffinity != nil && len(own.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0, "required pod affinity",
			func(s *corev1.PodSpec) { s.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution = nil })
		add(own.PodAntiAffinity != nil && len(own.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0, "required pod anti-affinity",
			func(s *corev1.PodSpec) {
				s.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution = nil
			})
	}
	for _, constraint := range spec.TopologySpreadConstraints {
		isIt := func(c corev1.TopologySpreadConstraint) bool {
			return c.TopologyKey == constraint.TopologyKey && c.WhenUnsatisfiable == corev1.DoNotSchedule
		}
		add(constraint.WhenUnsatisfiable == corev1.DoNotSchedule, "hard spread over "+constraint.TopologyKey,
			func(s *corev1.PodSpec) {
				s.TopologySpreadConstraints = slices.DeleteFunc(s.TopologySpreadConstraints, isIt)
			})
	}
	return rules
}

// draftDrops proposes to drop one or two of the pod's own rules. Its role's rules stay.
func draftDrops(p *sim.Pod) []*trial {
	if p.Identity.NodeBound() {
		return nil
	}
	submitted := policy.BeforePlacement(p.Object)
	_, rendered := submitted.Annotations[v1alpha1.AppliedAnnotation]
	written := policy.RenderPod(submitted, nil, true)
	dropping := func(rules ...ownRule) *trial {
		t := &trial{pod: written.DeepCopy()}
		if stale := policy.StaleNodeRule(submitted.Annotations, p.Role); stale != "" {
			t.change("render", "render again or apply admission again, to drop the stale rule (%s)", stale)
		} else if policy.Outdated(p.Object, p.Role) {
			t.change("recreate", "delete the pod and create it again, to drop the rules of its earlier role")
		}
		for _, rule := range rules {
			rule.drop(&t.pod.Spec)
			t.change("drop "+rule.name, "drop the pod's own %s", rule.name)
		}
		if rendered {
			t.pod = policy.RenderPod(t.pod, p.Role, p.Object.Spec.SchedulerName != v1alpha1.SchedulerName)
		}
		return t
	}
	var trials []*trial
	if t := dropping(); len(t.Changes) > 0 {
		trials = append(trials, t)
	}
	rules := ownRules(&written.Spec)
	for i, rule := range rules {
		trials = append(trials, dropping(rule))
		for _, second := range rules[i+1:] {
			trials = append(trials, dropping(rule, second))
		}
	}
	return trials
}
