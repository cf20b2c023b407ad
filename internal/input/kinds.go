package input

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// object is a pointer to a Kubernetes object or a Workload.
type object interface {
	metav1.Object
	GetObjectKind() schema.ObjectKind
}

// kind is a kind of object that affects scheduling.
type kind struct {
	name  string
	group string
	// version is the one that we ask a cluster for. Any version is read.
	version    string
	namespaced bool
	empty      func() object
}

const (
	namespaced    = true
	clusterScoped = false
	// legacyGroup served Deployments, DaemonSets and ReplicaSets, which old charts still name.
	legacyGroup = "extensions"
)

func newKind[T any, P interface {
	*T
	object
}](group, name string, namespaced bool) *kind {
	return &kind{name: name, group: group, version: "v1", namespaced: namespaced, empty: func() object { return P(new(T)) }}
}

func (k *kind) inVersion(version string) *kind {
	k.version = version
	return k
}

var (
	podKind    = newKind[corev1.Pod](corev1.GroupName, policy.KindPod, namespaced)
	nodeKind   = newKind[corev1.Node](corev1.GroupName, policy.KindNode, clusterScoped)
	policyKind = newKind[v1alpha1.RolePolicy](v1alpha1.GroupName, "RolePolicy", clusterScoped)

	builtInKinds = []*kind{
		podKind,
		nodeKind,
		newKind[appsv1.Deployment](appsv1.GroupName, policy.KindDeployment, namespaced),
		newKind[appsv1.ReplicaSet](appsv1.GroupName, policy.KindReplicaSet, namespaced),
		newKind[appsv1.StatefulSet](appsv1.GroupName, policy.KindStatefulSet, namespaced),
		newKind[appsv1.DaemonSet](appsv1.GroupName, policy.KindDaemonSet, namespaced),
		newKind[batchv1.Job](batchv1.GroupName, policy.KindJob, namespaced),
		newKind[batchv1.CronJob](batchv1.GroupName, policy.KindCronJob, namespaced),
		newKind[corev1.ReplicationController](corev1.GroupName, policy.KindReplicationController, namespaced),
		newKind[corev1.Namespace](corev1.GroupName, "Namespace", clusterScoped),
		newKind[corev1.Service](corev1.GroupName, "Service", namespaced),
		newKind[corev1.LimitRange](corev1.GroupName, "LimitRange", namespaced),
		newKind[corev1.ResourceQuota](corev1.GroupName, "ResourceQuota", namespaced),
		newKind[corev1.PersistentVolume](corev1.GroupName, "PersistentVolume", clusterScoped),
		newKind[corev1.PersistentVolumeClaim](corev1.GroupName, "PersistentVolumeClaim", namespaced),
		newKind[storagev1.StorageClass](storagev1.GroupName, "StorageClass", clusterScoped),
		newKind[storagev1.CSINode](storagev1.GroupName, "CSINode", clusterScoped),
		newKind[schedulingv1.PriorityClass](schedulingv1.GroupName, "PriorityClass", clusterScoped),
		newKind[nodev1.RuntimeClass](nodev1.GroupName, "RuntimeClass", clusterScoped),
		newKind[policyv1.PodDisruptionBudget](policyv1.GroupName, "PodDisruptionBudget", namespaced),
		newKind[resourcev1.DeviceClass](resourcev1.GroupName, "DeviceClass", clusterScoped),
		newKind[resourcev1.ResourceSlice](resourcev1.GroupName, "ResourceSlice", clusterScoped),
		newKind[resourcev1.ResourceClaim](resourcev1.GroupName, "ResourceClaim", namespaced),
		newKind[resourcev1.ResourceClaimTemplate](resourcev1.GroupName, "ResourceClaimTemplate", namespaced),
	}

	rolloutKind          = newKind[rollout](policy.ArgoGroup, policy.KindRollout, namespaced).inVersion("v1alpha1")
	admissionBindingKind = newKind[metav1.PartialObjectMetadata]("admissionregistration.k8s.io", "MutatingAdmissionPolicyBinding", clusterScoped)

	// optionalKinds are those that a cluster need not serve, or let us list.
	optionalKinds = []*kind{
		rolloutKind,
		newKind[appsv1.DaemonSet](policy.KruiseGroup, policy.KindDaemonSet, namespaced).inVersion("v1alpha1"),
		newKind[appsv1.StatefulSet](policy.KruiseGroup, policy.KindStatefulSet, namespaced).inVersion("v1beta1"),
		newKind[resourcev1.DeviceTaintRule](resourcev1.GroupName, "DeviceTaintRule", clusterScoped),
		admissionBindingKind,
	}
	// autoscalerKinds are optional too. The controller need not watch them.
	autoscalerKinds = []*kind{
		newKind[autoscaler]("autoscaling", "HorizontalPodAutoscaler", namespaced),
		newKind[cluster.NodePool]("karpenter.sh", "NodePool", clusterScoped),
		newKind[autoscaler]("keda.sh", "ScaledObject", namespaced).inVersion("v1alpha1"),
	}
	// exactKinds are known only by group and name together, as other controllers use the same names.
	exactKinds = slices.Concat(optionalKinds, autoscalerKinds)
)

func (k *kind) groupVersionKind() schema.GroupVersionKind {
	if k == policyKind {
		return v1alpha1.SchemeGroupVersion.WithKind(k.name)
	}
	return schema.GroupVersionKind{Group: k.group, Version: k.version, Kind: k.name}
}

func kindNamed(name string) *kind {
	if i := slices.IndexFunc(builtInKinds, func(k *kind) bool { return strings.EqualFold(k.name, name) }); i >= 0 {
		return builtInKinds[i]
	}
	return nil
}

func groupOf(t metav1.TypeMeta) string {
	if group, _, found := strings.Cut(t.APIVersion, "/"); found {
		return group
	}
	return ""
}

// kindOf returns nil for a kind that does not affect scheduling, and an error for a typo that
// would hide an object that does.
func kindOf(t metav1.TypeMeta) (*kind, error) {
	k, group := kindNamed(t.Kind), groupOf(t)
	for _, exact := range exactKinds {
		if exact.group == group && exact.name == t.Kind {
			return exact, nil
		}
	}
	if k != nil && t.Kind == k.name && (group == k.group || t.APIVersion == "" || group == legacyGroup && k.group == appsv1.GroupName) {
		return k, nil
	}
	if k == nil {
		k = misspeltKind(t.Kind, group)
	}
	// A custom resource's group always has a dot.
	if k == nil || t.APIVersion == "" || group != k.group && strings.Contains(group, ".") {
		return nil, nil
	}
	return nil, fmt.Errorf("there is no kind %q in %q; did you mean apiVersion: %s, kind: %s?",
		t.Kind, t.APIVersion, k.groupVersionKind().GroupVersion(), k.name)
}

func misspeltKind(name, group string) *kind {
	for _, k := range builtInKinds {
		if k.group == group && isNearMiss(name, k.name) {
			return k
		}
	}
	return nil
}

// isNearMiss allows for case, full-width letters and a typo or two.
func isNearMiss(word, target string) bool {
	_, near := message.Closest(strings.ToLower(norm.NFKC.String(word)), []string{strings.ToLower(target)})
	return near
}

// isPolicy accepts near misses, so that a misspelt policy is refused rather than skipped.
func isPolicy(t metav1.TypeMeta) bool {
	group, _, _ := strings.Cut(t.APIVersion, "/")
	if k := kindNamed(t.Kind); k != nil && k.group == groupOf(t) || isForeignGroup(t) || isOwnOutput(t) {
		return false
	}
	return strings.EqualFold(t.Kind, policyKind.name) || isNearMiss(group, v1alpha1.GroupName) ||
		strings.HasPrefix(group, v1alpha1.SchedulerName) || !strings.Contains(group, ".") && isNearMiss(t.Kind, policyKind.name)
}

// isForeignGroup reports whether t is one of the cloud operators' kinds that share our kind's name.
func isForeignGroup(t metav1.TypeMeta) bool {
	group := groupOf(t)
	return strings.HasSuffix(group, ".upbound.io") || strings.HasSuffix(group, ".crossplane.io")
}

// isOwnOutput reports whether t is a report, which is often saved beside its input.
func isOwnOutput(t metav1.TypeMeta) bool {
	isReport := strings.HasSuffix(t.Kind, "Report") || t.Kind == "Explanation" || t.Kind == "MovePlan"
	return isReport && t.APIVersion == v1alpha1.SchemeGroupVersion.String()
}

// affectsScheduling reports whether we read objects of type t, or the items of a list of that type.
func affectsScheduling(t metav1.TypeMeta) bool {
	t.Kind = strings.TrimSuffix(t.Kind, "List")
	k, _ := kindOf(t)
	return k != nil || isPolicy(t)
}
