package random

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func (s *Source) requirement(key string, from []string) metav1.LabelSelectorRequirement {
	requirement := metav1.LabelSelectorRequirement{Key: key, Operator: Pick(s, []metav1.LabelSelectorOperator{
		metav1.LabelSelectorOpIn, metav1.LabelSelectorOpIn, metav1.LabelSelectorOpNotIn,
		metav1.LabelSelectorOpExists, metav1.LabelSelectorOpExists, metav1.LabelSelectorOpDoesNotExist,
	})}
	if requirement.Operator == metav1.LabelSelectorOpIn || requirement.Operator == metav1.LabelSelectorOpNotIn {
		first := s.IntN(len(from) - 1)
		requirement.Values = from[first : first+1+s.IntN(2)]
	}
	return requirement
}

func (s *Source) nodeSelector() metav1.LabelSelector {
	var selector metav1.LabelSelector
	if s.OneIn(2) {
		selector.MatchLabels = map[string]string{Pick(s, nodeKeys): Pick(s, values)}
	}
	if selector.MatchLabels == nil && !s.OneIn(10) || s.OneIn(4) {
		selector.MatchExpressions = []metav1.LabelSelectorRequirement{s.requirement(Pick(s, nodeKeys), values)}
	}
	return selector
}

func (s *Source) podSelector() *metav1.LabelSelector {
	switch s.IntN(6) {
	case 0:
		return &metav1.LabelSelector{}
	case 1, 2:
		return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{s.requirement("app", apps)}}
	case 3:
		return &metav1.LabelSelector{MatchLabels: map[string]string{"app": Pick(s, apps), "tier": Pick(s, values[:2])}}
	}
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": Pick(s, apps)}}
}

func (s *Source) nodeTerm() corev1.NodeSelectorTerm {
	var term corev1.NodeSelectorTerm
	if s.OneIn(8) {
		term.MatchFields = []corev1.NodeSelectorRequirement{{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{"n1"}}}
	}
	if !s.OneIn(8) {
		requirement := s.requirement(Pick(s, nodeKeys), values)
		term.MatchExpressions = []corev1.NodeSelectorRequirement{
			{Key: requirement.Key, Operator: corev1.NodeSelectorOperator(requirement.Operator), Values: requirement.Values},
		}
	}
	return term
}

func (s *Source) podTerm() corev1.PodAffinityTerm {
	term := corev1.PodAffinityTerm{TopologyKey: Pick(s, topologyKeys), LabelSelector: s.podSelector()}
	switch s.IntN(8) {
	case 0:
		term.Namespaces = namespaces
	case 1:
		term.NamespaceSelector = &metav1.LabelSelector{}
	case 2:
		term.Namespaces = namespaces[:s.IntN(2)]
		term.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: Pick(s, namespaces)}}
	}
	return term
}

func (s *Source) podTerms() (required []corev1.PodAffinityTerm, preferred []corev1.WeightedPodAffinityTerm) {
	if s.OneIn(4) {
		required = append(upTo(s, 1, s.podTerm), s.podTerm())
	}
	return required, upTo(s, 2, func() corev1.WeightedPodAffinityTerm {
		return corev1.WeightedPodAffinityTerm{Weight: Pick(s, []int32{1, 50, 100}), PodAffinityTerm: s.podTerm()}
	})
}

func (s *Source) affinity() *corev1.Affinity {
	var affinity corev1.Affinity
	if s.OneIn(3) {
		affinity.NodeAffinity = &corev1.NodeAffinity{}
		if s.OneIn(2) {
			terms := append(upTo(s, 1, s.nodeTerm), s.nodeTerm())
			affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{NodeSelectorTerms: terms}
		} else {
			affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution = []corev1.PreferredSchedulingTerm{
				{Weight: Pick(s, []int32{1, 100}), Preference: s.nodeTerm()},
			}
		}
	}
	if s.OneIn(4) {
		required, preferred := s.podTerms()
		affinity.PodAffinity = &corev1.PodAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: required, PreferredDuringSchedulingIgnoredDuringExecution: preferred,
		}
	}
	if s.OneIn(3) {
		required, preferred := s.podTerms()
		affinity.PodAntiAffinity = &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: required, PreferredDuringSchedulingIgnoredDuringExecution: preferred,
		}
	}
	if affinity == (corev1.Affinity{}) {
		return nil
	}
	return &affinity
}

func (s *Source) spreadConstraints() []corev1.TopologySpreadConstraint {
	var constraints []corev1.TopologySpreadConstraint
	policies := []*corev1.NodeInclusionPolicy{nil, new(corev1.NodeInclusionPolicyHonor), new(corev1.NodeInclusionPolicyIgnore)}
	for _, key := range topologyKeys[:2] {
		if s.OneIn(4) {
			constraints = append(constraints, corev1.TopologySpreadConstraint{
				TopologyKey: key, MaxSkew: Pick(s, []int32{1, 2}), LabelSelector: s.podSelector(),
				WhenUnsatisfiable:  Pick(s, []corev1.UnsatisfiableConstraintAction{corev1.DoNotSchedule, corev1.ScheduleAnyway}),
				NodeAffinityPolicy: Pick(s, policies), NodeTaintsPolicy: Pick(s, policies),
			})
		}
	}
	return constraints
}
