package main

import (
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/resource"

	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// spread sums up, over the workloads that have replicas to spread, how well they are spread.
type spread struct {
	workloads, even, pending int
	// nodeLoss and zoneLoss sum the replicas on each workload's fullest node and zone.
	nodeLoss, zoneLoss int
	// moves sums the replicas that would have to move to reach an optimum.
	moves int
}

// add judges from the placements alone, with none of the scheduler's code.
func (s *spread) add(r *replay, withOptimum bool) {
	for _, g := range r.groups {
		onNode := map[string]int{}
		for _, replica := range g.replicas {
			onNode[replica.pod.Spec.NodeName]++
		}
		s.pending += onNode[""]
		if g.workload.Replicas < 2 || g.workload.Kind == policy.KindJob {
			continue
		}
		var nodes []*corev1.Node
		counts, perZone := []int{}, map[string]int{}
		for _, node := range r.snap.Nodes {
			if g.role == nil || g.role.HasNode(node) {
				nodes, counts = append(nodes, node), append(counts, onNode[node.Name])
				perZone[node.Labels[corev1.LabelTopologyZone]] += onNode[node.Name]
			}
		}
		s.workloads++
		if len(nodes) == 0 {
			continue
		}
		if slices.Max(counts)-slices.Min(counts) <= 1 {
			s.even++
		}
		s.nodeLoss += slices.Max(counts)
		s.zoneLoss += slices.Max(slices.Collect(maps.Values(perZone)))
		if withOptimum {
			s.moves += distanceFromOptimum(counts, r.roomFor(g, nodes, counts), zonesOf(nodes))
		}
	}
}

func milliCPU(pod *corev1.Pod) int64 {
	requests := resource.PodRequests(pod, resource.PodResourcesOptions{})
	return requests.Cpu().MilliValue()
}

func (r *replay) usedCPU() map[string]int64 {
	used := map[string]int64{}
	for _, pod := range r.snap.Pods {
		used[pod.Spec.NodeName] += milliCPU(pod)
	}
	for _, g := range r.groups {
		for _, replica := range g.replicas {
			used[replica.pod.Spec.NodeName] += milliCPU(replica.pod)
		}
	}
	return used
}

// roomFor returns how many of the group's replicas each node could hold, given all other pods.
func (r *replay) roomFor(g *replicaGroup, nodes []*corev1.Node, counts []int) []int {
	used, each := r.usedCPU(), milliCPU(g.replicas[0].pod)
	room := make([]int, len(nodes))
	for i, node := range nodes {
		room[i] = counts[i] + int((node.Status.Allocatable.Cpu().MilliValue()-used[node.Name])/each)
	}
	return room
}

// zonesOf numbers each zone by the position of its first node.
func zonesOf(nodes []*corev1.Node) []int {
	zones := make([]int, len(nodes))
	for i, node := range nodes {
		zone := node.Labels[corev1.LabelTopologyZone]
		zones[i] = slices.IndexFunc(nodes, func(other *corev1.Node) bool { return other.Labels[corev1.LabelTopologyZone] == zone })
	}
	return zones
}

// distanceFromOptimum tries every way to put the replicas on the nodes. An optimum has the fewest
// pairs of replicas on one node, and then in one zone. It returns the fewest moves that reach one.
func distanceFromOptimum(actual, room, zones []int) int {
	best := []int{math.MaxInt, 0, 0}
	perZone := make([]int, len(zones))
	var try func(node, left, nodePairs, moves int)
	try = func(node, left, nodePairs, moves int) {
		if nodePairs > best[0] || node == len(actual) && left > 0 {
			return
		}
		if node == len(actual) {
			zonePairs := 0
			for _, n := range perZone {
				zonePairs += n * (n - 1) / 2
			}
			if cost := []int{nodePairs, zonePairs, moves}; slices.Compare(cost, best) < 0 {
				best = cost
			}
			return
		}
		for n := min(left, room[node]); n >= 0; n-- {
			perZone[zones[node]] += n
			try(node+1, left-n, nodePairs+n*(n-1)/2, moves+max(actual[node]-n, 0))
			perZone[zones[node]] -= n
		}
	}
	replicas := 0
	for _, n := range actual {
		replicas += n
	}
	try(0, replicas, 0, 0)
	return best[2]
}

// imbalance is the standard deviation of the share of each node's CPU that is requested.
func (r *replay) imbalance() float64 {
	used := r.usedCPU()
	var sum, squares float64
	for _, node := range r.snap.Nodes {
		share := float64(used[node.Name]) / float64(max(node.Status.Allocatable.Cpu().MilliValue(), 1))
		sum, squares = sum+share, squares+share*share
	}
	n := float64(len(r.snap.Nodes))
	return math.Sqrt(max(squares/n-sum*sum/n/n, 0))
}
