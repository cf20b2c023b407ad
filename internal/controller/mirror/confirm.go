package mirror

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
)

var budgetKind = policyv1.SchemeGroupVersion.WithKind("PodDisruptionBudget")

// Confirm asks the API server for what a move of the workload between these nodes depends on, and
// fails if the mirror has it otherwise. A watch can stall and still look open.
func (m *Mirror) Confirm(ctx context.Context, manifest *cluster.Manifest, nodes ...string) error {
	if err := m.watches.check(); err != nil {
		return err
	}
	if err := m.ConfirmWorkload(ctx, manifest); err != nil {
		return err
	}
	if err := m.confirmCount(ctx, policyKind, len(m.objects[policyKind]), isAny); err != nil {
		return err
	}
	if _, err := m.confirmEach(ctx, budgetKind, isAny, client.InNamespace(manifest.Namespace)); err != nil {
		return err
	}
	for _, node := range nodes {
		if err := m.confirmCount(ctx, nodeKind, 1, isAny, named(node)); err != nil {
			return err
		}
		if _, err := m.confirmEach(ctx, podKind, m.isUnknownPod, podsOn(node)); err != nil {
			return err
		}
	}
	// A busy cluster always has pods on their way to a scheduler. Only one that was refused waits for room.
	_, err := m.confirmEach(ctx, podKind, func(object metav1.Object) bool { return m.isUnknownPod(object) && wasRefused(object) }, podsOn(""))
	return err
}

// ConfirmWorkload is Confirm for only a workload's manifest and pods.
func (m *Mirror) ConfirmWorkload(ctx context.Context, manifest *cluster.Manifest) error {
	id, namespace := cluster.IDOf(manifest), client.InNamespace(manifest.Namespace)
	if err := m.confirmCount(ctx, manifest.GroupVersionKind(), 1, isAny, namespace, named(manifest.Name)); err != nil {
		return err
	}
	selector, err := metav1.LabelSelectorAsSelector(manifest.Selector)
	if err != nil {
		return err
	}
	pods := 0
	for part := range m.parts[id] {
		if _, isPod := part.(*corev1.Pod); isPod {
			pods++
		}
	}
	return m.confirmCount(ctx, podKind, pods, func(object metav1.Object) bool {
		owner, _ := workloadOf(object)
		return owner == id
	}, namespace, client.MatchingLabelsSelector{Selector: selector}, client.MatchingFieldsSelector{Selector: unfinished})
}

func (m *Mirror) confirmCount(ctx context.Context, kind schema.GroupVersionKind, want int, matters func(metav1.Object) bool, options ...client.ListOption) error {
	have, err := m.confirmEach(ctx, kind, matters, options...)
	if err == nil && have != want {
		return fmt.Errorf("the cache still holds a %s that is gone", kind.Kind)
	}
	return err
}

// confirmEach lists objects, and fails unless the mirror has each that matters as it is. It counts those.
func (m *Mirror) confirmEach(ctx context.Context, kind schema.GroupVersionKind, matters func(metav1.Object) bool, options ...client.ListOption) (count int, err error) {
	list := m.newList(kind)
	if err := m.live.List(ctx, list, options...); err != nil {
		return 0, fmt.Errorf("checking the cache's %s objects: %w", kind.Kind, err)
	}
	err = meta.EachListItem(list, func(item runtime.Object) error {
		object, ok := item.(client.Object)
		if !ok {
			return fmt.Errorf("a list of %s holds a %T", kind.Kind, item)
		}
		live := trim(kind, object)
		if !matters(live) {
			return nil
		}
		count++
		cached := m.objects[kind][nameOf(live)]
		if !same(cached, live) && (kind != policyKind || !samePolicy(cached, live)) {
			return fmt.Errorf("the cache lags behind %s %s", kind.Kind, live.GetName())
		}
		return nil
	})
	return count, err
}

func isAny(metav1.Object) bool { return true }

// isUnknownPod is false for a pod that has changed in place, as it takes the same room.
func (m *Mirror) isUnknownPod(live metav1.Object) bool {
	cached, _ := m.objects[podKind][types.NamespacedName{Namespace: live.GetNamespace(), Name: live.GetName()}].(*corev1.Pod)
	pod, isPod := live.(*corev1.Pod)
	return cached == nil || !isPod || cached.UID != pod.UID || cached.Spec.NodeName != pod.Spec.NodeName
}

func wasRefused(object metav1.Object) bool {
	pod, isPod := object.(*corev1.Pod)
	if !isPod {
		return false
	}
	_, scheduled := podutil.GetPodCondition(&pod.Status, corev1.PodScheduled)
	return scheduled != nil && scheduled.Reason == corev1.PodReasonUnschedulable
}

func named(name string) client.ListOption { return client.MatchingFields{"metadata.name": name} }

func podsOn(node string) client.ListOption {
	return client.MatchingFieldsSelector{Selector: fields.AndSelectors(fields.OneTermEqualSelector("spec.nodeName", node), unfinished)}
}
