// Package cluster holds the objects that bear on scheduling, wherever they were read from.
package cluster

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// Snapshot is a cluster as its input describes it. Every list is in input order, and every
// object has the API server's defaults, a namespace where it needs one, and a UID of its own.
type Snapshot struct {
	// Nodes includes a ready, unlimited node for each one that is known only by name.
	Nodes []*corev1.Node
	// Pods holds the unfinished pods.
	Pods      []*corev1.Pod
	Workloads []*Manifest
	// Policies are valid.
	Policies []*v1alpha1.RolePolicy

	Namespaces             []*corev1.Namespace
	Services               []*corev1.Service
	LimitRanges            []*corev1.LimitRange
	ResourceQuotas         []*corev1.ResourceQuota
	PersistentVolumes      []*corev1.PersistentVolume
	PersistentVolumeClaims []*corev1.PersistentVolumeClaim
	StorageClasses         []*storagev1.StorageClass
	CSINodes               []*storagev1.CSINode
	PriorityClasses        []*schedulingv1.PriorityClass
	RuntimeClasses         []*nodev1.RuntimeClass
	DisruptionBudgets      []*policyv1.PodDisruptionBudget

	DeviceClasses          []*resourcev1.DeviceClass
	DeviceTaintRules       []*resourcev1.DeviceTaintRule
	ResourceSlices         []*resourcev1.ResourceSlice
	ResourceClaims         []*resourcev1.ResourceClaim
	ResourceClaimTemplates []*resourcev1.ResourceClaimTemplate

	// NodePools and NodeTypes tell which nodes could be added.
	NodePools []*NodePool
	NodeTypes []NodeType

	// TablePods holds the pods that came from a kubectl table, whose spec is unknown.
	TablePods sets.Set[types.UID]
	// NamespaceAssumed holds the objects, pods aside, that name no namespace.
	NamespaceAssumed sets.Set[types.UID]
	// TableNodes names the nodes that came from a kubectl table, whose taints are unknown.
	TableNodes sets.Set[string]
	// UnlimitedNodes names the nodes whose size the input does not give.
	UnlimitedNodes sets.Set[string]
	// UnlabelledNodes names the nodes whose labels the input does not give, or gives only in part.
	// They are not known to break any rule.
	UnlabelledNodes sets.Set[string]
	// Admission is set where the input shows that our admission policy is installed.
	Admission bool
	// AdmissionSetsScheduler is set where a pod shows that admission also names role-scheduler.
	AdmissionSetsScheduler bool
	// AdmissionKeepsScheduler is set where its binding says that it does not, whatever older pods show.
	AdmissionKeepsScheduler bool
	// Gate is set where the input shows that the chart's policy gives new pods our scheduling gate.
	Gate bool
	// Conflicts names the objects that are given twice with different content, and where.
	Conflicts []string
	// Operated names the skipped resources that make pods, of which the input has none.
	Operated []string
	// Unrendered names the resources that stand for manifests kept elsewhere, such as a HelmRelease.
	Unrendered []string
	// Autoscaled holds what autoscalers ask for, by WorkloadID.Key.
	Autoscaled map[string]ReplicaRange
	// Skipped counts, by kind, the objects that are not read.
	Skipped map[string]int
	// SkippedFiles counts the files in folders and archives that hold no objects and no table.
	SkippedFiles int
	// Warnings name what was assumed or passed over.
	Warnings []string
}

// ReplicaRange has a Most of 0 where there is no limit.
type ReplicaRange struct{ Least, Most int32 }

// Manifest is a controller with a pod template: a Deployment, ReplicaSet, ReplicationController,
// StatefulSet, DaemonSet, Job, CronJob or Argo's Rollout. Only APIVersion tells Kruise's kinds from the built-in ones.
type Manifest struct {
	metav1.TypeMeta
	metav1.ObjectMeta

	// Replicas is the number of pods that run at once: a Job's parallelism, and 0 for a DaemonSet.
	Replicas int32
	Selector *metav1.LabelSelector
	Template corev1.PodTemplateSpec
	// HasPods is set where the input holds a pod of this workload, be it a finished one.
	HasPods bool
	// PodsBefore is how many of the snapshot's pods come before the workload in the input.
	PodsBefore int

	// KeepsReplicas is set for a manifest that gives no count, and so leaves a running workload's alone.
	KeepsReplicas bool
	// MinReplicas is the least that an autoscaler in the input asks for.
	MinReplicas int32
	// TemplateDigest differs for templates that differ in anything, also in what Template leaves out.
	TemplateDigest string
	// EarlierTemplate is set where the input gives the workload twice. Its pods are of the first one.
	EarlierTemplate *corev1.PodTemplateSpec
	// Paused is set for a Deployment or a Rollout that does not roll.
	Paused bool
	// BlueGreen is set for a Rollout that keeps all its old pods until all the new ones are ready.
	BlueGreen bool
	// StableLabels are those that a Rollout adds to the template of its stable pods.
	StableLabels map[string]string
	// TemplateFrom is set for a Rollout whose Template is a copy of another workload's.
	TemplateFrom *WorkloadRef
	// Idle is set for a CronJob that comes from a cluster, and had no Job running there.
	Idle bool
	// Finished is set for a Job that will make no more pods.
	Finished bool
	// Ordered is set for a StatefulSet that makes each pod wait for the ones before it.
	Ordered bool
	// UpdateRevision is the revision of a StatefulSet's template, where its status gives it.
	UpdateRevision string

	// DeploymentStrategy is set for a Deployment and a Rollout.
	DeploymentStrategy *appsv1.DeploymentStrategy
	// DaemonSetStrategy is set for a DaemonSet.
	DaemonSetStrategy *appsv1.DaemonSetUpdateStrategy
	// StatefulSetStrategy is set for a StatefulSet, as are the two fields after it.
	StatefulSetStrategy  *appsv1.StatefulSetUpdateStrategy
	FirstOrdinal         int32
	VolumeClaimTemplates []corev1.PersistentVolumeClaim
}

// WorkloadRef is a Rollout's reference to a workload in its namespace.
type WorkloadRef struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	// ScaleDown says when the Rollout scales that workload to zero.
	ScaleDown string `json:"scaleDown"`
}

// PodTemplate returns the workload's template, or nil for a nil workload.
func (w *Manifest) PodTemplate() *corev1.PodTemplateSpec {
	if w == nil {
		return nil
	}
	return &w.Template
}

// Expands reports whether the workload stands for pods that are not in the input.
func (w *Manifest) Expands() bool {
	return !w.HasPods && metav1.GetControllerOfNoCopy(w) == nil
}
