package cluster

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// OptOuts holds the annotations that forbid moving a pod, each with the value that does so. "" stands for any value but "false".
var OptOuts = map[string]string{
	v1alpha1.DoNotMoveAnnotation:                         "true",
	policy.DoNotDisruptAnnotation:                        "",
	policy.SafeToEvictAnnotation:                         "false",
	"descheduler.alpha.kubernetes.io/prefer-no-eviction": "",
}

// OptOutOf returns the annotation that forbids moving the pod, or "".
func OptOutOf(pod *corev1.Pod) string {
	found := ""
	for key, forbids := range OptOuts {
		value, has := pod.Annotations[key]
		if has && (strings.EqualFold(value, forbids) || forbids == "" && value != "false") && (found == "" || key < found) {
			found = key
		}
	}
	return found
}
