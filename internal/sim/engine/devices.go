package engine

import (
	"cmp"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/dynamic-resource-allocation/structured"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/utils/ptr"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
)

// Upstream's plugin picks a pod's devices. This file does the rest of what a cluster would: it makes
// claims from templates, and keeps a claim allocated for as long as a bound pod uses it.

// grant names what one pod was given for one claim.
type grant struct {
	pod   types.UID
	claim string
}

func (e *Engine) storeDevices(snap *cluster.Snapshot) error {
	err := errors.Join(putAll(e, snap.DeviceClasses), putAll(e, snap.DeviceTaintRules), putAll(e, snap.ResourceSlices), putAll(e, snap.ResourceClaimTemplates))
	for _, claim := range snap.ResourceClaims {
		// One that exists keeps its devices, whatever its manifest says.
		if e.deviceClaim(claim.Namespace, claim.Name) == nil {
			err = errors.Join(err, e.put(claim))
		}
	}
	e.hasDevices = e.hasDevices || len(snap.ResourceSlices) > 0
	return err
}

// deviceClaim returns nil if there is no such claim.
func (e *Engine) deviceClaim(namespace, name string) *resourcev1.ResourceClaim {
	claim, _ := e.informers.Resource().V1().ResourceClaims().Lister().ResourceClaims(namespace).Get(name)
	return claim
}

func deviceClaimName(pod *corev1.Pod, entry corev1.PodResourceClaim) string {
	for _, status := range pod.Status.ResourceClaimStatuses {
		if status.Name == entry.Name && status.ResourceClaimName != nil {
			return *status.ResourceClaimName
		}
	}
	return ptr.Deref(entry.ResourceClaimName, string(pod.UID)+"-"+entry.Name+"-"+ptr.Deref(entry.ResourceClaimTemplateName, ""))
}

// extendedClaimName names the claim for the extended resources that a DeviceClass serves.
func extendedClaimName(pod *corev1.Pod) string {
	if status := pod.Status.ExtendedResourceClaimStatus; status != nil {
		return status.ResourceClaimName
	}
	return string(pod.UID) + "-extended"
}

// deviceClaimsOf returns those of the pod's claims that exist.
func (e *Engine) deviceClaimsOf(pod *corev1.Pod) []*resourcev1.ResourceClaim {
	if !e.hasDevices {
		return nil
	}
	claims := []*resourcev1.ResourceClaim{e.deviceClaim(pod.Namespace, extendedClaimName(pod))}
	for _, entry := range pod.Spec.ResourceClaims {
		claims = append(claims, e.deviceClaim(pod.Namespace, deviceClaimName(pod, entry)))
	}
	return slices.DeleteFunc(claims, func(claim *resourcev1.ResourceClaim) bool { return claim == nil })
}

func newDeviceClaim(namespace, name string) *resourcev1.ResourceClaim {
	return &resourcev1.ResourceClaim{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID("claim/" + name)}}
}

// withDeviceClaims makes the claims that an unbound pod's templates ask for, and returns the pod with their names.
func (e *Engine) withDeviceClaims(pod *corev1.Pod) (_ *corev1.Pod, err error) {
	if len(pod.Spec.ResourceClaims) == 0 {
		return pod, nil
	}
	named := *pod
	named.Spec.ResourceClaims = nil
	for _, entry := range pod.Spec.ResourceClaims {
		name := deviceClaimName(pod, entry)
		named.Spec.ResourceClaims = append(named.Spec.ResourceClaims, corev1.PodResourceClaim{Name: entry.Name, ResourceClaimName: &name})
		template, missing := e.informers.Resource().V1().ResourceClaimTemplates().Lister().ResourceClaimTemplates(pod.Namespace).Get(ptr.Deref(entry.ResourceClaimTemplateName, ""))
		if missing == nil && e.deviceClaim(pod.Namespace, name) == nil {
			claim := newDeviceClaim(pod.Namespace, name)
			claim.Spec = template.Spec.Spec
			err = errors.Join(err, e.put(claim))
		}
	}
	return &named, err
}

// noteGrants writes down the devices that Reserve has just picked for the pod.
func (e *Engine) noteGrants(profile framework.Framework, pod *corev1.Pod) error {
	if !e.hasDevices {
		return nil
	}
	tracker := profile.SharedDRAManager().ResourceClaims()
	// The plugin keeps to itself the claim that it makes for extended resources, but not its devices.
	unclaimed, err := tracker.ListAllAllocatedDevices()
	claims, listErr := tracker.List()
	for _, claim := range claims {
		allocation := claim.Status.Allocation
		if pending := tracker.GetPendingAllocation(claim.UID); pending != nil {
			allocation = pending
			e.setGrant(grant{pod.UID, claim.Name}, pending)
		}
		if allocation != nil {
			for _, result := range allocation.Devices.Results {
				unclaimed.Delete(structured.MakeDeviceID(result.Driver, result.Pool, result.Device))
			}
		}
	}
	if unclaimed.Len() == 0 {
		return errors.Join(err, listErr)
	}
	extended := &resourcev1.AllocationResult{}
	for id := range unclaimed {
		extended.Devices.Results = append(extended.Devices.Results,
			resourcev1.DeviceRequestAllocationResult{Driver: id.Driver.String(), Pool: id.Pool.String(), Device: id.Device.String()})
	}
	e.setGrant(grant{pod.UID, extendedClaimName(pod)}, extended)
	return e.put(newDeviceClaim(pod.Namespace, extendedClaimName(pod)))
}

func (e *Engine) setGrant(key grant, allocation *resourcev1.AllocationResult) {
	earlier := e.grants[key]
	e.grants[key] = allocation
	e.OnUndo(func() error {
		e.grants[key] = earlier
		return nil
	})
}

// holdDevices allocates and reserves the claims of a pod that is bound.
func (e *Engine) holdDevices(pod *corev1.Pod) (err error) {
	for _, claim := range e.deviceClaimsOf(pod) {
		held := *claim
		held.Status.Allocation = cmp.Or(claim.Status.Allocation, e.grants[grant{pod.UID, claim.Name}])
		held.Status.ReservedFor = append(otherUsers(claim, pod), resourcev1.ResourceClaimConsumerReference{Resource: "pods", Name: pod.Name, UID: pod.UID})
		err = errors.Join(err, e.put(&held))
	}
	return err
}

// releaseDevices frees the devices that only this pod uses. It gets the same ones back if it is added again.
func (e *Engine) releaseDevices(pod *corev1.Pod) (err error) {
	for _, claim := range e.deviceClaimsOf(pod) {
		e.setGrant(grant{pod.UID, claim.Name}, claim.Status.Allocation)
		released := *claim
		if released.Status.ReservedFor = otherUsers(claim, pod); len(released.Status.ReservedFor) == 0 {
			released.Status.Allocation = nil
		}
		err = errors.Join(err, e.put(&released))
	}
	return err
}

func otherUsers(claim *resourcev1.ResourceClaim, pod *corev1.Pod) []resourcev1.ResourceClaimConsumerReference {
	return slices.DeleteFunc(slices.Clone(claim.Status.ReservedFor), func(user resourcev1.ResourceClaimConsumerReference) bool { return user.UID == pod.UID })
}
