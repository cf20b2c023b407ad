package sim

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/cluster/workload"
	"github.com/role-scheduler/role-scheduler/internal/input/limits"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// Pod is a pod in a Cluster. Only the Cluster changes it.
type Pod struct {
	// Object has a nodeName while the pod is bound. It is replaced, never edited.
	Object *corev1.Pod
	// Reason says why the pod is not bound.
	Reason   string
	Workload *Workload
	// Identity is the workload as a policy sees it, with the pod's revision.
	Identity policy.Identity
	// Role is nil for a pod that has none.
	Role *policy.Role
	// LacksNamedRole is set where the pod's label names a role that does not exist.
	LacksNamedRole bool
	// RecordedNode is the node that the input has the pod on.
	RecordedNode string
	// FromTable is set where a kubectl table is all that we know of the pod.
	FromTable bool
	// Blocked says why a pod stays on a node that is drained or lost.
	Blocked string
	// NotCreated is set where a quota has Refused the pod, or an ordered StatefulSet waits for an earlier one.
	NotCreated, Refused bool
	// WaitsForDisk says which volume keeps a bound pod from starting.
	WaitsForDisk string
	Deleted      bool

	// given is the pod as the input has it, and recorded is that pod as admitted. Both are nil for one made from a template.
	given, recorded *corev1.Pod
	// replaced is set once the pod has become its successor.
	replaced bool
	// unborn is set for a new pod until a scheduler has seen it.
	unborn bool
	// position orders pods by their creation.
	position int
	// started orders pods that started at the same time, or at no known time.
	started int
}

// Current implements workload.Replica.
func (p *Pod) Current() *corev1.Pod { return p.Object }

func (p *Pod) String() string { return p.Object.Namespace + "/" + p.Object.Name }

// Node is empty for a pod that is not bound.
func (p *Pod) Node() string { return p.Object.Spec.NodeName }

// Terminating reports whether the pod is on its way out.
func (p *Pod) Terminating() bool { return p.Object.DeletionTimestamp != nil }

// Leaving reports whether the pod is no replica any more: it terminates, or a move has released it.
func (p *Pod) Leaving() bool { return p.Terminating() || cluster.IsReleased(p.Object) }

// InMidMove reports whether the pod is released, and its move has not ended.
func (p *Pod) InMidMove() bool { return cluster.IsReleased(p.Object) && !p.Terminating() }

// FromInput reports whether the pod is still the one that the input holds.
func (p *Pod) FromInput() bool { return p.recorded != nil && !p.replaced }

// Ready reports whether the pod serves. A new pod does as soon as it is bound.
func (p *Pod) Ready() bool { return !p.Deleted && workload.IsReady(p.Object) }

// orphaned reports whether the pod is the successor of a bare one. A cluster would not have it.
func (p *Pod) orphaned() bool { return p.replaced && p.Identity.Kind == policy.KindPod }

// Queued reports whether the pod waits for a scheduler.
func (p *Pod) Queued() bool {
	return p.Node() == "" && !p.Deleted && !p.Terminating() && len(p.Object.Spec.SchedulingGates) == 0 && !p.pinned()
}

// pinned reports whether the pod's template names its node, so that no scheduler sees it.
func (p *Pod) pinned() bool {
	return !p.FromInput() && p.Workload.Source != nil && p.Workload.Source.Template.Spec.NodeName != ""
}

// Movable reports whether the pod could come back on another node.
func (p *Pod) Movable() bool {
	if p.Identity.NodeBound() || p.Leaving() || p.pinned() {
		return false
	}
	// An unknown controller may well tie its pods to their nodes.
	return p.Role != nil || p.LacksNamedRole || p.Identity.BuiltIn()
}

// Pods returns the live pods: the DaemonSets' new ones, and then the others in input order.
func (c *Cluster) Pods() []*Pod { return inOrder(live(c.pods)) }

// PodsOn returns the live pods of some nodes, or the unbound ones for "", in the order of Pods.
func (c *Cluster) PodsOn(nodes ...string) []*Pod {
	var pods []*Pod
	for _, node := range nodes {
		pods = slices.AppendSeq(pods, maps.Keys(c.onNode[node]))
	}
	return inOrder(pods)
}

func live(pods []*Pod) []*Pod {
	return slices.DeleteFunc(slices.Clone(pods), func(p *Pod) bool { return p.Deleted })
}

func inOrder(pods []*Pod) []*Pod {
	slices.SortFunc(pods, func(a, b *Pod) int { return cmp.Compare(a.position, b.position) })
	return pods
}

// create adds a pod to the cluster, on its node if it names one.
func (c *Cluster) create(p *Pod, object *corev1.Pod) error {
	identity := policy.IdentityOf(object)
	p.Workload = c.workloadOf(cluster.WorkloadID{Namespace: object.Namespace, Kind: identity.Kind, Name: identity.Name})
	p.position, p.Deleted = len(c.pods), true
	if identity.Kind == policy.KindDaemonSet && p.recorded == nil {
		// A node's DaemonSet pods are there before others arrive.
		p.position -= limits.Pods
	}
	c.admit(p, object)
	set(c, &c.pods, append(c.pods, p))
	set(c, &p.Workload.pods, append(p.Workload.pods, p))
	neighbours := c.inNamespace[object.Namespace]
	c.inNamespace[object.Namespace] = append(neighbours, p)
	c.engine.OnUndo(func() error {
		c.inNamespace[object.Namespace] = neighbours
		return nil
	})

	created := *p
	created.Deleted = false
	if p.Node() == "" {
		created.Reason = recordedReason(p.Object)
	} else if c.Node(p.Node()) == nil {
		created.Object, created.Reason = engine.Unbound(p.Object), fmt.Sprintf("the pod names node %s, which is not in the input", p.Node())
	}
	return errors.Join(engine.Store(c.engine, c.Factory.ClaimsOf(object)...), c.update(p, created))
}

// admit gives a pod its object and role, and the role's rules if admission or Config.Render would.
func (c *Cluster) admit(p *Pod, object *corev1.Pod) {
	p.Identity = policy.IdentityOf(object)
	role, err := c.Policies.RoleFor(object.Namespace, object.Labels, p.Identity)
	object = c.asSchedulerTakes(object, role)
	p.Object, p.Role, p.LacksNamedRole = object, role, err != nil
	c.lowestPriority = min(c.lowestPriority, corev1helpers.PodPriority(object))
	if p.Identity.Kind == policy.KindDaemonSet && !p.FromInput() {
		// It is the template that gets the rules.
		return
	}
	if !p.FromInput() && object.Spec.NodeName == "" {
		if admitted := c.Controllers.lineageOf(p.Workload).admitted; admitted != nil {
			p.Object = policy.RenderPod(object, role, admitted.Spec.SchedulerName != v1alpha1.SchedulerName || c.Snapshot.AdmissionKeepsScheduler)
		} else if c.Snapshot.Admission && role != nil {
			p.Object = policy.RenderPod(object, role, !c.Snapshot.AdmissionSetsScheduler)
		}
	}
	if c.config.Render {
		p.Object = policy.RenderPod(p.Object, role, true)
	}
}

// asSchedulerTakes returns an unbound pod as role-scheduler will try to place it, past our gate.
func (c *Cluster) asSchedulerTakes(pod *corev1.Pod, role *policy.Role) *corev1.Pod {
	pod = c.Policies.AsPlaced(pod, role)
	if !policy.HasGate(&pod.Spec) || pod.Spec.SchedulerName != v1alpha1.SchedulerName {
		return pod
	}
	ungated := *pod
	ungated.Spec.SchedulingGates = policy.OtherGates(&pod.Spec)
	return &ungated
}

func (cs Controllers) createReplica(p *Pod, revision *workload.Revision, ordinal int) error {
	object := cs.newObject(revision, ordinal)
	p.unborn = true
	return cs.cluster.create(p, object)
}

// newObject makes a pod whose name Try gives back, so that a change gives the same pods each time.
func (cs Controllers) newObject(revision *workload.Revision, ordinal int) *corev1.Pod {
	before := *revision
	object := revision.Pod(ordinal)
	name := object.Name
	cs.cluster.engine.OnUndo(func() error {
		*revision = before
		cs.cluster.Factory.ReleaseName(object.Namespace, name)
		return nil
	})
	return object
}

func recordedReason(pod *corev1.Pod) string {
	switch {
	case pod.DeletionTimestamp != nil:
		return "the pod is being deleted"
	case len(pod.Spec.SchedulingGates) > 0:
		return "the pod waits for its scheduling gate " + pod.Spec.SchedulingGates[0].Name
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Message != "" {
			return condition.Message
		}
	}
	return "the pod is not bound in the input"
}

// Delete takes a pod out of the cluster.
func (c *Cluster) Delete(p *Pod) error {
	deleted := *p
	deleted.Deleted = true
	return c.update(p, deleted)
}

// update gives a pod its next state, and tells the schedulers. All changes to pods go through it.
func (c *Cluster) update(p *Pod, next Pod) error {
	earlier := *p
	if p.Workload.spreadIn != 0 {
		set(c, &p.Workload.spreadIn, 0)
	}
	var err error
	if !earlier.Deleted && earlier.Node() != "" {
		err = c.engine.RemovePod(earlier.Object)
	}
	if !next.Deleted && next.Node() != "" {
		err = errors.Join(err, c.engine.AddPod(next.Object))
	}
	c.engine.OnUndo(func() error {
		c.assign(p, earlier)
		return nil
	})
	c.assign(p, next)
	if w := p.Workload; w.ready < w.fewestReady {
		set(c, &w.fewestReady, w.ready)
	}
	return err
}

func (c *Cluster) assign(p *Pod, state Pod) {
	c.onNode[p.Node()].Delete(p)
	if p.Ready() {
		p.Workload.ready--
	}
	*p = state
	if p.Ready() {
		p.Workload.ready++
	}
	for _, account := range c.accounts[p.Object.Namespace] {
		account.settle(p)
	}
	if p.Deleted {
		return
	}
	if c.onNode[p.Node()] == nil {
		c.onNode[p.Node()] = sets.New[*Pod]()
	}
	c.onNode[p.Node()].Insert(p)
}
