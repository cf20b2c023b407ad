package replay

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/cluster/workload"
	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// Current implements workload.Replica.
func (e *entry) Current() *corev1.Pod { return e.written }

// scalable returns the one workload of that name, if it is of a kind that has a number of replicas.
func (s *scenario) scalable(name string) (workloadID, error) {
	id, err := s.theOne(s.workloadIDs(), name, "workload")
	if err == nil && (policy.Workload{Kind: id.kind}).NodeBound() {
		err = fmt.Errorf("%s has one pod for each of its nodes, and no number of replicas", id)
	}
	return id, err
}

func (s *scenario) replicasOf(id workloadID) []*entry {
	return slices.DeleteFunc(slices.Clone(s.pods), func(e *entry) bool { return e.workloadID() != id || e.written.DeletionTimestamp != nil })
}

// revisionOf returns what makes more pods of the same revision as e.
func (s *scenario) revisionOf(e *entry) *workload.Revision {
	id := e.workloadID()
	if s.revisions[id] == nil {
		s.revisions[id] = s.factory.Like(e.written, s.sources[id])
	}
	return s.revisions[id]
}

// replicaMaker returns a function that makes one more replica of the workload at each call.
func (s *scenario) replicaMaker(id workloadID) func() *entry {
	var revision *workload.Revision
	ordinal, fromTable, taken := 0, false, sets.New[int]()
	for _, e := range s.pods {
		if e.workloadID() == id {
			revision, fromTable = s.revisionOf(e), e.fromTable
			taken.Insert(workload.Ordinal(e.written))
		}
	}
	if source := s.sources[id]; source != nil {
		ordinal = int(source.FirstOrdinal)
		if revision == nil {
			revision = s.factory.Revision(source, 0)
			s.revisions[id] = revision
		}
	}
	return func() *entry {
		for taken.Has(ordinal) {
			ordinal++
		}
		e := s.newReplica(revision, ordinal)
		e.fromTable = fromTable
		ordinal++
		return e
	}
}

func (s *scenario) scale(change Scale) error {
	id, err := s.scalable(change.Workload)
	if err != nil {
		return err
	}
	replicas := s.replicasOf(id)
	if change.Replicas < 0 {
		return fmt.Errorf("%s cannot have %d replicas", id, change.Replicas)
	}
	if err := s.checkRoom(change.Replicas - len(replicas)); err != nil {
		return err
	}
	if source := s.sources[id]; source != nil {
		scaled := *source
		scaled.Replicas = int32(change.Replicas)
		s.sources[id] = &scaled
	}
	next := s.replicaMaker(id)
	for range change.Replicas - len(replicas) {
		e := next()
		e.scaledUp, s.pods = true, append(s.pods, e)
	}
	if surplus := len(replicas) - change.Replicas; surplus > 0 {
		victims := sets.New(inVictimOrder(id, replicas)[:surplus]...)
		s.pods = slices.DeleteFunc(s.pods, victims.Has)
	}
	return nil
}

func inVictimOrder(id workloadID, replicas []*entry) []*entry {
	if id.kind != policy.KindStatefulSet {
		return workload.ByVictimOrder(replicas, nil)
	}
	return workload.HighestOrdinalFirst(replicas)
}
