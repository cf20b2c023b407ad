package table

import (
	"regexp"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/policy"
)

const (
	// suffixCharacter is Kubernetes' alphabet for generated names, which cannot spell a word.
	suffixCharacter = `[bcdfghjklmnpqrstvwxz2456789]`
	// generatedNameLength is the length to which a generated name is cut, before its suffix.
	generatedNameLength = 63
)

var (
	// A template hash never starts with a digit below 4, and a CronJob's timestamp always does.
	cronJobPod     = regexp.MustCompile(`^(.+-[1-3]\d{7,9})-` + suffixCharacter + `{5}$`)
	deploymentPod  = regexp.MustCompile(`^(.+)-(` + suffixCharacter + `{6,10})-` + suffixCharacter + `{5}$`)
	cutOffPod      = regexp.MustCompile(`^(.+)-(` + suffixCharacter + `{1,10})` + suffixCharacter + `{5}$`)
	daemonSetPod   = regexp.MustCompile(`^(.+)-` + suffixCharacter + `{5}$`)
	statefulSetPod = regexp.MustCompile(`^(.+)-(0|[1-9]\d{0,4})$`)
)

// setController gives a pod the controller that its labels imply, if they are shown, or else its name.
func setController(pod *corev1.Pod) {
	kind, name, hash := controllerOf(pod)
	if kind == "" {
		return
	}
	if hash != "" {
		pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = hash
	}
	version := appsv1.SchemeGroupVersion
	switch kind {
	case policy.KindNode:
		version = corev1.SchemeGroupVersion
	case policy.KindJob:
		version = batchv1.SchemeGroupVersion
	}
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: version.String(), Kind: kind, Name: name, Controller: new(true)}}
}

func controllerOf(pod *corev1.Pod) (kind, name, hash string) {
	kind, name, hash = controllerByLabels(pod)
	if kind != "" {
		return kind, name, hash
	}
	// The kubelet appends the node's name to a static pod's, and makes the node its owner.
	if node := pod.Spec.NodeName; node != "" && strings.HasSuffix(pod.Name, "-"+node) {
		return policy.KindNode, node, ""
	}
	if match := cronJobPod.FindStringSubmatch(pod.Name); match != nil {
		return policy.KindJob, match[1], ""
	}
	match := deploymentPod.FindStringSubmatch(pod.Name)
	if match == nil && len(pod.Name) == generatedNameLength {
		match = cutOffPod.FindStringSubmatch(pod.Name)
	}
	if match != nil {
		return policy.KindReplicaSet, match[1] + "-" + match[2], match[2]
	}
	if match := daemonSetPod.FindStringSubmatch(pod.Name); match != nil {
		return policy.KindDaemonSet, match[1], ""
	}
	if match := statefulSetPod.FindStringSubmatch(pod.Name); match != nil {
		return policy.KindStatefulSet, match[1], ""
	}
	return "", "", ""
}

func controllerByLabels(pod *corev1.Pod) (kind, name, hash string) {
	for _, key := range []string{batchv1.JobNameLabel, "job-name"} {
		if job := pod.Labels[key]; job != "" {
			return policy.KindJob, job, ""
		}
	}
	hash = pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]
	if at := strings.LastIndex(pod.Name, "-"+hash+"-"); hash != "" && at > 0 {
		return policy.KindReplicaSet, pod.Name[:at] + "-" + hash, hash
	}
	return "", "", ""
}
