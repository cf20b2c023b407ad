package policy

import (
	"maps"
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

// BeforePlacement returns the pod without all that the scheduler wrote into it. The result shares
// the rest with the pod.
func BeforePlacement(pod *corev1.Pod) *corev1.Pod {
	pod = withoutWritten(pod)
	text, placed := pod.Annotations[v1alpha1.PlacementAnnotation]
	if !placed {
		return pod
	}
	before := *pod
	before.Annotations = maps.Clone(pod.Annotations)
	delete(before.Annotations, v1alpha1.PlacementAnnotation)
	before.Spec.Tolerations, _ = without(pod.Spec.Tolerations, TolerationText, parseRecord(text).tolerations)
	return &before
}
