package mirror

import (
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/input"
	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// trim drops what takes memory, or changes often, and decides no move.
func trim(kind schema.GroupVersionKind, object client.Object) metav1.Object {
	if kind == policyKind || kind.Group == admissionGroup {
		object.SetManagedFields(nil)
		return object
	}
	trimmed, err := input.FromWatch(kind, object)
	if err != nil {
		// One odd custom resource must not stop the watch. Without it, its pods do not move.
		klog.ErrorS(err, "Cannot read an object, so it is left out")
		return &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
			Namespace: object.GetNamespace(), Name: object.GetName(), ResourceVersion: object.GetResourceVersion(),
		}}
	}
	switch trimmed := trimmed.(type) {
	case *corev1.Node:
		// Images only break the last tie between nodes.
		trimmed.Status.Images, trimmed.Status.Conditions = nil, readiness(trimmed)
	case *policyv1.PodDisruptionBudget:
		// The simulator counts budgets itself.
		trimmed.Status = policyv1.PodDisruptionBudgetStatus{}
	case *corev1.ResourceQuota:
		// Its use changes with every pod, and the simulator counts that too.
		trimmed.Status = corev1.ResourceQuotaStatus{}
	case *cluster.Manifest:
		if trimmed.Kind == policy.KindReplicaSet && trimmed.Replicas == 0 && !cluster.IsOutermost(trimmed) {
			// A Deployment keeps ten of these for rollbacks.
			trimmed.Template.Spec = corev1.PodSpec{}
		}
	}
	return trimmed
}

// readiness is the node's Ready condition, without its heartbeat.
func readiness(node *corev1.Node) []corev1.NodeCondition {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return []corev1.NodeCondition{{Type: condition.Type, Status: condition.Status}}
		}
	}
	return nil
}

// same reports whether two trimmed versions of an object come to the same. For a pod, a controller or
// a policy only the same version does, as the mirror's copy is what a write names.
func same(a, b metav1.Object) bool {
	if a == nil || b == nil {
		return false
	}
	if a.GetResourceVersion() == b.GetResourceVersion() {
		return true
	}
	object, isObject := a.(client.Object)
	if _, isPart := workloadOf(a); isPart || !isObject || object.GetObjectKind().GroupVersionKind() == policyKind {
		return false
	}
	copied, ok := object.DeepCopyObject().(metav1.Object)
	if ok {
		copied.SetResourceVersion(b.GetResourceVersion())
	}
	return ok && equality.Semantic.DeepEqual(copied, b)
}
