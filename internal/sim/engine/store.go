package engine

import (
	"errors"
	"fmt"
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// StoreSnapshot adds a snapshot's nodes, and shows the plugins its other objects, pods and claims aside.
func (e *Engine) StoreSnapshot(snap *cluster.Snapshot, volumes []*corev1.PersistentVolume) error {
	for _, node := range snap.Nodes {
		e.AddNode(node)
	}
	return errors.Join(Store(e, snap.Namespaces...), Store(e, snap.Services...), Store(e, volumes...),
		Store(e, snap.StorageClasses...), Store(e, snap.CSINodes...), Store(e, snap.DisruptionBudgets...))
}

// Store shows the plugins objects other than nodes and pods. One that is there already, by its UID, stays.
func Store[T metav1.Object](e *Engine, objects ...T) error {
	for _, object := range objects {
		informer := e.informerFor(object)
		if informer == nil {
			return fmt.Errorf("no plugin reads a %T", object)
		}
		// The cache fails only for what has no name and namespace.
		item, _, _ := informer.GetIndexer().Get(object)
		if stored, ok := item.(metav1.Object); ok && stored.GetUID() == object.GetUID() {
			continue
		}
		if err := e.put(object); err != nil {
			return fmt.Errorf("storing %s: %w", object.GetName(), err)
		}
	}
	return nil
}

// Replace adds or replaces a change's namespaces, services, budgets and storage objects, volumes and claims aside.
func (e *Engine) Replace(change *cluster.Snapshot) error {
	return errors.Join(putAll(e, change.Namespaces), putAll(e, change.Services), putAll(e, change.DisruptionBudgets),
		putAll(e, change.StorageClasses), putAll(e, change.CSINodes))
}

func putAll[T metav1.Object](e *Engine, objects []T) (err error) {
	for _, object := range objects {
		err = errors.Join(err, e.put(object))
	}
	return err
}

// put adds or replaces an object.
func (e *Engine) put(object metav1.Object) error {
	store := e.informerFor(object).GetIndexer()
	earlier, existed, err := store.Get(object)
	e.OnUndo(func() error {
		if existed {
			return store.Add(earlier)
		}
		return store.Delete(object)
	})
	return errors.Join(err, store.Add(object))
}

func (e *Engine) informerFor(object metav1.Object) cache.SharedIndexInformer {
	core, apps, storage := e.informers.Core().V1(), e.informers.Apps().V1(), e.informers.Storage().V1()
	switch object.(type) {
	case *corev1.Namespace:
		return core.Namespaces().Informer()
	case *corev1.Service:
		return core.Services().Informer()
	case *corev1.PersistentVolume:
		return core.PersistentVolumes().Informer()
	case *corev1.PersistentVolumeClaim:
		return core.PersistentVolumeClaims().Informer()
	case *corev1.ReplicationController:
		return core.ReplicationControllers().Informer()
	case *appsv1.ReplicaSet:
		return apps.ReplicaSets().Informer()
	case *appsv1.StatefulSet:
		return apps.StatefulSets().Informer()
	case *policyv1.PodDisruptionBudget:
		return e.informers.Policy().V1().PodDisruptionBudgets().Informer()
	case *storagev1.StorageClass:
		return storage.StorageClasses().Informer()
	case *storagev1.CSINode:
		return storage.CSINodes().Informer()
	}
	return nil
}

// storeController supplies the object behind a pod's controller reference, from which the stock
// default spread takes its selector. A cluster would have it, whether or not the input does.
func (e *Engine) storeController(pod *corev1.Pod) error {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil {
		return nil
	}
	meta := metav1.ObjectMeta{Namespace: pod.Namespace, Name: owner.Name}
	shared := maps.Clone(pod.Labels)
	for _, key := range cluster.BindingLabels {
		delete(shared, key)
	}
	selector := &metav1.LabelSelector{MatchLabels: shared}
	switch owner.Kind {
	case policy.KindReplicaSet:
		return Store(e, &appsv1.ReplicaSet{ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{Selector: selector}})
	case policy.KindReplicationController:
		return Store(e, &corev1.ReplicationController{ObjectMeta: meta, Spec: corev1.ReplicationControllerSpec{Selector: shared}})
	case policy.KindStatefulSet:
		for _, key := range []string{appsv1.StatefulSetPodNameLabel, appsv1.PodIndexLabel, appsv1.ControllerRevisionHashLabelKey} {
			delete(shared, key)
		}
		return Store(e, &appsv1.StatefulSet{ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{Selector: selector}})
	}
	return nil
}
