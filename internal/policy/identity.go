package policy

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// The built-in kinds that stand behind pods.
const (
	KindPod                   = "Pod"
	KindNode                  = "Node"
	KindDeployment            = "Deployment"
	KindReplicaSet            = "ReplicaSet"
	KindReplicationController = "ReplicationController"
	KindStatefulSet           = "StatefulSet"
	KindDaemonSet             = "DaemonSet"
	KindJob                   = "Job"
	KindCronJob               = "CronJob"
)

// The custom resources that we know as workloads.
const (
	// ArgoGroup has KindRollout.
	ArgoGroup   = "argoproj.io"
	KindRollout = "Rollout"
	// RolloutHashLabel is to a Rollout what pod-template-hash is to a Deployment.
	RolloutHashLabel = "rollouts-pod-template-hash"
	// KruiseGroup has a DaemonSet and a StatefulSet, which place pods as the built-in ones do.
	KruiseGroup = "apps.kruise.io"
)

// OwnPodLabel has the value role-scheduler on role-scheduler's own pods.
const OwnPodLabel = "app.kubernetes.io/name"

// cronSuffixDigits is the least length of the time, in minutes, that ends the name of a CronJob's Job.
const cronSuffixDigits = 8

// CronTick stands for the time that ends the name of a CronJob's Job that does not exist yet.
const CronTick = "-29000000"

// Identity identifies what stands behind a pod, within the pod's namespace.
type Identity struct {
	// Kind is KindPod for a bare pod and KindNode for a static one.
	Kind string
	Name string
	// Alias is a second name that a policy may use: a CronJob's Job, a Rollout's ReplicaSet,
	// or an untrimmed generateName.
	Alias string
	// Revision tells a Deployment's or a Rollout's ReplicaSets apart, and is empty for other kinds.
	Revision string
}

// IdentityOf works out a pod's workload from its controller reference and labels alone.
func IdentityOf(pod *corev1.Pod) Identity {
	owner := metav1.GetControllerOfNoCopy(pod)
	if _, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]; mirror || owner != nil && owner.Kind == KindNode {
		return Identity{Kind: KindNode, Name: pod.Name}
	}
	if owner == nil {
		if pod.GenerateName != "" {
			return Identity{Kind: KindPod, Name: strings.TrimSuffix(pod.GenerateName, "-"), Alias: pod.GenerateName}
		}
		return Identity{Kind: KindPod, Name: pod.Name}
	}
	stem, suffix := cutLastDash(owner.Name)
	switch {
	case owner.Kind == KindReplicaSet && suffix != "" && suffix == pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]:
		return Identity{Kind: KindDeployment, Name: stem, Revision: suffix}
	case owner.Kind == KindReplicaSet && suffix != "" && suffix == pod.Labels[RolloutHashLabel]:
		return Identity{Kind: KindRollout, Name: stem, Alias: owner.Name, Revision: suffix}
	case owner.Kind == KindJob && len(suffix) >= cronSuffixDigits && strings.Trim(suffix, "0123456789") == "":
		return Identity{Kind: KindCronJob, Name: stem, Alias: owner.Name}
	}
	return Identity{Kind: owner.Kind, Name: owner.Name}
}

// IdentityOfTemplate returns the workload that the pods of the named controller will have.
func IdentityOfTemplate(kind, name string, template *metav1.ObjectMeta) Identity {
	if kind == KindRollout {
		// The hash is not known yet, but a glob for any hash matches this alias.
		return Identity{Kind: kind, Name: name, Alias: name + "-"}
	}
	owner := metav1.OwnerReference{Kind: kind, Name: name, Controller: new(true)}
	if kind == KindCronJob {
		owner.Kind, owner.Name = KindJob, name+CronTick
	}
	return IdentityOf(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{
		Labels: template.Labels, OwnerReferences: []metav1.OwnerReference{owner},
	}})
}

func cutLastDash(name string) (stem, suffix string) {
	if i := strings.LastIndexByte(name, '-'); i > 0 {
		return name[:i], name[i+1:]
	}
	return name, ""
}

// Replicated reports whether the workload's pods are replicas, which spreadOver keeps apart.
func (w Identity) Replicated() bool {
	switch w.Kind {
	case KindPod, KindNode, KindDaemonSet, KindJob, KindCronJob:
		return false
	}
	return true
}

// NodeBound reports whether the workload's pods belong to their node: DaemonSet and static pods.
func (w Identity) NodeBound() bool {
	return w.Kind == KindDaemonSet || w.Kind == KindNode
}

// IsOwnPod reports whether the labels are those of role-scheduler's own pods, which get no role.
func IsOwnPod(podLabels map[string]string) bool {
	return podLabels[OwnPodLabel] == v1alpha1.SchedulerName
}

// BuiltIn reports whether the workload is a bare pod, has one of Kubernetes' own controllers, or
// leaves its pods to one, as Argo's Rollout does.
func (w Identity) BuiltIn() bool {
	switch w.Kind {
	case KindDeployment, KindReplicaSet, KindReplicationController, KindStatefulSet:
		return true
	case KindRollout:
		// With no ReplicaSet, this is another controller's kind of the same name.
		return w.Alias != ""
	}
	return !w.Replicated()
}
