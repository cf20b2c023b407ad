package sim

import (
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
)

// Observed is what a watched cluster has of one workload.
type Observed struct {
	ID cluster.WorkloadID
	// Controllers holds the manifest, if there is one, and its ReplicaSets.
	Controllers []*cluster.Manifest
	Pods        []*corev1.Pod
}

// Refresh brings some workloads up to date, at a cost that does not depend on the others. It is not for
// use inside Try. It returns the number of pods that it dropped, whose memory only a new Cluster frees.
func (c *Cluster) Refresh(observed []Observed) (dropped int, err error) {
	// All go before any comes, as a pod may have passed from one workload to another.
	for _, now := range observed {
		w, current := c.workloadOf(now.ID), sets.New(now.Pods...)
		for _, p := range w.Pods() {
			if !current.Has(p.given) {
				err = errors.Join(err, c.Delete(p))
				dropped++
			}
		}
		*w = Workload{WorkloadID: w.WorkloadID, pods: w.Pods(), ready: w.ready}
		if i := slices.IndexFunc(now.Controllers, cluster.IsOutermost); i >= 0 {
			w.Source = now.Controllers[i]
		}
	}
	for _, now := range observed {
		known := sets.New[*corev1.Pod]()
		for _, p := range c.workloadOf(now.ID).pods {
			known.Insert(p.given)
		}
		c.Factory.Learn(now.Controllers, now.Pods)
		err = errors.Join(err, c.adopt(slices.DeleteFunc(slices.Clone(now.Pods), known.Has)))
	}
	return dropped, err
}

// RefreshNode adds or replaces a node, or removes it and its pods if it is nil. It is not for use inside Try.
// It returns the number of pods that it dropped.
func (c *Cluster) RefreshNode(name string, node *corev1.Node) (dropped int, err error) {
	known := c.Node(name)
	switch {
	case node != nil && known == nil:
		c.AddNode(node)
	case node != nil:
		c.EditNode(name, func(edited *corev1.Node) { *edited = *node })
	case known != nil:
		for _, p := range c.PodsOn(name) {
			dropped, err = dropped+1, errors.Join(err, c.Delete(p))
		}
		c.forgetSpread()
		at := c.nodeIndex[name]
		delete(c.nodeIndex, name)
		c.nodes = slices.Delete(c.nodes, at, at+1)
		for i, later := range c.nodes[at:] {
			c.nodeIndex[later.Name] = at + i
		}
		err = errors.Join(err, c.engine.RemoveNode(known))
	}
	if node != nil && node.Spec.Unschedulable {
		c.EditNode(name, Cordon)
	}
	return dropped, err
}

// RefreshDrivers replaces a node's CSINode, or removes it if it is nil.
func (c *Cluster) RefreshDrivers(name string, drivers *storagev1.CSINode) error {
	if drivers == nil {
		return engine.Remove(c.engine, &storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: name}})
	}
	return c.engine.Replace(&cluster.Snapshot{CSINodes: []*storagev1.CSINode{drivers}})
}

// Workload returns the workload of that ID, or nil.
func (c *Cluster) Workload(id cluster.WorkloadID) *Workload { return c.workloads[id] }
