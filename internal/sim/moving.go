package sim

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/fault/guard"
	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// Evict is Replace as it happens in a cluster: a ReplicaSet makes the successor while the old pod
// still terminates. It returns that terminating pod, for the caller to delete, or nil for a
// StatefulSet, which waits until it has gone.
func (cs Controllers) Evict(p *Pod) (leaving *Pod, err error) {
	old := *p.Object
	if err := cs.replaceAsSized(p); err != nil || p.Identity.Kind == policy.KindStatefulSet {
		return nil, err
	}
	return cs.createTerminating(&old)
}

// Release is Replace for a Deployment's pod that goes on serving meanwhile. It returns that pod, for the caller to delete.
func (cs Controllers) Release(p *Pod) (released *Pod, err error) {
	old := new(cluster.Release).Apply(p.Object, p.Workload.Name, "")
	// The old pod is away for a moment only in the simulation.
	defer set(cs.cluster, &p.Workload.fewestReady, p.Workload.fewestReady)
	if err := cs.replaceAsSized(p); err != nil {
		return nil, err
	}
	return cs.createBeside(old)
}

func (cs Controllers) replaceAsSized(p *Pod) error {
	if err := cs.Replace(p); err != nil || p.Workload.Source == nil {
		return err
	}
	sized := *p
	sized.Object = cs.cluster.Factory.AsSized(p.Object, &p.Workload.Source.Template)
	return cs.cluster.update(p, sized)
}

func (cs Controllers) createTerminating(old *corev1.Pod) (*Pod, error) {
	old.DeletionTimestamp = &metav1.Time{Time: simulationStart}
	return cs.createBeside(old)
}

// createBeside puts a pod back beside its successor, which has taken its name, and with it the names of its ephemeral claims.
func (cs Controllers) createBeside(old *corev1.Pod) (*Pod, error) {
	old.Spec.Volumes = slices.DeleteFunc(slices.Clone(old.Spec.Volumes), func(v corev1.Volume) bool { return v.Ephemeral != nil })
	leaving := &Pod{}
	return leaving, cs.cluster.create(leaving, old)
}

// Given returns the pod as the input has it, with the claims and devices that the simulation leaves out.
func (p *Pod) Given() *corev1.Pod { return cmp.Or(p.given, p.Object) }

// Guarded returns the pod as the list of guards sees it.
func (c *Cluster) Guarded(p *Pod, waivers guard.Waivers) *guard.Pod {
	given := p.Given()
	return &guard.Pod{
		Object: given, Identity: p.Identity, Manifest: p.Workload.Source, Snapshot: c.Snapshot, Waivers: waivers,
		DevicesUnknown: !c.Factory.KnowsDevices(given.Namespace, &given.Spec),
	}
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

// VolumeHolds says why a claim of the pod may not follow it to another node, or is empty.
func (c *Cluster) VolumeHolds(p *Pod) string {
	if p.given == nil {
		return ""
	}
	for _, v := range p.given.Spec.Volumes {
		if v.PersistentVolumeClaim == nil || cluster.IsForManyNodes(c.Snapshot.ClaimOf(p.given.Namespace, v)) {
			continue
		}
		name := v.PersistentVolumeClaim.ClaimName
		if !p.mounts(name) {
			return "the input does not tell where the volume of its claim " + name + " is; add kubectl get pvc,pv to the input"
		}
		if slices.ContainsFunc(c.PodsOn(p.Node()), func(other *Pod) bool {
			return other != p && other.Object.Namespace == p.Object.Namespace && other.mounts(name)
		}) {
			return "its claim " + name + " is for one node, and another pod keeps it here; move those pods together, at a time that suits you"
		}
	}
	return ""
}

// Serves reports whether the pod is ready, on a node that is not known to be down. A pod's own
// status lags behind its node's.
func (c *Cluster) Serves(p *Pod) bool {
	node := c.Node(p.Node())
	return p.Ready() && node != nil && !slices.ContainsFunc(node.Status.Conditions, func(condition corev1.NodeCondition) bool {
		return condition.Type == corev1.NodeReady && condition.Status != corev1.ConditionTrue
	})
}

func (p *Pod) mounts(claim string) bool {
	return slices.ContainsFunc(p.Object.Spec.Volumes, func(v corev1.Volume) bool {
		return v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == claim
	})
}
