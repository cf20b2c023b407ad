package replay

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/cluster/workload"
	"github.com/role-scheduler/role-scheduler/internal/input/limits"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// scenario is what the runs start from.
type scenario struct {
	// snap is original with the what-ifs for nodes applied.
	original, snap *cluster.Snapshot
	opts           Options
	changes        nodeChanges
	policies       *policy.Set
	factory        *workload.Factory
	notes          *message.Warnings

	nodeByName map[string]*corev1.Node
	// pods holds the input's pods and those of its manifests, in input order.
	pods         []*entry
	hasBoundPods bool
	// daemonSets are expanded by each run, since rendering changes which nodes they run on.
	daemonSets []daemonSet
	daemonPods int
	sources    map[workloadID]*cluster.Workload
	revisions  map[workloadID]*workload.Revision

	// onPlaced, if set, is called after each cycle that binds a pod.
	onPlaced func(*run, *placement) error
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
	// adopted is set for a pod of the input, as against one made from a template.
	adopted bool
	// scaledUp is set for a pod that --scale added.
	scaledUp bool
	// twins is shared by pods that the scheduler cannot tell apart, and is otherwise nil.
	twins *workload.Revision
}

func newScenario(original *cluster.Snapshot, opts Options) (*scenario, error) {
	snap, changes, err := changeNodes(original, &opts)
	if err != nil {
		return nil, err
	}
	s := &scenario{
		original: original, snap: snap, opts: opts, changes: changes, policies: policy.NewSet(snap.Policies...),
		notes: &message.Warnings{}, nodeByName: byName(snap.Nodes),
		sources: map[workloadID]*cluster.Workload{}, revisions: map[workloadID]*workload.Revision{},
	}
	s.factory = workload.NewFactory(snap, s.notes)
	for _, p := range s.policies.Policies() {
		if p.Err != nil {
			return nil, &policy.InvalidPolicyError{Policy: p}
		}
	}
	if err := s.expand(); err != nil {
		return nil, err
	}
	if err := s.copyDaemonPods(); err != nil {
		return nil, fmt.Errorf("--add-nodes: %w", err)
	}
	for _, change := range opts.Scales {
		if err := s.scale(change); err != nil {
			return nil, fmt.Errorf("--scale: %w", err)
		}
	}
	if err := s.checkRollouts(); err != nil {
		return nil, fmt.Errorf("--rollout: %w", err)
	}
	s.noteInput()
	return s, nil
}

// asRecorded returns the scenario without its what-ifs.
func (s *scenario) asRecorded() (*scenario, error) {
	if !s.opts.changesNodes() && len(s.opts.Scales) == 0 {
		return s, nil
	}
	opts := s.opts
	opts.AddNodes, opts.Labels, opts.Taints, opts.Drains, opts.Scales, opts.Rollouts = nil, nil, nil, nil, nil, nil
	return newScenario(s.original, opts)
}

// expand lists the input's pods, with those of each manifest at the manifest's place among them.
func (s *scenario) expand() error {
	s.findDaemonSets()
	replicas := 0
	for _, w := range s.snap.Workloads {
		// A Deployment's ReplicaSets and a CronJob's Jobs are no workloads of their own.
		if id := idOf(w); id.kind == w.Kind || w.Expands() {
			s.sources[id] = w
		}
		replicas += int(w.Replicas) * oneIf(w.Expands())
	}
	if err := s.checkRoom(len(s.snap.Pods) + replicas); err != nil {
		return err
	}
	adopted := 0
	adoptUpTo := func(end int) {
		for ; adopted < min(end, len(s.snap.Pods)); adopted++ {
			pod := s.snap.Pods[adopted]
			e := s.newEntry(s.factory.Adopt(pod))
			e.recordedNode, e.fromTable, e.adopted = pod.Spec.NodeName, s.snap.TablePods.Has(pod.UID), true
			s.pods, s.hasBoundPods = append(s.pods, e), s.hasBoundPods || e.recordedNode != ""
		}
	}
	for _, w := range s.snap.Workloads {
		if !w.Expands() || w.Kind == policy.KindDaemonSet {
			continue
		}
		adoptUpTo(w.PodsBefore)
		revision := s.factory.Revision(w, 0)
		s.revisions[idOf(w)] = revision
		for i := range int(w.Replicas) {
			s.pods = append(s.pods, s.newReplica(revision, int(w.FirstOrdinal)+i))
		}
	}
	adoptUpTo(len(s.snap.Pods))
	return nil
}

// checkRoom is called before pods are made, so that a refusal is quick and takes no memory.
func (s *scenario) checkRoom(more int) error {
	if present := len(s.pods) + s.daemonPods; more > limits.Pods-present {
		return fmt.Errorf("%d pods, DaemonSets' among them, and %d more are over the limit of %d pods", present, more, limits.Pods)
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
func (s *scenario) roleOfTemplate(w *cluster.Workload) *policy.Role {
	// The error is that of a role label that names nothing, which the pods report themselves.
	role, _ := s.policies.RoleOfTemplate(w.Kind, &w.ObjectMeta, &w.Template.ObjectMeta)
	return role
}

// covers reports whether the pod is one that role-scheduler would place.
func (s *scenario) covers(e *entry) bool {
	return s.opts.All || len(s.snap.Policies) == 0 || e.role != nil || e.lacksNamedRole ||
		e.written.Spec.SchedulerName == v1alpha1.SchedulerName
}

// lifts reports whether a run takes a bound pod off its node.
func (s *scenario) lifts(e *entry) bool {
	keepBound := s.opts.KeepBound || len(s.opts.Drains) > 0
	return s.changes.evicts(e) || !keepBound && s.covers(e) && e.movable()
}

// pinned reports whether the pod's template names its node, so that no scheduler sees it.
func (e *entry) pinned() bool { return !e.adopted && e.written.Spec.NodeName != "" }

// movable reports whether the pod could come back on another node.
func (e *entry) movable() bool {
	if e.workload.NodeBound() || e.written.DeletionTimestamp != nil || e.pinned() {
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
