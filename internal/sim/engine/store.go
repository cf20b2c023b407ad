package engine

import (
	"errors"
	"fmt"
	"maps"
	"reflect"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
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
		Store(e, snap.StorageClasses...), Store(e, snap.CSINodes...), Store(e, snap.DisruptionBudgets...), e.storeDevices(snap))
}

// Store shows the plugins objects other than nodes and pods. One that is there already, by its UID, stays.
func Store[T metav1.Object](e *Engine, objects ...T) error {
	for _, object := range objects {
		informer := e.informerFor(object)
		if informer == nil {
			return fmt.Errorf("no plugin reads a %T", object)
		}
		if earlier := stored(informer, object); earlier != nil && earlier.GetUID() == object.GetUID() {
			continue
		}
		if err := e.put(object); err != nil {
			return fmt.Errorf("storing %s: %w", object.GetName(), err)
		}
	}
	return nil
}

// Replace adds or replaces a change's namespaces, services, budgets, devices and storage objects, volumes and claims aside.
func (e *Engine) Replace(change *cluster.Snapshot) error {
	return errors.Join(putAll(e, change.Namespaces), putAll(e, change.Services), putAll(e, change.DisruptionBudgets),
		putAll(e, change.StorageClasses), putAll(e, change.CSINodes), e.storeDevices(change))
}

func putAll[T metav1.Object](e *Engine, objects []T) (err error) {
	for _, object := range objects {
		err = errors.Join(err, e.put(object))
	}
	return err
}

// put adds or replaces an object.
func (e *Engine) put(object metav1.Object) error {
	informer := e.informerFor(object)
	return e.swap(informer, stored(informer, object), object)
}

// Remove takes away the objects of those names.
func Remove[T metav1.Object](e *Engine, objects ...T) (err error) {
	for _, object := range objects {
		informer := e.informerFor(object)
		err = errors.Join(err, e.swap(informer, stored(informer, object), nil))
	}
	return err
}

// stored returns the informer's object of the same name, or nil.
func stored(informer cache.SharedIndexInformer, like metav1.Object) metav1.Object {
	// The cache fails only for what has no name and namespace.
	item, _, _ := informer.GetIndexer().Get(like)
	object, _ := item.(metav1.Object)
	return object
}

// Equip gives a new node the attach limits and the devices of its model.
func (e *Engine) Equip(node, model string) error {
	meta := metav1.ObjectMeta{Name: node, UID: types.UID("of/" + node)}
	published, err := e.informers.Resource().V1().ResourceSlices().Lister().List(labels.Everything())
	for _, slice := range published {
		if slice.Spec.NodeName != nil && *slice.Spec.NodeName == model {
			own := &resourcev1.ResourceSlice{ObjectMeta: meta, Spec: slice.Spec}
			own.Name, own.Spec.NodeName, own.Spec.Pool.Name = node+"-"+slice.Name, &node, node+"/"+slice.Spec.Pool.Name
			err = errors.Join(err, e.put(own))
		}
	}
	if drivers, missing := e.informers.Storage().V1().CSINodes().Lister().Get(model); missing == nil {
		meta.Annotations = drivers.Annotations
		err = errors.Join(err, e.put(&storagev1.CSINode{ObjectMeta: meta, Spec: drivers.Spec}))
	}
	return err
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
	if direct := e.deviceInformers[reflect.TypeOf(object)]; direct != nil {
		return direct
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
	if _, missing := e.informers.Apps().V1().ReplicaSets().Lister().ReplicaSets(pod.Namespace).Get(owner.Name); missing == nil && owner.Kind == policy.KindReplicaSet {
		return nil
	}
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
