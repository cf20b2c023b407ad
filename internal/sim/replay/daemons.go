package replay

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/cluster/workload"
	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// daemonSet is a DaemonSet that has pods to create.
type daemonSet struct {
	*cluster.Workload
	// settled holds the nodes on which the input already shows what the controller did.
	settled sets.Set[string]
}

// newNodes returns the nodes on which a revision of the DaemonSet gets a new pod.
func (s *scenario) newNodes(d daemonSet, revision *workload.Revision) []*corev1.Node {
	return slices.DeleteFunc(revision.DaemonNodes(s.snap.Nodes), func(node *corev1.Node) bool { return d.settled.Has(node.Name) })
}

// findDaemonSets lists those with no pods yet, and the running ones that a what-if may give more nodes.
func (s *scenario) findDaemonSets() {
	for _, w := range s.snap.Workloads {
		if w.Kind != policy.KindDaemonSet || !w.Expands() && !s.opts.changesNodes() {
			continue
		}
		d, revision := daemonSet{Workload: w}, s.factory.Revision(w, 0)
		if !w.Expands() {
			d.settled = sets.New(nodeNames(revision.DaemonNodes(s.original.Nodes))...)
			for _, pod := range s.snap.Pods {
				if id := policy.WorkloadOf(pod); pod.Namespace == w.Namespace && id.Kind == w.Kind && id.Name == w.Name {
					d.settled.Insert(pod.Spec.NodeName)
				}
			}
		}
		s.daemonSets = append(s.daemonSets, d)
		s.daemonPods += len(s.newNodes(d, revision))
	}
}

// copyDaemonPods gives added nodes the DaemonSet pods of their model, where the input has no
// DaemonSet to go by.
func (s *scenario) copyDaemonPods() error {
	for _, e := range s.pods {
		copies := s.changes.copies[e.recordedNode]
		if len(copies) == 0 || e.workload.Kind != policy.KindDaemonSet || s.sources[e.workloadID()] != nil {
			continue
		}
		if err := s.checkRoom(len(copies)); err != nil {
			return err
		}
		for _, node := range copies {
			pod := s.revisionOf(e).DaemonPod(node)
			pod.Spec.NodeName = node
			s.pods = append(s.pods, s.newEntry(pod))
			s.pods[len(s.pods)-1].fromTable = e.fromTable
		}
	}
	return nil
}

func (r *run) daemonEntries() []*entry {
	var entries []*entry
	for _, d := range r.daemonSets {
		w := *d.Workload
		if r.name == RunStockRendered {
			w.Template = policy.Render(w.Template, r.roleOfTemplate(&w), true)
		}
		revision := r.factory.Revision(&w, 0)
		for _, node := range r.newNodes(d, revision) {
			entries = append(entries, r.newEntry(revision.DaemonPod(node.Name)))
		}
	}
	return entries
}
