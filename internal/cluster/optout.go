package cluster

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// Other tools' annotations that bear on moving a pod.
const (
	// NoScaleDownAnnotation keeps Cluster Autoscaler from removing a node.
	NoScaleDownAnnotation = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	// SafeVolumesAnnotation lists, for Cluster Autoscaler, the local volumes whose data may be lost.
	SafeVolumesAnnotation = policy.SafeToEvictAnnotation + "-local-volumes"
	noEvictionAnnotation  = "descheduler.alpha.kubernetes.io/prefer-no-eviction"
)

// GroupKeys are the labels and annotations that make a pod a member of a gang, or of a group that starts and stops together.
var GroupKeys = []string{
	"scheduling.x-k8s.io/pod-group", "pod-group.scheduling.sigs.k8s.io/name", "scheduling.k8s.io/group-name",
	"kueue.x-k8s.io/pod-group-name", "leaderworkerset.sigs.k8s.io/name",
}

// BearsOnMoves reports whether another tool's annotation says anything of moving its pod.
func BearsOnMoves(key string) bool {
	return slices.Contains(GroupKeys, key) ||
		slices.Contains([]string{policy.DoNotDisruptAnnotation, policy.SafeToEvictAnnotation, SafeVolumesAnnotation, noEvictionAnnotation, NoScaleDownAnnotation}, key)
}

// Says reports whether one of our annotations is "true" on the pod or on its workload, which may be nil.
func Says(annotation string, pod *corev1.Pod, manifest *Manifest) bool {
	return strings.EqualFold(pod.Annotations[annotation], "true") || manifest != nil && strings.EqualFold(manifest.Annotations[annotation], "true")
}

// OptOutOf returns the annotation that forbids moving the pod, or "". manifest may be nil.
func OptOutOf(pod *corev1.Pod, manifest *Manifest) string {
	// Karpenter also takes a duration, and Cluster Autoscaler on-completion. We heed a value that they might.
	doNotDisrupt, hasDoNotDisrupt := pod.Annotations[policy.DoNotDisruptAnnotation]
	safeToEvict, hasSafeToEvict := pod.Annotations[policy.SafeToEvictAnnotation]
	_, prefersNoEviction := pod.Annotations[noEvictionAnnotation]
	switch {
	case Says(v1alpha1.DoNotMoveAnnotation, pod, manifest):
		return v1alpha1.DoNotMoveAnnotation
	case hasDoNotDisrupt && !strings.EqualFold(doNotDisrupt, "false"):
		return policy.DoNotDisruptAnnotation
	case hasSafeToEvict && !strings.EqualFold(safeToEvict, "true"):
		return policy.SafeToEvictAnnotation
	case prefersNoEviction:
		return noEvictionAnnotation
	}
	return ""
}

// IsInGang reports whether the pod is one of a group that starts together.
func IsInGang(pod *corev1.Pod) bool {
	return pod.Spec.SchedulingGroup != nil || slices.ContainsFunc(GroupKeys, func(key string) bool { return pod.Labels[key] != "" || pod.Annotations[key] != "" })
}
