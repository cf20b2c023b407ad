package sim

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// Evict is Replace as it happens in a cluster: a ReplicaSet makes the successor while the old pod
// still terminates. It returns that terminating pod, for the caller to delete, or nil for a
// StatefulSet, which waits until it has gone.
func (cs Controllers) Evict(p *Pod) (leaving *Pod, err error) {
	old := *p.Object
	if err := cs.Replace(p); err != nil || p.Identity.Kind == policy.KindStatefulSet {
		return nil, err
	}
	return cs.createTerminating(&old)
}

func (cs Controllers) createTerminating(old *corev1.Pod) (*Pod, error) {
	old.DeletionTimestamp = &metav1.Time{Time: simulationStart}
	// The successor has taken the pod's name, and with it the names of its ephemeral claims.
	old.Spec.Volumes = slices.DeleteFunc(slices.Clone(old.Spec.Volumes), func(v corev1.Volume) bool { return v.Ephemeral != nil })
	leaving := &Pod{}
	return leaving, cs.cluster.create(leaving, old)
}

// WasPending reports whether the input has the pod on no node.
func (p *Pod) WasPending() bool { return p.FromInput() && p.RecordedNode == "" }

// IsRollingOut reports whether the workload has pods of several revisions, or of an earlier template.
func (cs Controllers) IsRollingOut(w *Workload) bool {
	replicas := w.Replicas()
	return slices.ContainsFunc(replicas, func(p *Pod) bool {
		if p.FromTable {
			return p.Identity.Revision != replicas[0].Identity.Revision && replicas[0].FromTable
		}
		if p.FromInput() && !cs.lineageOf(w).current.Has(p) {
			return true
		}
		return p.FromInput() && replicas[0].FromInput() && p.Identity.Revision != replicas[0].Identity.Revision
	})
}

// HasOneNodeVolume reports whether the pod has a volume that two nodes may not be able to use at once.
func (c *Cluster) HasOneNodeVolume(p *Pod) bool {
	// The pod itself has lost the claims that the input lacks.
	volumes := p.Object.Spec.Volumes
	if p.given != nil {
		volumes = p.given.Spec.Volumes
	}
	if source := p.Workload.Source; source != nil {
		volumes = slices.Concat(volumes, source.Template.Spec.Volumes)
	}
	return slices.ContainsFunc(volumes, func(v corev1.Volume) bool {
		if claim := c.Snapshot.ClaimOf(p.Object.Namespace, v); claim != nil {
			return !isForManyNodes(claim)
		}
		return v.Ephemeral == nil && v.NFS == nil && v.CSI == nil && v.Image == nil && v.HostPath == nil
	})
}

// ClaimsDevices reports whether the input's pod has device claims, which the simulation leaves out.
func (p *Pod) ClaimsDevices() bool { return p.given != nil && len(p.given.Spec.ResourceClaims) > 0 }

// VolumeHolds says why a claim of the pod may not follow it to another node, or is empty.
func (c *Cluster) VolumeHolds(p *Pod) string {
	if p.given == nil {
		return ""
	}
	for _, v := range p.given.Spec.Volumes {
		if v.PersistentVolumeClaim == nil || isForManyNodes(c.Snapshot.ClaimOf(p.given.Namespace, v)) {
			continue
		}
		name := v.PersistentVolumeClaim.ClaimName
		mounts := func(pod *Pod) bool {
			return slices.ContainsFunc(pod.Object.Spec.Volumes, func(v corev1.Volume) bool {
				return v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == name
			})
		}
		if !mounts(p) {
			return "the input does not tell where the volume of its claim " + name + " is; add kubectl get pvc,pv to the input"
		}
		if slices.ContainsFunc(c.PodsOn(p.Node()), func(other *Pod) bool {
			return other != p && other.Object.Namespace == p.Object.Namespace && mounts(other)
		}) {
			return "its claim " + name + " is for one node, and another pod keeps it here; move those pods together, at a time that suits you"
		}
	}
	return ""
}

func isForManyNodes(claim *corev1.PersistentVolumeClaim) bool {
	return claim != nil && (slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteMany) || slices.Contains(claim.Spec.AccessModes, corev1.ReadOnlyMany))
}

// Serves reports whether the pod is ready, on a node that is not known to be down. A pod's own
// status lags behind its node's.
func (c *Cluster) Serves(p *Pod) bool {
	node := c.Node(p.Node())
	return p.Ready() && node != nil && !slices.ContainsFunc(node.Status.Conditions, func(condition corev1.NodeCondition) bool {
		return condition.Type == corev1.NodeReady && condition.Status != corev1.ConditionTrue
	})
}
