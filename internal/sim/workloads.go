package sim

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/cluster/workload"
	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// Workload is a workload in a Cluster. Only the Cluster changes it.
type Workload struct {
	cluster.WorkloadID
	// Source is the manifest, or nil if the input has only pods.
	Source *cluster.Manifest

	// pods holds the deleted ones too.
	pods []*Pod
	// revision makes further replicas. It is nil until one is needed.
	revision *workload.Revision
	// lineage is nil until it is needed.
	lineage *lineage
	// generation counts the rollouts so far.
	generation int
	// spreadIn is the cluster's epoch while KnownSpread holds.
	spreadIn int
	// ready counts the pods that are ready, and fewestReady is the lowest that it has been since WatchReadiness.
	ready, fewestReady int
	// filled names the ReplicaSets that have got their missing replicas.
	filled sets.Set[string]
	// evictedWhole is set once an eviction has taken the last ready pod.
	evictedWhole bool
}

// Ready counts the workload's ready pods.
func (w *Workload) Ready() int { return w.ready }

// FewestReady returns the lowest that Ready has been since WatchReadiness.
func (w *Workload) FewestReady() int { return w.fewestReady }

// EvictedWhole reports whether a drain or a taint has taken the workload's last ready pod.
func (w *Workload) EvictedWhole() bool { return w.evictedWhole }

// WatchReadiness starts each workload's FewestReady from where it stands now.
func (c *Cluster) WatchReadiness() {
	for _, w := range c.inputOrder {
		set(c, &w.fewestReady, w.ready)
	}
}

// Pods returns the workload's live pods, in the order of their creation.
func (w *Workload) Pods() []*Pod { return live(w.pods) }

// Replicas is Pods without those that are terminating or released.
func (w *Workload) Replicas() []*Pod { return slices.DeleteFunc(w.Pods(), (*Pod).Leaving) }

// Rolls reports whether the workload is of a kind that has rolling updates of a number of replicas.
func (w *Workload) Rolls() bool {
	return w.Kind == policy.KindDeployment || w.Kind == policy.KindRollout || w.Kind == policy.KindStatefulSet
}

// IsJob reports whether the workload's pods are meant to finish.
func (w *Workload) IsJob() bool { return w.Kind == policy.KindJob || w.Kind == policy.KindCronJob }

// Exists reports whether the workload has had pods or could make some.
func (w *Workload) Exists() bool { return len(w.pods) > 0 || w.Source != nil && w.Source.Expands() }

// Desired returns the replicas that the manifest asks for, or else those that the workload has.
func (w *Workload) Desired() int {
	if w.Source != nil {
		return int(w.Source.Replicas)
	}
	return len(w.Replicas())
}

// Workloads returns the workloads that exist, those with a manifest first.
func (c *Cluster) Workloads() []*Workload {
	return slices.DeleteFunc(slices.Clone(c.inputOrder), func(w *Workload) bool { return !w.Exists() })
}

func (c *Cluster) workloadOf(id cluster.WorkloadID) *Workload {
	if c.workloads[id] == nil {
		c.workloads[id] = &Workload{WorkloadID: id}
		c.inputOrder = append(c.inputOrder, c.workloads[id])
	}
	return c.workloads[id]
}

// Controllers makes and deletes pods as the workloads' controllers do.
type Controllers struct{ cluster *Cluster }

// NewReplicas yields a new unbound replica at each step, for as long as the caller goes on.
func (cs Controllers) NewReplicas(w *Workload) iter.Seq2[*Pod, error] {
	return func(yield func(*Pod, error) bool) {
		ordinal, fromTable, taken := 0, false, sets.New[int]()
		if w.Source != nil {
			ordinal = int(w.Source.FirstOrdinal)
		}
		for _, p := range w.Pods() {
			fromTable = p.FromTable && w.Source == nil
			taken.Insert(workload.Ordinal(p.Object))
		}
		for ; ; ordinal++ {
			if taken.Has(ordinal) {
				continue
			}
			p := &Pod{FromTable: fromTable}
			if !yield(p, cs.createReplica(p, cs.revisionOf(w), ordinal)) {
				return
			}
		}
	}
}

// AddMissingReplicas adds the replicas that the input lacks: those that an ordered StatefulSet creates
// once an earlier one is ready, those that a quota may have refused, and those of a ReplicaSet that stands in for its Deployment.
func (cs Controllers) AddMissingReplicas() error {
	for _, manifest := range cs.cluster.Snapshot.Workloads {
		if manifest.Kind == policy.KindReplicaSet && !cluster.IsOutermost(manifest) {
			if err := cs.fillReplicaSet(manifest); err != nil {
				return err
			}
		}
	}
	for _, w := range cs.cluster.inputOrder {
		if w.Source == nil || !w.Rolls() || w.Source.Expands() {
			continue
		}
		replicas := w.Replicas()
		heldBack := w.Source.Ordered && slices.ContainsFunc(replicas, func(p *Pod) bool { return !p.Ready() })
		refused := w.Source.EarlierTemplate == nil && cs.cluster.HasQuota(w.Namespace)
		if len(replicas) < int(w.Source.Replicas) && (heldBack || refused) {
			if err := cs.Scale(w, int(w.Source.Replicas)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (cs Controllers) fillReplicaSet(manifest *cluster.Manifest) error {
	w := cs.cluster.workloadOf(cluster.IDOf(manifest))
	if w.Source != nil || w.generation > 0 || w.filled.Has(manifest.Name) {
		return nil
	}
	set(cs.cluster, &w.filled, w.filled.Clone().Insert(manifest.Name))
	missing := int(manifest.Replicas)
	for _, p := range w.Replicas() {
		if owner := metav1.GetControllerOfNoCopy(p.Object); owner != nil && owner.Name == manifest.Name {
			missing--
		}
	}
	if missing <= 0 {
		return nil
	}
	if err := cs.cluster.checkLimit(missing); err != nil {
		return err
	}
	revision := cs.cluster.Factory.Revision(manifest, 0)
	if len(w.pods) == 0 {
		set(cs.cluster, &w.lineage, &lineage{guide: cs.newObject(revision, 0), origin: workload.Origin{Current: true}})
	}
	for range missing {
		if err := cs.createReplica(&Pod{}, revision, 0); err != nil {
			return err
		}
	}
	return nil
}

// Scale adds unbound replicas, or deletes those that the controller would.
func (cs Controllers) Scale(w *Workload, want int) error {
	replicas := w.Replicas()
	if want < 0 {
		return fmt.Errorf("%s cannot have %d replicas", w, want)
	}
	if err := cs.cluster.checkLimit(want - len(replicas)); err != nil {
		return err
	}
	if w.Source != nil {
		scaled := *w.Source
		scaled.Replicas = int32(want)
		set(cs.cluster, &w.Source, &scaled)
	}
	if want <= len(replicas) {
		return cs.scaleDown(w, replicas, len(replicas)-want)
	}
	have := len(replicas)
	for _, err := range cs.NewReplicas(w) {
		have++
		if err != nil || have == want {
			return err
		}
	}
	return nil
}

func (cs Controllers) scaleDown(w *Workload, replicas []*Pod, surplus int) (err error) {
	switch {
	case w.Kind == policy.KindStatefulSet:
		replicas = workload.HighestOrdinalFirst(replicas)
	case OrdersScaleDown(replicas):
		if replicas, err = cs.cluster.Ranker.KeepOrder(replicas); err != nil {
			return err
		}
		slices.Reverse(replicas)
	default:
		replicas = workload.ByVictimOrder(replicas, nil)
	}
	for i, p := range replicas[:surplus] {
		if w.Source != nil && w.Source.Ordered && !p.unborn && slices.ContainsFunc(replicas[i+1:], func(lower *Pod) bool { return lower.FromInput() && !lower.Ready() }) {
			cs.cluster.warn("these ordered StatefulSets do not scale down while an earlier pod is not ready", w.String())
			break
		}
		err = errors.Join(err, cs.cluster.Delete(p))
	}
	return err
}
