package workload

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
)

// devices holds the ResourceClaims and their templates that can be simulated.
type devices struct {
	claims, templates sets.Set[types.NamespacedName]
}

func newDevices(snap *cluster.Snapshot) devices {
	d := devices{sets.New[types.NamespacedName](), sets.New[types.NamespacedName]()}
	if len(snap.DeviceClasses) == 0 || len(snap.ResourceSlices) == 0 {
		return d
	}
	for _, claim := range snap.ResourceClaims {
		d.claims.Insert(types.NamespacedName{Namespace: claim.Namespace, Name: claim.Name})
	}
	for _, template := range snap.ResourceClaimTemplates {
		d.templates.Insert(types.NamespacedName{Namespace: template.Namespace, Name: template.Name})
	}
	return d
}

func (d devices) lacks(namespace string, claim corev1.PodResourceClaim) bool {
	return !d.claims.Has(types.NamespacedName{Namespace: namespace, Name: ptr.Deref(claim.ResourceClaimName, "")}) &&
		!d.templates.Has(types.NamespacedName{Namespace: namespace, Name: ptr.Deref(claim.ResourceClaimTemplateName, "")})
}

// KnowsDevices reports whether the input describes each device claim of a pod.
func (f *Factory) KnowsDevices(namespace string, spec *corev1.PodSpec) bool {
	return !slices.ContainsFunc(spec.ResourceClaims, func(claim corev1.PodResourceClaim) bool { return f.devices.lacks(namespace, claim) })
}

// resolveDevices drops the claims that the input does not describe.
func (f *Factory) resolveDevices(pod *corev1.Pod) {
	if f.KnowsDevices(pod.Namespace, &pod.Spec) {
		if slices.ContainsFunc(pod.Status.ResourceClaimStatuses, func(status corev1.PodResourceClaimStatus) bool {
			return status.ResourceClaimName != nil && f.devices.lacks(pod.Namespace, corev1.PodResourceClaim{ResourceClaimName: status.ResourceClaimName})
		}) {
			f.warnings.Add("the input lacks these pods' ResourceClaims, so their devices count as free; add "+cluster.DeviceDump, pod.Namespace+"/"+pod.Name)
		}
		return
	}
	f.warnings.Add("the input does not describe these pods' device claims, so they fit anywhere; add "+cluster.DeviceDump, pod.Namespace+"/"+pod.Name)
	pod.Spec.ResourceClaims = slices.DeleteFunc(slices.Clone(pod.Spec.ResourceClaims), func(claim corev1.PodResourceClaim) bool {
		return f.devices.lacks(pod.Namespace, claim)
	})
}
