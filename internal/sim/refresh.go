package sim

import (
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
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

// Workload returns the workload of that ID, or nil.
func (c *Cluster) Workload(id cluster.WorkloadID) *Workload { return c.workloads[id] }
