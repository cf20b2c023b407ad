package main

import (
	"fmt"
	"math/rand/v2"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/cluster/workload"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

const (
	roleKey = "role"
	image   = "registry.example/app:1"
)

func seeded(seed int) *rand.Rand {
	return rand.New(rand.NewPCG(uint64(seed), 0)) //nolint:gosec // Benchmarks need repeatable numbers.
}

func resources(milliCPU int) corev1.ResourceList {
	return corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewMilliQuantity(int64(milliCPU), resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(int64(milliCPU)*4<<20, resource.BinarySI),
	}
}

func newNode(i, zone, milliCPU int) *corev1.Node {
	name := fmt.Sprintf("node-%05d", i)
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
		corev1.LabelHostname: name, corev1.LabelTopologyZone: fmt.Sprint("zone-", zone),
	}}}
	node.Status.Allocatable = resources(milliCPU)
	node.Status.Allocatable[corev1.ResourcePods] = resource.MustParse("110")
	return node
}

func newWorkload(kind, namespace, name string, replicas, milliCPU int) *cluster.Manifest {
	w := &cluster.Manifest{
		TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: kind}, ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Replicas: int32(replicas),
	}
	w.Template.Labels = map[string]string{"app": namespace, "component": name}
	w.Template.Spec.Containers = []corev1.Container{{Name: "main", Image: image, Resources: corev1.ResourceRequirements{Requests: resources(milliCPU)}}}
	return w
}

func ownPods(w *cluster.Manifest) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: w.Template.Labels}
}

// filler is a bare pod that takes up room on a node.
func filler(node *corev1.Node, milliCPU int) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "load", Name: node.Name, UID: types.UID(node.Name)},
		Spec: corev1.PodSpec{NodeName: node.Name, Containers: []corev1.Container{
			{Name: "main", Image: "load:1", Resources: corev1.ResourceRequirements{Requests: resources(milliCPU)}},
		}},
	}
}

// poolRole gives the pods labelled for it a pool of tainted nodes.
func poolRole(name string, nodes []*corev1.Node) v1alpha1.Role {
	for _, node := range nodes {
		node.Labels[roleKey] = name
		node.Spec.Taints = []corev1.Taint{{Key: roleKey, Value: name, Effect: corev1.TaintEffectNoSchedule}}
	}
	selector := metav1.LabelSelector{MatchLabels: map[string]string{roleKey: name}}
	return v1alpha1.Role{
		Name: name, PodSelector: &selector, NodeSelectors: []metav1.LabelSelector{selector},
		Tolerations: []corev1.Toleration{{Key: roleKey, Value: name, Effect: corev1.TaintEffectNoSchedule}},
	}
}

func policyOf(roles ...v1alpha1.Role) []*v1alpha1.RolePolicy {
	return []*v1alpha1.RolePolicy{{
		ObjectMeta: metav1.ObjectMeta{Name: "bench"}, Spec: v1alpha1.RolePolicySpec{Namespaces: []string{"*"}, Roles: roles},
	}}
}

// randomCluster has 3 to 8 nodes of unequal size and load, and one Deployment of 2 to 16 replicas.
// In every other cluster some nodes have the image. With room, each node can hold its share and one
// replica more, and half can hold no more than that; in a tight one, a node may hold no replica at all.
func randomCluster(room bool) func(seed int) *cluster.Snapshot {
	const replicaCPU = 250
	return func(seed int) *cluster.Snapshot {
		r := seeded(seed)
		nodes := 3 + r.IntN(6)
		replicas := 2 + r.IntN(2*nodes-1)
		share := (replicas + nodes - 1) / nodes
		snap := &cluster.Snapshot{Workloads: []*cluster.Manifest{newWorkload(policy.KindDeployment, "app", "web", replicas, replicaCPU)}}
		for i := range nodes {
			size := 2000 << r.IntN(5)
			free := r.IntN(2*share+2) * replicaCPU
			if room {
				least := (share + 1) * replicaCPU
				free = least + r.IntN(2)*r.IntN(size-least)
			}
			node := newNode(i, r.IntN(3), size)
			if seed%2 == 1 && r.IntN(2) == 0 {
				node.Status.Images = []corev1.ContainerImage{{Names: []string{image}, SizeBytes: 800 << 20}}
			}
			snap.Nodes, snap.Pods = append(snap.Nodes, node), append(snap.Pods, filler(node, size-free))
		}
		return snap
	}
}

// openStack has 20 services of 3 replicas on a tainted pool of unequal nodes.
func openStack(nodes int) func(seed int) *cluster.Snapshot {
	return func(seed int) *cluster.Snapshot {
		r, snap := seeded(seed), &cluster.Snapshot{}
		for i := range nodes {
			snap.Nodes = append(snap.Nodes, newNode(i, i%3, 16000<<r.IntN(3)))
		}
		snap.Policies = policyOf(poolRole("control", snap.Nodes))
		for i := range 20 {
			kind := policy.KindDeployment
			if i%5 == 0 {
				kind = policy.KindStatefulSet
			}
			w := newWorkload(kind, "openstack", fmt.Sprint("service", i), 3, 100+100*r.IntN(7))
			w.Template.Labels[roleKey] = "control"
			snap.Workloads = append(snap.Workloads, w)
		}
		return snap
	}
}

// multiplied has copies of an installation, each in a namespace of its own, and a copy of the
// nodes for every two.
func multiplied(one *cluster.Snapshot, installations int) *cluster.Snapshot {
	snap := &cluster.Snapshot{Policies: policyOf(one.Policies[0].Spec.Roles...)}
	for i := range installations {
		for _, w := range one.Workloads {
			installed := *w
			installed.Namespace = fmt.Sprint(w.Namespace, "-", i)
			snap.Workloads = append(snap.Workloads, &installed)
		}
	}
	for i := range installations / 2 {
		for _, original := range one.Nodes {
			node := original.DeepCopy()
			node.Name = fmt.Sprint(node.Name, "-", i)
			node.Labels[corev1.LabelHostname] = node.Name
			snap.Nodes = append(snap.Nodes, node)
		}
	}
	return snap
}

const (
	fleetRoles    = 5
	fleetReplicas = 10
)

// fleet has five tainted pools, and Deployments of 10 replicas in 50 namespaces. Half of the
// Deployments have preferred anti-affinity, and half of those a soft spread constraint too.
// Pods of the same mix are placed.
func fleet(nodes, pods, placed int) func(seed int) *cluster.Snapshot {
	return func(seed int) *cluster.Snapshot {
		r, snap := seeded(seed), &cluster.Snapshot{}
		pools := make([][]*corev1.Node, fleetRoles)
		for i := range nodes {
			snap.Nodes = append(snap.Nodes, newNode(i, i%3, 16000<<r.IntN(3)))
			pools[i%fleetRoles] = append(pools[i%fleetRoles], snap.Nodes[i])
		}
		var roles []v1alpha1.Role
		for i, pool := range pools {
			roles = append(roles, poolRole(fmt.Sprint("pool", i), pool))
		}
		snap.Policies = policyOf(roles...)
		policies := policy.NewSet(snap.Policies...)
		for i := range (pods + placed) / fleetReplicas {
			w := newWorkload(policy.KindDeployment, fmt.Sprint("team", r.IntN(50)), fmt.Sprint("service", i), fleetReplicas, 50+50*r.IntN(4))
			w.Template.Labels[roleKey] = roles[i%fleetRoles].Name
			if i%2 == 0 {
				addAntiAffinity(&w.Template.Spec, ownPods(w))
			}
			if i%4 == 0 {
				addSoftSpread(&w.Template.Spec, ownPods(w))
			}
			if i < pods/fleetReplicas {
				w.Template = policy.Render(w.Template, roleOf(policies, w), true)
				scatter(snap, w, pools[i%fleetRoles], r)
			} else {
				snap.Workloads = append(snap.Workloads, w)
			}
		}
		return snap
	}
}

// batch has no policy and no terms, and places Jobs, which nothing spreads: the stock
// scheduler's best case.
func batch(nodes, pods, placed int) func(seed int) *cluster.Snapshot {
	return func(seed int) *cluster.Snapshot {
		r, snap := seeded(seed), &cluster.Snapshot{}
		for i := range nodes {
			snap.Nodes = append(snap.Nodes, newNode(i, i%3, 16000<<r.IntN(3)))
		}
		for i := range (pods + placed) / fleetReplicas {
			w := newWorkload(policy.KindJob, "batch", fmt.Sprint("job", i), fleetReplicas, 100+100*r.IntN(5))
			if i < pods/fleetReplicas {
				scatter(snap, w, snap.Nodes, r)
			} else {
				snap.Workloads = append(snap.Workloads, w)
			}
		}
		return snap
	}
}

// scatter adds a workload's pods as load. Each has its own memory, as a pod from an informer has.
func scatter(snap *cluster.Snapshot, w *cluster.Manifest, nodes []*corev1.Node, r *rand.Rand) {
	revision := workload.NewFactory(&cluster.Snapshot{}, &message.Warnings{}).Revision(w, 0)
	for range w.Replicas {
		pod := revision.Pod(0).DeepCopy()
		pod.Spec.NodeName, pod.CreationTimestamp = nodes[r.IntN(len(nodes))].Name, metav1.Unix(1, 0)
		snap.Pods = append(snap.Pods, pod)
	}
}
