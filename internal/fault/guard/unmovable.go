package guard

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/kubernetes/pkg/apis/scheduling"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/policy"
)

func unmovable(pod *Pod) *Obstacle {
	kind := pod.Identity.Kind
	switch {
	case kind == policy.KindPod:
		return Because(fault.Unmovable, "it has no controller, so nothing would recreate it", "put it under a Deployment")
	case kind == policy.KindNode:
		return Because(fault.Unmovable, "it is a static pod", "change the kubelet's manifest")
	case kind == policy.KindDaemonSet:
		return Because(fault.Unmovable, "its DaemonSet would put it back", "give the template its role with rolectl render")
	case kind == policy.KindJob || kind == policy.KindCronJob:
		return Because(fault.Unmovable, "it is a Job's, and its work would be lost", "wait for it to finish")
	case !pod.Identity.BuiltIn():
		return Because(fault.Unmovable, fmt.Sprintf("its controller is a %s, whose ways we do not know", kind), "move it as its operator describes")
	case isCritical(pod.Object):
		return Because(fault.Unmovable, "it is system-critical", "restart its workload yourself, at a time that suits the cluster")
	case pod.DevicesUnknown:
		return Because(fault.Unmovable, "it has device claims that the input does not describe, so we cannot tell where its replacement would fit", "add "+cluster.DeviceDump)
	case pod.Manifest != nil && pod.Manifest.Template.Spec.NodeName != "":
		return Because(fault.Unmovable, "its template names its node", "remove nodeName from the template")
	}
	return nil
}

// isCritical also goes by the class, as a pod from a file may have no priority yet.
func isCritical(pod *corev1.Pod) bool {
	class := pod.Spec.PriorityClassName
	return class == scheduling.SystemClusterCritical || class == scheduling.SystemNodeCritical ||
		corev1helpers.PodPriority(pod) >= scheduling.SystemCriticalPriority
}

func inGroup(pod *Pod) *Obstacle {
	const advice = "move the whole group, at a time that suits it"
	for _, key := range cluster.GroupKeys {
		if pod.Object.Labels[key] != "" || pod.Object.Annotations[key] != "" {
			return Because(fault.Unmovable, "it has "+key+", so its group starts and stops together", advice)
		}
	}
	if pod.Object.Spec.SchedulingGroup != nil {
		return Because(fault.Unmovable, "it is a member of a pod group, which is placed together", advice)
	}
	if pod.Manifest == nil {
		return nil
	}
	// A LeaderWorkerSet owns the StatefulSet of its leaders, and each leader that of its workers.
	if owner := metav1.GetControllerOfNoCopy(pod.Manifest); owner != nil && (owner.Kind == "LeaderWorkerSet" || owner.Kind == policy.KindPod) {
		return Because(fault.Unmovable, "its workload belongs to a "+owner.Kind+", whose group starts and stops together", advice)
	}
	return nil
}

func optedOut(pod *Pod) *Obstacle {
	if key := cluster.OptOutOf(pod.Object, pod.Manifest); key != "" {
		return Because(fault.OptedOut, "it has the annotation "+key, "remove that to let it move")
	}
	return nil
}
