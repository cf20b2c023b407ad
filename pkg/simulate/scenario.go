package simulate

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/limits"
	"github.com/role-scheduler/role-scheduler/internal/notes"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/workload"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/pkg/snapshot"
)

// scenario is what all runs start from.
type scenario struct {
	snap     *snapshot.Snapshot
	opts     Options
	policies *policy.Set
	factory  *workload.Factory
	notes    *notes.Notes

	nodeByName map[string]*corev1.Node
	// pods holds the input's pods and those of its manifests, in input order.
	pods []*entry
	// daemonSets are expanded by each run, since rendering changes which nodes they run on.
	daemonSets []*snapshot.Workload
	daemonPods int
	sources    map[workloadID]*snapshot.Workload
}

// entry is a pod as it is written, with what the policies make of it.
type entry struct {
	written  *corev1.Pod
	workload policy.Workload
	role     *policy.Role
	// lacksNamedRole is set where the pod's label names a role that does not exist.
	lacksNamedRole bool
	// recordedNode is the node that the input has the pod on.
	recordedNode string
	fromTable    bool
	// twins is shared by pods that the scheduler cannot tell apart, and is otherwise nil.
	twins *workload.Revision
}

func newScenario(snap *snapshot.Snapshot, opts Options) (*scenario, error) {
	s := &scenario{snap: snap, opts: opts, policies: policy.NewSet(snap.Policies...), notes: &notes.Notes{}}
	s.factory = workload.NewFactory(snap, s.notes)
	for _, p := range s.policies.Policies() {
		if p.Err != nil {
			return nil, &policy.InvalidPolicyError{Policy: p}
		}
	}
	s.nodeByName = make(map[string]*corev1.Node, len(s.snap.Nodes))
	for _, node := range s.snap.Nodes {
		s.nodeByName[node.Name] = node
	}
	s.sources = make(map[workloadID]*snapshot.Workload, len(snap.Workloads))
	for _, w := range snap.Workloads {
		s.sources[workloadID{w.Namespace, w.Kind, w.Name}] = w
	}
	if err := s.expand(); err != nil {
		return nil, err
	}
	if err := s.checkRollouts(); err != nil {
		return nil, err
	}
	if len(s.snap.Nodes)+len(s.pods)+len(s.daemonSets) == 0 {
		s.notes.Add("the input holds no nodes, pods or workloads")
	} else if len(s.snap.Nodes) == 0 {
		s.notes.Add("the input holds no nodes, so every pod is pending; add the output of kubectl get nodes -o yaml")
	}
	s.noteIdleRoles()
	return s, nil
}

// expand lists the input's pods, with those of each manifest at the manifest's place among them.
func (s *scenario) expand() error {
	manifests := slices.DeleteFunc(slices.Clone(s.snap.Workloads), func(w *snapshot.Workload) bool {
		return w.HasPods || metav1.GetControllerOfNoCopy(w) != nil
	})
	if err := s.checkSize(manifests); err != nil {
		return err
	}
	adopted := 0
	adoptUpTo := func(end int) {
		for ; adopted < min(end, len(s.snap.Pods)); adopted++ {
			pod := s.snap.Pods[adopted]
			e := s.newEntry(s.factory.Adopt(pod))
			e.recordedNode, e.fromTable = pod.Spec.NodeName, s.snap.TablePods.Has(pod.UID)
			s.pods = append(s.pods, e)
		}
	}
	for _, w := range manifests {
		if w.Kind == policy.KindDaemonSet {
			s.daemonSets = append(s.daemonSets, w)
			continue
		}
		adoptUpTo(w.PodsBefore)
		revision := s.factory.Revision(w, 0)
		for i := range int(w.Replicas) {
			s.pods = append(s.pods, s.newReplica(revision, int(w.FirstOrdinal)+i))
		}
	}
	adoptUpTo(len(s.snap.Pods))
	return nil
}

var errTooManyPods = fmt.Errorf("the input would have more than the limit of %d pods", limits.Pods)

// checkSize counts before anything is made, so that a refusal is quick and takes no memory.
func (s *scenario) checkSize(manifests []*snapshot.Workload) error {
	total := len(s.snap.Pods)
	for _, w := range manifests {
		pods := int(w.Replicas)
		if w.Kind == policy.KindDaemonSet {
			pods = len(s.factory.Revision(w, 0).DaemonNodes(s.snap.Nodes))
			s.daemonPods += pods
		}
		if total += pods; total > limits.Pods {
			return fmt.Errorf("%s %s/%s: with its %d pods, %w", w.Kind, w.Namespace, w.Name, pods, errTooManyPods)
		}
	}
	return nil
}

func (s *scenario) newEntry(pod *corev1.Pod) *entry {
	e := &entry{written: pod, workload: policy.WorkloadOf(pod)}
	role, err := s.policies.RoleFor(pod.Namespace, pod.Labels, e.workload)
	e.role, e.lacksNamedRole = role, err != nil
	return e
}

func (s *scenario) newReplica(revision *workload.Revision, ordinal int) *entry {
	e := s.newEntry(revision.Pod(ordinal))
	if e.workload.Kind != policy.KindStatefulSet || len(s.factory.ClaimsOf(e.written)) == 0 {
		e.twins = revision
	}
	return e
}

// roleOfTemplate returns the role that a workload's pods will have, or nil.
func (s *scenario) roleOfTemplate(w *snapshot.Workload) *policy.Role {
	// The error is that of a role label that names nothing, which the pods report themselves.
	role, _ := s.policies.RoleOfTemplate(w.Kind, &w.ObjectMeta, &w.Template.ObjectMeta)
	return role
}

// covers reports whether the pod is one that role-scheduler would place.
func (s *scenario) covers(e *entry) bool {
	return s.opts.All || len(s.snap.Policies) == 0 || e.role != nil || e.lacksNamedRole ||
		e.written.Spec.SchedulerName == v1alpha1.SchedulerName
}

// movable reports whether the pod could come back on another node.
func (e *entry) movable() bool {
	pinnedByTemplate := e.recordedNode == "" && e.written.Spec.NodeName != ""
	if e.workload.NodeBound() || e.written.DeletionTimestamp != nil || pinnedByTemplate {
		return false
	}
	// An unknown controller may well tie its pods to their nodes.
	return e.role != nil || e.lacksNamedRole || e.workload.BuiltIn()
}

func (s *scenario) input() Input {
	return Input{
		Nodes: len(s.snap.Nodes), Pods: len(s.pods) + s.daemonPods, Skipped: s.snap.Skipped, SkippedFiles: s.snap.SkippedFiles,
		Warnings: append(append([]string{}, s.snap.Warnings...), s.notes.Lines()...),
	}
}
