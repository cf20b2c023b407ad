package engine

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/component-helpers/storage/volume"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
)

// bindClaims picks devices, and binds the volume claims that wait for their first pod. It returns a refusal, or nil.
func (e *Engine) bindClaims(profile framework.Framework, state fwk.CycleState, pod *corev1.Pod) (*fwk.Status, error) {
	node := pod.Spec.NodeName
	// What is bound goes into the store, where both profiles see it and Try can undo it.
	defer profile.RunReservePluginsUnreserve(e.ctx, state, pod, node)
	if status := profile.RunReservePluginsReserve(e.ctx, state, pod, node); !status.IsSuccess() {
		return status, nil
	}
	if err := e.noteGrants(profile, pod); err != nil {
		return nil, err
	}
	binder := pluginOf[fwk.PreBindPlugin](profile, names.VolumeBinding)
	if binder == nil || len(pod.Spec.Volumes) == 0 {
		return nil, nil
	}
	// PreBind writes its choices, and then waits for controllers that do not run here.
	// The cancelled context ends that wait, so its error says nothing.
	noWait, cancel := context.WithCancel(e.ctx)
	cancel()
	e.written = nil
	binder.PreBind(noWait, state, pod, node)

	var err error
	for _, object := range e.written {
		switch object := object.(type) {
		case *corev1.PersistentVolume:
			err = errors.Join(err, e.completeBinding(object))
		case *corev1.PersistentVolumeClaim:
			err = errors.Join(err, e.provision(object, node))
		}
	}
	return nil, err
}

// pluginOf returns the profile's instance of a plugin, or nil.
func pluginOf[T fwk.Plugin](profile framework.Framework, name string) (found T) {
	for _, plugin := range profile.EnqueueExtensions() {
		if typed, ok := plugin.(T); ok && plugin.Name() == name {
			return typed
		}
	}
	return found
}

// recordWrite stands in for the API server when a plugin updates an object.
func (e *Engine) recordWrite(action clienttesting.Action) (bool, runtime.Object, error) {
	update, ok := action.(clienttesting.UpdateAction)
	if !ok {
		return false, nil, nil
	}
	e.written = append(e.written, update.GetObject())
	return true, update.GetObject(), nil
}

// completeBinding does what the volume controller does for a volume that names its claim.
func (e *Engine) completeBinding(pv *corev1.PersistentVolume) error {
	ref := pv.Spec.ClaimRef
	claim, err := e.informers.Core().V1().PersistentVolumeClaims().Lister().PersistentVolumeClaims(ref.Namespace).Get(ref.Name)
	if err != nil {
		return err
	}
	claim, pv = claim.DeepCopy(), pv.DeepCopy()
	claim.Spec.VolumeName, pv.Status.Phase = pv.Name, corev1.VolumeBound
	metav1.SetMetaDataAnnotation(&claim.ObjectMeta, volume.AnnBindCompleted, "yes")
	return errors.Join(e.put(pv), e.put(claim))
}

// provision makes a volume that is good anywhere in the node's zone, as a cloud's disk is.
func (e *Engine) provision(claim *corev1.PersistentVolumeClaim, nodeName string) error {
	class, err := e.informers.Storage().V1().StorageClasses().Lister().Get(volume.GetPersistentVolumeClaimClass(claim))
	if err != nil {
		return err
	}
	node, err := e.snapshot.Get(nodeName)
	if err != nil {
		return err
	}
	pv := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "pvc-" + string(claim.UID), UID: "volume/" + claim.UID, ResourceVersion: "1"}}
	pv.Spec.ClaimRef = &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID}
	pv.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: class.Provisioner, VolumeHandle: pv.Name}
	if zone, ok := node.Node().Labels[corev1.LabelTopologyZone]; ok {
		inZone := corev1.NodeSelectorRequirement{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: []string{zone}}
		pv.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{inZone}}},
		}}
	}
	return e.completeBinding(pv)
}
