package sim_test

import (
	"fmt"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/role-scheduler/role-scheduler/internal/sim"
)

// host is a node, by what the role below asks of it.
type host struct {
	name, zone string
	spot       bool
}

// keepCost is lower for a better set of replicas: the floor on demand, spot, and then pairs on a node and in a zone.
func keepCost(kept []host, floor int) []int {
	var onDemand, nodePairs, zonePairs int
	for i, h := range kept {
		if !h.spot {
			onDemand++
		}
		for _, other := range kept[:i] {
			if other == h {
				nodePairs++
			}
			if other.zone == h.zone {
				zonePairs++
			}
		}
	}
	return []int{max(0, min(floor, len(kept))-onDemand), onDemand, nodePairs, zonePairs}
}

// bestKeepCosts tries every set, and returns the best cost for each size. It also reports whether one order can have them all.
func bestKeepCosts(hosts []host, floor int) (best [][]int, inOneOrder bool) {
	best = make([][]int, len(hosts)+1)
	costs := make([][]int, 1<<len(hosts))
	for set := range costs {
		var kept []host
		for i, h := range hosts {
			if set>>i&1 == 1 {
				kept = append(kept, h)
			}
		}
		costs[set] = keepCost(kept, floor)
		if size := len(kept); best[size] == nil || slices.Compare(costs[set], best[size]) < 0 {
			best[size] = costs[set]
		}
	}
	reached := map[int]bool{0: true}
	for set, cost := range costs {
		for i := range hosts {
			reached[set] = reached[set] || reached[set&^(1<<i)] && slices.Equal(cost, best[bits.OnesCount(uint(set))])
		}
	}
	return best, reached[len(costs)-1]
}

func TestEveryPrefixOfTheKeepOrderIsTheBestToKeep(t *testing.T) {
	for seed := range uint64(300) {
		random, floor := rand.New(rand.NewPCG(seed, 0)), int(seed%4)
		role := "{name: web, workloads: [web], orderScaleDown: true}"
		if floor > 0 {
			role = fmt.Sprintf("{name: web, workloads: [web], prefer: [{matchLabels: {spot: 'true'}}], shares: [{nodes: {matchLabels: {spot: 'false'}}, atLeast: %d}]}", floor)
		}
		documents := []string{"{apiVersion: role-scheduler.dev/v1alpha1, kind: RolePolicy, metadata: {name: p}, spec: {namespaces: [default], roles: [" + role + "]}}"}
		nodes := map[string]host{}
		for i := range 2 + random.IntN(6) {
			h := host{fmt.Sprint("n", i), fmt.Sprint("z", random.IntN(3)), floor == 0 || random.IntN(2) == 0}
			nodes[h.name] = h
			documents = append(documents, fmt.Sprintf(`{apiVersion: v1, kind: Node, status: {allocatable: {pods: 110}},
  metadata: {name: %s, labels: {kubernetes.io/hostname: %[1]s, topology.kubernetes.io/zone: %s, spot: '%t'}}}`, h.name, h.zone, h.spot))
		}
		for i := range 2 + random.IntN(9) {
			documents = append(documents, fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: web-5d8f7c9b64-%d, labels: {pod-template-hash: 5d8f7c9b64},
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-5d8f7c9b64, uid: u, controller: true}]},
  spec: {nodeName: n%d, schedulerName: role-scheduler, containers: [{name: c, image: i}]}}`, i, random.IntN(len(nodes))))
		}
		c := start(t, sim.Config{}, documents...)
		order, err := c.Ranker.KeepOrder(workloadNamed(c, "web").Replicas())
		require.NoError(t, err)
		var hosts []host
		for _, p := range order {
			hosts = append(hosts, nodes[p.Node()])
		}
		bests, inOneOrder := bestKeepCosts(hosts, floor)
		for size, best := range bests {
			if !inOneOrder {
				// The zones that are best for one size are not among the best for another.
				best = best[:len(best)-1]
			}
			require.Equal(t, best, keepCost(hosts[:size], floor)[:len(best)], "seed %d, %d of %v", seed, size, hosts)
		}
	}
}
