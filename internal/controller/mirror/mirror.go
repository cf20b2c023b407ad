// Package mirror keeps a trimmed copy of a live cluster, fed by watches. The copy changes only when
// its one reader asks it to, so that a plan is made on a state that stands still.
package mirror

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/input"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	policyfile "github.com/role-scheduler/role-scheduler/internal/policy/file"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// Mirror is for one goroutine, beside those of its watches.
type Mirror struct {
	live    client.Client
	watches watches

	mu sync.Mutex
	// inbox holds what the watches have delivered since the last Advance. Nil stands for a deleted object.
	inbox map[key]metav1.Object

	objects map[schema.GroupVersionKind]map[types.NamespacedName]metav1.Object
	// parts holds each workload's controllers and pods.
	parts map[cluster.WorkloadID]sets.Set[metav1.Object]
	// released holds the pods that are in mid-move.
	released sets.Set[*corev1.Pod]
}

type key struct {
	kind schema.GroupVersionKind
	name types.NamespacedName
}

func nameOf(object metav1.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}
}

// New returns an empty mirror. live must not read from a cache.
func New(live client.Client, clock clock.PassiveClock) *Mirror {
	return &Mirror{
		live: live, watches: watches{clock: clock}, inbox: map[key]metav1.Object{}, released: sets.New[*corev1.Pod](),
		objects: map[schema.GroupVersionKind]map[types.NamespacedName]metav1.Object{}, parts: map[cluster.WorkloadID]sets.Set[metav1.Object]{},
	}
}

// Changes is what one Advance brought.
type Changes struct {
	// Workloads holds those whose pods or controllers changed.
	Workloads sets.Set[cluster.WorkloadID]
	// Hosts names the nodes of the pods that changed in a way that can bear on where other pods go.
	Hosts sets.Set[string]
	// Nodes holds each changed node as it was, and as it is.
	Nodes []*corev1.Node
	// Drivers holds the name of each CSINode that changed, and what it now is, or nil.
	Drivers map[string]*storagev1.CSINode
	// Policies is set if a policy came, went or has a new spec.
	Policies bool
	// Admission is set if our admission policy or its binding changed.
	Admission bool
	// Others is set for any other object, such as a volume or a disruption budget.
	Others bool
}

// deliver reports whether the object is the first news since the last Advance.
func (m *Mirror) deliver(k key, object metav1.Object) (first bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	first = len(m.inbox) == 0
	m.inbox[k] = object
	return first
}

// Advance takes in what the watches have delivered.
func (m *Mirror) Advance() Changes {
	m.mu.Lock()
	inbox := m.inbox
	m.inbox = map[key]metav1.Object{}
	m.mu.Unlock()

	changes := Changes{Workloads: sets.New[cluster.WorkloadID](), Hosts: sets.New[string](), Drivers: map[string]*storagev1.CSINode{}}
	arrived := sets.New[string]()
	for k, after := range inbox {
		if m.objects[k.kind] == nil {
			m.objects[k.kind] = map[types.NamespacedName]metav1.Object{}
		}
		before := m.objects[k.kind][k.name]
		if before != nil {
			m.leaveWorkload(before)
			delete(m.objects[k.kind], k.name)
		}
		if after != nil {
			m.joinWorkload(after)
			m.objects[k.kind][k.name] = after
		}
		if k.kind == nodeKind && before == nil {
			arrived.Insert(k.name.Name)
		}
		if k.kind == driversKind {
			changes.Drivers[k.name.Name], _ = after.(*storagev1.CSINode)
		} else if k.kind != policyKind || !samePolicy(before, after) {
			changes.note(k.kind, before)
			changes.note(k.kind, after)
			changes.noteHosts(before, after)
		}
	}
	if arrived.Len() > 0 {
		m.notePodsOn(arrived, &changes)
	}
	return changes
}

// notePodsOn is for pods that were seen before their node, and so were left out until now.
func (m *Mirror) notePodsOn(nodes sets.Set[string], changes *Changes) {
	for _, object := range m.objects[podKind] {
		if pod, isPod := object.(*corev1.Pod); isPod && nodes.Has(pod.Spec.NodeName) {
			changes.note(podKind, pod)
		}
	}
}

func samePolicy(before, after metav1.Object) bool {
	a, _ := before.(*unstructured.Unstructured)
	b, _ := after.(*unstructured.Unstructured)
	return a != nil && b != nil && policyfile.SameSpec(a, b) && a.GetGeneration() == b.GetGeneration()
}

func (c *Changes) note(kind schema.GroupVersionKind, object metav1.Object) {
	node, isNode := object.(*corev1.Node)
	id, isPart := workloadOf(object)
	switch {
	case object == nil:
	case isPart:
		c.Workloads.Insert(id)
	case isNode:
		c.Nodes = append(c.Nodes, node)
	case kind == policyKind:
		c.Policies = true
	case kind.Group == admissionGroup:
		c.Admission = true
	default:
		c.Others = true
	}
}

func (c *Changes) noteHosts(before, after metav1.Object) {
	was, _ := before.(*corev1.Pod)
	is, _ := after.(*corev1.Pod)
	if was != nil && is != nil && sameToOtherPods(was, is) {
		return
	}
	for _, pod := range []*corev1.Pod{was, is} {
		if pod != nil {
			c.Hosts.Insert(pod.Spec.NodeName)
		}
	}
}

// sameToOtherPods passes over what changes most often: readiness and annotations.
func sameToOtherPods(a, b *corev1.Pod) bool {
	same := equality.Semantic.DeepEqual
	return a.UID == b.UID && a.DeletionTimestamp.Equal(b.DeletionTimestamp) && maps.Equal(a.Labels, b.Labels) && same(a.Spec, b.Spec) &&
		a.Status.NominatedNodeName == b.Status.NominatedNodeName && same(a.Status.ContainerStatuses, b.Status.ContainerStatuses)
}

func workloadOf(object metav1.Object) (id cluster.WorkloadID, isPart bool) {
	switch object := object.(type) {
	case *corev1.Pod:
		identity := policy.IdentityOf(object)
		return cluster.WorkloadID{Namespace: object.Namespace, Kind: identity.Kind, Name: identity.Name}, true
	case *cluster.Manifest:
		return cluster.IDOf(object), true
	}
	return id, false
}

func (m *Mirror) joinWorkload(object metav1.Object) {
	if id, isPart := workloadOf(object); isPart {
		if m.parts[id] == nil {
			m.parts[id] = sets.New[metav1.Object]()
		}
		m.parts[id].Insert(object)
	}
	if pod, isPod := object.(*corev1.Pod); isPod && pod.DeletionTimestamp == nil && cluster.ReleaseOf(pod) != nil {
		m.released.Insert(pod)
	}
}

func (m *Mirror) leaveWorkload(object metav1.Object) {
	if id, isPart := workloadOf(object); isPart && m.parts[id].Delete(object).Len() == 0 {
		delete(m.parts, id)
	}
	if pod, isPod := object.(*corev1.Pod); isPod {
		m.released.Delete(pod)
	}
}

// Released returns the pods that are in mid-move, in no order.
func (m *Mirror) Released() []*corev1.Pod { return m.released.UnsortedList() }

// Node returns nil if there is no such node.
func (m *Mirror) Node(name string) *corev1.Node {
	node, _ := m.objects[nodeKind][types.NamespacedName{Name: name}].(*corev1.Node)
	return node
}

// NodeCreated returns zero for a node that is not there.
func (m *Mirror) NodeCreated(name string) time.Time {
	if node := m.objects[nodeKind][types.NamespacedName{Name: name}]; node != nil {
		return node.GetCreationTimestamp().Time
	}
	return time.Time{}
}

// Observed returns a workload's controllers and pods, by name. It leaves out the pods of a node that
// is gone, and a Rollout that has no template of its own.
func (m *Mirror) Observed(id cluster.WorkloadID) sim.Observed {
	observed := sim.Observed{ID: id}
	for _, part := range byName(m.parts[id].UnsortedList()) {
		switch part := part.(type) {
		case *corev1.Pod:
			if node := part.Spec.NodeName; node == "" || m.objects[nodeKind][types.NamespacedName{Name: node}] != nil {
				observed.Pods = append(observed.Pods, part)
			}
		case *cluster.Manifest:
			if part.TemplateFrom == nil {
				observed.Controllers = append(observed.Controllers, part)
			}
		}
	}
	return observed
}

// Objects returns all but the pods, their controllers and the policies.
func (m *Mirror) Objects() *cluster.Snapshot {
	snap := &cluster.Snapshot{}
	for kind, objects := range m.objects {
		if kind == podKind {
			continue
		}
		for _, object := range byName(slices.Collect(maps.Values(objects))) {
			if _, isPart := workloadOf(object); !isPart {
				input.AddWatched(snap, object)
			}
		}
	}
	return snap
}

// Workloads returns the workloads that have a pod or a controller, in order.
func (m *Mirror) Workloads() []cluster.WorkloadID {
	return slices.SortedFunc(maps.Keys(m.parts), cluster.WorkloadID.Compare)
}

// Policies returns the policies as they are stored, by name.
func (m *Mirror) Policies() []*unstructured.Unstructured {
	var policies []*unstructured.Unstructured
	for _, object := range byName(slices.Collect(maps.Values(m.objects[policyKind]))) {
		if stored, ok := object.(*unstructured.Unstructured); ok {
			policies = append(policies, stored)
		}
	}
	return policies
}

// Admission returns our mutating admission policy and its binding. Either may be nil.
func (m *Mirror) Admission() (mutating, binding *unstructured.Unstructured) {
	for kind, objects := range m.objects {
		ours, _ := objects[types.NamespacedName{Name: v1alpha1.SchedulerName}].(*unstructured.Unstructured)
		switch kind.GroupKind() {
		case mutatingKind:
			mutating = ours
		case bindingKind:
			binding = ours
		}
	}
	return mutating, binding
}

func byName(objects []metav1.Object) []metav1.Object {
	slices.SortFunc(objects, func(a, b metav1.Object) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
	return objects
}
