package sim

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/cluster/workload"
	"github.com/role-scheduler/role-scheduler/internal/input/limits"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
)

// Pod is a pod in a Cluster. Only the Cluster changes it.
type Pod struct {
	// Object has a nodeName while the pod is bound. It is replaced, never edited.
	Object *corev1.Pod
	// Reason says why the pod is not bound.
	Reason   string
	Workload *Workload
	// Identity is the workload as a policy sees it, with the pod's revision.
	Identity policy.Workload
	// Role is nil for a pod that has none.
	Role *policy.Role
	// LacksNamedRole is set where the pod's label names a role that does not exist.
	LacksNamedRole bool
	// FromInput is set for a pod that the input holds, as against one made from a template.
	FromInput bool
	// RecordedNode is the node that the input has the pod on.
	RecordedNode string
	// FromTable is set where a kubectl table is all that we know of the pod.
	FromTable bool
	// Preemptable is set where removing other pods might make room for it.
	Preemptable bool
	Deleted     bool

	// position orders pods by their creation.
	position int
	// twins is shared by pods that the scheduler cannot tell apart, and is otherwise nil.
	twins *workload.Revision
}

// Current implements workload.Replica.
func (p *Pod) Current() *corev1.Pod { return p.Object }

func (p *Pod) String() string { return p.Object.Namespace + "/" + p.Object.Name }

// Node is empty for a pod that is not bound.
func (p *Pod) Node() string { return p.Object.Spec.NodeName }

// Terminating reports whether the pod is on its way out.
func (p *Pod) Terminating() bool { return p.Object.DeletionTimestamp != nil }

// Queued reports whether the pod waits for a scheduler.
func (p *Pod) Queued() bool {
	return p.Node() == "" && !p.Deleted && !p.Terminating() && len(p.Object.Spec.SchedulingGates) == 0 && !p.pinned()
}

// pinned reports whether the pod's template names its node, so that no scheduler sees it.
func (p *Pod) pinned() bool {
	return !p.FromInput && p.Workload.Source != nil && p.Workload.Source.Template.Spec.NodeName != ""
}

// Movable reports whether the pod could come back on another node.
func (p *Pod) Movable() bool {
	if p.Identity.NodeBound() || p.Terminating() || p.pinned() {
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
	p.Identity = policy.WorkloadOf(object)
	p.Workload = c.workloadOf(cluster.WorkloadID{Namespace: object.Namespace, Kind: p.Identity.Kind, Name: p.Identity.Name})
	role, err := c.Policies.RoleFor(object.Namespace, object.Labels, p.Identity)
	p.Role, p.LacksNamedRole, p.position = role, err != nil, len(c.pods)

	if p.Identity.Kind == policy.KindDaemonSet && !p.FromInput {
		// A node's DaemonSet pods are there before others arrive. Their template is rendered already.
		p.position -= limits.Pods
	} else if c.config.Render {
		object = policy.RenderPod(object, role, true)
	}
	p.Object, p.Deleted = object, true
	set(c, &c.pods, append(c.pods, p))
	set(c, &p.Workload.pods, append(p.Workload.pods, p))

	created := *p
	created.Deleted = false
	if p.Node() == "" {
		created.Reason = recordedReason(object)
	} else if c.Node(p.Node()) == nil {
		created.Object, created.Reason = engine.Unbound(object), fmt.Sprintf("the pod names node %s, which is not in the input", p.Node())
	}
	return errors.Join(engine.Store(c.engine, c.Factory.ClaimsOf(object)...), c.update(p, created))
}

func (c *Cluster) createReplica(p *Pod, revision *workload.Revision, ordinal int) error {
	object := revision.Pod(ordinal)
	if policy.WorkloadOf(object).Kind != policy.KindStatefulSet || len(c.Factory.ClaimsOf(object)) == 0 {
		p.twins = revision
	}
	return c.create(p, object)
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
	return err
}

func (c *Cluster) assign(p *Pod, state Pod) {
	c.onNode[p.Node()].Delete(p)
	*p = state
	if p.Deleted {
		return
	}
	if c.onNode[p.Node()] == nil {
		c.onNode[p.Node()] = sets.New[*Pod]()
	}
	c.onNode[p.Node()].Insert(p)
}
