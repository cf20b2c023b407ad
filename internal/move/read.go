package move

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/fault/guard"
	"github.com/role-scheduler/role-scheduler/internal/input"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	policyfile "github.com/role-scheduler/role-scheduler/internal/policy/file"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// readForGuards reads all that the guards ask about. What cannot be read is an error, as it might forbid the move.
func (m Mover) readForGuards(ctx context.Context, pod *corev1.Pod) (*guard.Pod, error) {
	trimmed := pod.DeepCopy()
	if _, err := input.FromWatch(corev1.SchemeGroupVersion.WithKind(policy.KindPod), trimmed); err != nil {
		return nil, err
	}
	var budgets policyv1.PodDisruptionBudgetList
	if err := m.Client.List(ctx, &budgets, client.InNamespace(pod.Namespace)); err != nil {
		return nil, err
	}
	guarded := &guard.Pod{Object: trimmed, Identity: policy.IdentityOf(pod), Snapshot: &cluster.Snapshot{DisruptionBudgets: pointers(budgets.Items)}}
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim == nil {
			continue
		}
		claim, pv := &corev1.PersistentVolumeClaim{}, &corev1.PersistentVolume{}
		if err := m.Client.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: volume.PersistentVolumeClaim.ClaimName}, claim); err != nil {
			return nil, err
		}
		if err := m.Client.Get(ctx, client.ObjectKey{Name: claim.Spec.VolumeName}, pv); err != nil {
			return nil, err
		}
		input.AddWatched(guarded.Snapshot, claim)
		input.AddWatched(guarded.Snapshot, pv)
	}
	if !guarded.Identity.Replicated() || !guarded.Identity.BuiltIn() {
		return guarded, nil
	}
	var err error
	guarded.Manifest, err = m.readManifest(ctx, pod, guarded.Identity.Kind)
	return guarded, err
}

// readManifest follows an object's controllers up to the one of the given kind.
func (m Mover) readManifest(ctx context.Context, object client.Object, kind string) (*cluster.Manifest, error) {
	controller, err := m.readController(ctx, object)
	if err != nil {
		return nil, err
	}
	if controller.GetKind() != kind {
		return m.readManifest(ctx, controller, kind)
	}
	read, err := input.FromWatch(controller.GroupVersionKind(), controller)
	manifest, ok := read.(*cluster.Manifest)
	if !ok {
		return nil, fmt.Errorf("%s %s is no workload that we know: %w", kind, controller.GetName(), err)
	}
	return manifest, nil
}

func (m Mover) readController(ctx context.Context, object client.Object) (*unstructured.Unstructured, error) {
	owner := metav1.GetControllerOfNoCopy(object)
	if owner == nil {
		return nil, fmt.Errorf("%s has no controller", object.GetName())
	}
	controller := &unstructured.Unstructured{}
	controller.SetAPIVersion(owner.APIVersion)
	controller.SetKind(owner.Kind)
	return controller, m.Client.Get(ctx, client.ObjectKey{Namespace: object.GetNamespace(), Name: owner.Name}, controller)
}

// readyReplicas returns the ready pods of the workload that a pod belongs to.
func (m Mover) readyReplicas(ctx context.Context, of *guard.Pod) ([]*corev1.Pod, error) {
	selector, err := metav1.LabelSelectorAsSelector(of.Manifest.Selector)
	if err != nil {
		return nil, err
	}
	var pods corev1.PodList
	err = m.Client.List(ctx, &pods, client.InNamespace(of.Object.Namespace), client.MatchingLabelsSelector{Selector: selector})
	return slices.DeleteFunc(pointers(pods.Items), func(pod *corev1.Pod) bool {
		identity := policy.IdentityOf(pod)
		return identity.Kind != of.Identity.Kind || identity.Name != of.Identity.Name ||
			pod.DeletionTimestamp != nil || cluster.IsReleased(pod) || !podutil.IsPodReady(pod)
	}), err
}

// checkComesBackTheSame refuses an eviction after which the pod would be upgraded, or would wait for its disk.
func (m Mover) checkComesBackTheSame(ctx context.Context, pod *guard.Pod) error {
	live := &unstructured.Unstructured{}
	live.SetGroupVersionKind(pod.Manifest.GroupVersionKind())
	if err := m.Client.Get(ctx, client.ObjectKey{Namespace: pod.Manifest.Namespace, Name: pod.Manifest.Name}, live); err != nil {
		return err
	}
	// A count that is absent is zero.
	updated, _, _ := unstructured.NestedInt64(live.Object, "status", "updatedReplicas")
	if kind := pod.Identity.Kind; (kind == policy.KindDeployment || kind == policy.KindStatefulSet) && updated < int64(pod.Manifest.Replicas) {
		return errors.New("its workload has pods of an earlier template; let the rollout end")
	}
	var neighbours corev1.PodList
	if err := m.Client.List(ctx, &neighbours, client.InNamespace(pod.Object.Namespace), client.MatchingFields{"spec.nodeName": pod.Object.Spec.NodeName}); err != nil {
		return err
	}
	for _, other := range pointers(neighbours.Items) {
		for _, volume := range other.Spec.Volumes {
			// The snapshot has only the claims of the pod that moves.
			claim := pod.Snapshot.ClaimOf(other.Namespace, volume)
			if claim != nil && !cluster.IsForManyNodes(claim) && other.UID != pod.Object.UID && !podutil.IsPodTerminal(other) {
				return fmt.Errorf("its claim %s is for one node, and pod %s keeps it here; move those pods together", claim.Name, other.Name)
			}
		}
	}
	return nil
}

// readPolicies returns an empty set where the CRD is not installed.
func (m Mover) readPolicies(ctx context.Context) (*policy.Set, error) {
	var list unstructured.UnstructuredList
	list.SetGroupVersionKind(v1alpha1.SchemeGroupVersion.WithKind("RolePolicyList"))
	if err := m.Client.List(ctx, &list); err != nil && !meta.IsNoMatchError(err) {
		return nil, err
	}
	var sources []policy.Source
	for i := range list.Items {
		decoded, err := policyfile.FromUnstructured(&list.Items[i])
		sources = append(sources, policy.Source{Policy: decoded, Err: err})
	}
	return policy.Compile(sources), nil
}
