// Package random draws nodes, pods and policies for property tests. They share a few
// keys and values, so that selectors, taints and terms often match.
package random

import (
	"fmt"
	"math/rand/v2"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

var (
	nodeKeys     = []string{"pool", "example.com/disk"}
	values       = []string{"a", "b", "c"}
	taintKeys    = []string{"app", "size"}
	effects      = []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute, corev1.TaintEffectPreferNoSchedule}
	topologyKeys = []string{corev1.LabelHostname, corev1.LabelTopologyZone, "pool"}
	apps         = []string{"web", "db", "cache"}
	namespaces   = []string{"default", "team"}
)

// Source is a seeded source of objects.
type Source struct {
	*rand.Rand
	pods int
}

// New returns the source for a seed.
func New(seed int) *Source {
	return &Source{Rand: rand.New(rand.NewPCG(uint64(seed), 0))}
}

// Pick returns one of the items.
func Pick[T any](s *Source, items []T) T { return items[s.IntN(len(items))] }

// OneIn is true once in n draws.
func (s *Source) OneIn(n int) bool { return s.IntN(n) == 0 }

func upTo[T any](s *Source, most int, draw func() T) []T {
	var items []T
	for range s.IntN(most + 1) {
		items = append(items, draw())
	}
	return items
}

// Namespaces returns the namespaces that pods are drawn in, each labelled with its name.
func Namespaces() []*corev1.Namespace {
	var objects []*corev1.Namespace
	for _, name := range namespaces {
		objects = append(objects, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelMetadataName: name}}})
	}
	return objects
}

// Node draws a node.
func (s *Source) Node(name string) *corev1.Node {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name}}}
	for _, key := range append([]string{corev1.LabelTopologyZone}, nodeKeys...) {
		if !s.OneIn(5) {
			node.Labels[key] = Pick(s, values)
		}
	}
	for _, key := range taintKeys {
		if s.OneIn(4) {
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Value: Pick(s, values[:2]), Effect: Pick(s, effects)})
		}
	}
	node.Status.Allocatable = corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewQuantity(1<<s.IntN(4), resource.DecimalSI),
		corev1.ResourceMemory: resource.MustParse("16Gi"), corev1.ResourcePods: resource.MustParse("110"),
	}
	return node
}

// Nodes draws nodes named n0, n1 and so on.
func (s *Source) Nodes(count int) []*corev1.Node {
	nodes := make([]*corev1.Node, count)
	for i := range nodes {
		nodes[i] = s.Node(fmt.Sprintf("n%d", i))
	}
	return nodes
}

// Pod draws an unbound pod with a name of its own.
func (s *Source) Pod() *corev1.Pod {
	s.pods++
	app := Pick(s, apps)
	name := fmt.Sprintf("%s-%d", app, s.pods)
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
		Namespace: Pick(s, namespaces), Name: name, UID: types.UID(name), Labels: map[string]string{"app": app, "tier": Pick(s, values[:2])},
	}}
	s.giveOwner(pod, app)
	pod.Spec = corev1.PodSpec{
		Containers: []corev1.Container{{Name: "main", Image: "app:1", Resources: corev1.ResourceRequirements{
			Requests: corev1.ResourceList{corev1.ResourceCPU: *resource.NewMilliQuantity(int64(100+s.IntN(400)), resource.DecimalSI)},
		}}},
		Tolerations:               upTo(s, 2, s.toleration),
		Affinity:                  s.affinity(),
		TopologySpreadConstraints: s.spreadConstraints(),
	}
	if s.OneIn(6) {
		pod.Spec.NodeSelector = map[string]string{Pick(s, nodeKeys): Pick(s, values)}
	}
	return pod
}

func (s *Source) giveOwner(pod *corev1.Pod, app string) {
	owner := metav1.OwnerReference{
		APIVersion: "apps/v1", Name: app, UID: types.UID(app), Controller: new(true),
		Kind: Pick(s, []string{"", "ReplicaSet", "ReplicaSet", "ReplicaSet", "StatefulSet", "Job"}),
	}
	switch owner.Kind {
	case "":
		return
	case "ReplicaSet":
		hash := Pick(s, []string{"5d4f", "7b9c"})
		owner.Name, pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = app+"-"+hash, hash
	}
	pod.OwnerReferences = []metav1.OwnerReference{owner}
}

func (s *Source) toleration() corev1.Toleration {
	toleration := corev1.Toleration{Key: Pick(s, taintKeys), Effect: Pick(s, append([]corev1.TaintEffect{""}, effects...))}
	toleration.Operator = Pick(s, []corev1.TolerationOperator{"", corev1.TolerationOpEqual, corev1.TolerationOpExists})
	if toleration.Operator != corev1.TolerationOpExists {
		toleration.Value = Pick(s, values[:2])
	}
	if toleration.Effect == corev1.TaintEffectNoExecute && s.OneIn(2) {
		toleration.TolerationSeconds = new(int64(60))
	}
	return toleration
}

// Policy draws a valid policy.
func (s *Source) Policy(name string) *v1alpha1.RolePolicy {
	p := &v1alpha1.RolePolicy{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.SchemeGroupVersion.String(), Kind: "RolePolicy"},
		ObjectMeta: metav1.ObjectMeta{Name: name},
	}
	p.Spec.Namespaces = Pick(s, [][]string{{"*"}, {"default", "te*"}, {"default"}})
	for i := range 1 + s.IntN(3) {
		role := v1alpha1.Role{
			Name: fmt.Sprintf("role%d", i), Tolerations: upTo(s, 3, s.toleration), PreferFirst: s.OneIn(3),
			NodeSelectors: upTo(s, 2, s.nodeSelector),
			SpreadOver:    Pick(s, [][]string{nil, nil, {}, {corev1.LabelTopologyZone, corev1.LabelHostname}}),
		}
		if s.OneIn(3) {
			role.Prefer = upTo(s, 2, s.nodeSelector)
		}
		if !s.OneIn(4) {
			role.Workloads = []string{Pick(s, apps), Pick(s, []string{"w*", "*b*", "cache*"})}
		}
		if role.Workloads == nil || s.OneIn(5) {
			role.PodSelector = s.podSelector()
		}
		role.Dedicated = len(role.NodeSelectors) > 0 && s.OneIn(5)
		p.Spec.Roles = append(p.Spec.Roles, role)
	}
	return p
}
