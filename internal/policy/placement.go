package policy

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// The scheduler's annotation has the form of the applied role's, and these entries too.
const (
	entryPolicy = "policy="
	entryRule   = "rule="
)

// PlacementText is the annotation that tells how a pod was placed, and which tolerations the
// scheduler added to it. role may be nil, and rule may be empty.
//
//	policy=shop; role=web; rule=spread; tolerate=app=x:NoSchedule
func PlacementText(role *Role, rule string, added []corev1.Toleration) string {
	var entries []string
	if role != nil {
		entries = append(entries, entryPolicy+role.Policy, EntryRole+role.Name)
	}
	if rule != "" {
		entries = append(entries, entryRule+rule)
	}
	for _, toleration := range added {
		entries = append(entries, EntryTolerate+TolerationText(toleration))
	}
	return strings.Join(entries, EntrySeparator)
}

// BeforePlacement returns the pod without the scheduler's annotation and the tolerations that it
// lists. The result shares the rest with the pod.
func BeforePlacement(pod *corev1.Pod) *corev1.Pod {
	text, placed := pod.Annotations[v1alpha1.PlacementAnnotation]
	if !placed {
		return pod
	}
	before := *pod
	before.Annotations, before.Spec.Tolerations = maps.Clone(pod.Annotations), slices.Clone(pod.Spec.Tolerations)
	delete(before.Annotations, v1alpha1.PlacementAnnotation)
	for entry := range strings.SplitSeq(text, EntrySeparator) {
		if added, isToleration := strings.CutPrefix(entry, EntryTolerate); isToleration {
			before.Spec.Tolerations = withoutLast(before.Spec.Tolerations, added)
		}
	}
	return &before
}

// withoutLast removes one toleration with the text. The scheduler appends, so an earlier one is the pod's own.
func withoutLast(tolerations []corev1.Toleration, text string) []corev1.Toleration {
	for i, toleration := range slices.Backward(tolerations) {
		if TolerationText(toleration) == text {
			return slices.Delete(tolerations, i, i+1)
		}
	}
	return tolerations
}
