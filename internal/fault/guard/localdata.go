package guard

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/policy"
)

func localData(pod *Pod) *Obstacle {
	for _, volume := range pod.Object.Spec.Volumes {
		if pod.isOnNodesDisk(volume) {
			return Because(fault.LocalData, "its volume "+volume.Name+" is on the node's disk, so the data would stay behind", "move the data, and then the pod")
		}
	}
	for _, volume := range pod.Object.Spec.Volumes {
		if volume.EmptyDir != nil && volume.EmptyDir.Medium == corev1.StorageMediumDefault && !pod.mayLose(volume.Name) {
			return Because(fault.LocalData, "the data in its emptyDir "+volume.Name+" would be lost",
				`if it may be, give the pod `+policy.SafeToEvictAnnotation+`: "true", or set deleteEmptyDirData or --delete-emptydir-data`)
		}
	}
	return nil
}

func (p *Pod) isOnNodesDisk(volume corev1.Volume) bool {
	if pv := p.Snapshot.VolumeOf(p.Object.Namespace, volume); pv != nil {
		return pv.Spec.HostPath != nil || pv.Spec.Local != nil
	}
	return volume.HostPath != nil
}

func (p *Pod) mayLose(emptyDir string) bool {
	listed := strings.Split(p.Object.Annotations[cluster.SafeVolumesAnnotation], ",")
	return p.DeleteEmptyDirData || p.Object.Annotations[policy.SafeToEvictAnnotation] == "true" ||
		slices.ContainsFunc(listed, func(name string) bool { return strings.TrimSpace(name) == emptyDir })
}
