package cluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// ClaimOf returns the claim behind a pod's volume, or nil if it has none or the snapshot lacks it.
func (s *Snapshot) ClaimOf(namespace string, volume corev1.Volume) *corev1.PersistentVolumeClaim {
	if volume.PersistentVolumeClaim == nil {
		return nil
	}
	for _, claim := range s.PersistentVolumeClaims {
		if claim.Name == volume.PersistentVolumeClaim.ClaimName && claim.Namespace == namespace {
			return claim
		}
	}
	return nil
}

// VolumeOf returns the PersistentVolume behind a pod's volume, or nil if it has none or the snapshot lacks it.
func (s *Snapshot) VolumeOf(namespace string, volume corev1.Volume) *corev1.PersistentVolume {
	claim := s.ClaimOf(namespace, volume)
	if claim == nil {
		return nil
	}
	for _, pv := range s.PersistentVolumes {
		if pv.Name == claim.Spec.VolumeName {
			return pv
		}
	}
	return nil
}

// IsForManyNodes reports whether pods on several nodes may use the claim, which may be nil, at once.
func IsForManyNodes(claim *corev1.PersistentVolumeClaim) bool {
	if claim == nil {
		return false
	}
	// A disk that offers ReadWriteOnce beside ReadOnlyMany is for one node while it is written to.
	modes := claim.Spec.AccessModes
	return slices.Contains(modes, corev1.ReadWriteMany) || len(modes) == 1 && modes[0] == corev1.ReadOnlyMany
}

// DeviceDump is the command whose output describes a cluster's devices.
const DeviceDump = "kubectl get deviceclasses,resourceslices,resourceclaims,resourceclaimtemplates -A -o yaml"

// IsAttached reports whether a volume is attached to a node before use, as a disk is and a file share is not.
func IsAttached(pv *corev1.PersistentVolume) bool {
	return pv == nil || pv.Spec.NFS == nil && pv.Spec.HostPath == nil && pv.Spec.Local == nil
}
