package main

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/cluster/workload"
	"github.com/role-scheduler/role-scheduler/internal/input"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
)

// scenario is a family of clusters. In each, the pods are load, and the workloads are placed.
type scenario struct {
	name     string
	clusters int
	cluster  func(seed int) *cluster.Snapshot
	setups   []setup
	// rollout updates every workload once all are placed.
	rollout bool
	// optimum compares placements with the best of all, which only small clusters allow.
	optimum bool
	// plan then mends what each set-up that adds no terms has left.
	plan bool
	// peakMemory runs the first two set-ups again, each in a process of its own.
	peakMemory bool
}

// setup is a scheduler, and what its user adds to each pod template.
type setup struct {
	name string
	side engine.Side
	add  func(*corev1.PodSpec, *metav1.LabelSelector)
	// cluster, if set, replaces the scenario's, and must have as many workloads.
	cluster func(seed int) *cluster.Snapshot
}

var (
	ours              = setup{name: "role-scheduler", side: engine.Ours}
	stock             = setup{name: "stock", side: engine.Stock}
	stockAntiAffinity = setup{name: "stock+anti-affinity", side: engine.Stock, add: addAntiAffinity}
	stockSpread       = setup{name: "stock+spread", side: engine.Stock, add: addSoftSpread}

	allSetups = []setup{ours, stock, stockAntiAffinity, stockSpread}
)

func addAntiAffinity(spec *corev1.PodSpec, replicas *metav1.LabelSelector) {
	if spec.Affinity == nil {
		spec.Affinity = &corev1.Affinity{}
	}
	if spec.Affinity.PodAntiAffinity == nil {
		spec.Affinity.PodAntiAffinity = &corev1.PodAntiAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{
			{Weight: 100, PodAffinityTerm: corev1.PodAffinityTerm{TopologyKey: corev1.LabelHostname, LabelSelector: replicas}},
		}}
	}
}

func addSoftSpread(spec *corev1.PodSpec, replicas *metav1.LabelSelector) {
	if len(spec.TopologySpreadConstraints) == 0 {
		spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
			MaxSkew: 1, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.ScheduleAnyway,
			LabelSelector: replicas, MatchLabelKeys: []string{appsv1.DefaultDeploymentUniqueLabelKey},
		}}
	}
}

// workloadLabel lets a set-up's terms select one workload's replicas, whatever labels they have.
const workloadLabel = "bench/workload"

// prepare returns the workload as the set-up's user would write it. Stock gets effective pods.
func (s setup) prepare(w *cluster.Manifest, role *policy.Role) *cluster.Manifest {
	prepared := *w
	prepared.Template = *w.Template.DeepCopy()
	metav1.SetMetaDataLabel(&prepared.Template.ObjectMeta, workloadLabel, w.Name)
	if s.add != nil {
		s.add(&prepared.Template.Spec, &metav1.LabelSelector{MatchLabels: map[string]string{workloadLabel: w.Name}})
	}
	if s.side == engine.Stock {
		prepared.Template = policy.Render(prepared.Template, role, true)
	}
	return &prepared
}

func roleOf(policies *policy.Set, w *cluster.Manifest) *policy.Role {
	// A label that names no role leaves the pods pending, which the results show.
	role, _ := policies.RoleOfTemplate(w.Kind, &w.ObjectMeta, &w.Template.ObjectMeta)
	return role
}

// loadCluster reads files, and turns the Deployments and StatefulSets that have a role (all, if
// there is no policy) into workloads to place. The other bound pods stay as load.
func loadCluster(ctx context.Context, namespace string, paths []string) (*cluster.Snapshot, error) {
	snap, err := input.Load(ctx, paths, input.Options{Namespace: namespace})
	if err != nil {
		return nil, err
	}
	policies := policy.NewSet(snap.Policies...)
	skipped := func(w *cluster.Manifest) bool {
		return w.Kind != policy.KindDeployment && w.Kind != policy.KindStatefulSet || len(snap.Policies) > 0 && roleOf(policies, w) == nil
	}
	snap.Workloads = slices.DeleteFunc(snap.Workloads, func(w *cluster.Manifest) bool { return w.HasPods || skipped(w) })
	inferred := map[[3]string]*cluster.Manifest{}
	snap.Pods = slices.DeleteFunc(snap.Pods, func(pod *corev1.Pod) bool {
		w := workload.FromPod(pod, 0)
		if skipped(w) || pod.DeletionTimestamp != nil {
			return pod.Spec.NodeName == ""
		}
		key := [3]string{w.Namespace, w.Kind, w.Name}
		if inferred[key] == nil {
			inferred[key], snap.Workloads = w, append(snap.Workloads, w)
		}
		inferred[key].Replicas++
		return true
	})
	return snap, nil
}
