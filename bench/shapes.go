package main

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// withTerms has Deployments of 10 replicas and no policy. Each has what add gives it.
func withTerms(nodes, pods, placed int, add func(*corev1.PodSpec, *metav1.LabelSelector)) func(seed int) *cluster.Snapshot {
	return func(seed int) *cluster.Snapshot {
		r, snap := seeded(seed), &cluster.Snapshot{}
		for i := range nodes {
			snap.Nodes = append(snap.Nodes, newNode(i, i%3, 16000<<r.IntN(3)))
		}
		for i := range (pods + placed) / fleetReplicas {
			w := newWorkload(policy.KindDeployment, fmt.Sprint("team", r.IntN(50)), fmt.Sprint("service", i), fleetReplicas, 50+50*r.IntN(4))
			add(&w.Template.Spec, ownPods(w))
			if i < pods/fleetReplicas {
				scatter(snap, w, snap.Nodes, r)
			} else {
				snap.Workloads = append(snap.Workloads, w)
			}
		}
		return snap
	}
}

func addHardSpread(spec *corev1.PodSpec, replicas *metav1.LabelSelector) {
	for _, key := range []string{corev1.LabelTopologyZone, corev1.LabelHostname} {
		spec.TopologySpreadConstraints = append(spec.TopologySpreadConstraints, corev1.TopologySpreadConstraint{
			MaxSkew: 1, TopologyKey: key, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: replicas,
		})
	}
}

func addRequiredAntiAffinity(spec *corev1.PodSpec, replicas *metav1.LabelSelector) {
	spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: corev1.LabelHostname, LabelSelector: replicas}},
	}}
}

// inRole gives the workloads of a cluster a tainted role that has every other node.
func inRole(base func(seed int) *cluster.Snapshot) func(seed int) *cluster.Snapshot {
	return func(seed int) *cluster.Snapshot {
		snap := base(seed)
		var pool []*corev1.Node
		for pair := range slices.Chunk(snap.Nodes, 2) {
			pool = append(pool, pair[0])
		}
		snap.Policies = policyOf(poolRole("batch", pool))
		for _, w := range snap.Workloads {
			w.Template.Labels[roleKey] = "batch"
		}
		return snap
	}
}

func packed(base func(seed int) *cluster.Snapshot) func(seed int) *cluster.Snapshot {
	return func(seed int) *cluster.Snapshot {
		snap := base(seed)
		snap.Policies[0].Spec.Roles[0].Pack = true
		return snap
	}
}

// allUnlike makes each pod to place a workload with requests of its own, so that no stock score
// can be used twice: role-scheduler's worst case.
func allUnlike(base func(seed int) *cluster.Snapshot) func(seed int) *cluster.Snapshot {
	return func(seed int) *cluster.Snapshot {
		snap := base(seed)
		pods := len(snap.Workloads) * fleetReplicas
		snap.Workloads = nil
		for i := range pods {
			snap.Workloads = append(snap.Workloads, newWorkload(policy.KindJob, "batch", fmt.Sprint("single", i), 1, 100+i))
		}
		return snap
	}
}

// withShares gives each role a floor in one zone and a ceiling in another.
func withShares(base func(seed int) *cluster.Snapshot) func(seed int) *cluster.Snapshot {
	zone := func(name string) *metav1.LabelSelector {
		return &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelTopologyZone: name}}
	}
	return func(seed int) *cluster.Snapshot {
		snap := base(seed)
		for i := range snap.Policies[0].Spec.Roles {
			snap.Policies[0].Spec.Roles[i].Shares = []v1alpha1.Share{
				{Nodes: zone("zone-0"), AtLeast: new(intstr.FromInt32(4))}, {Nodes: zone("zone-1"), AtMost: new(intstr.FromString("20%"))},
			}
		}
		return snap
	}
}
