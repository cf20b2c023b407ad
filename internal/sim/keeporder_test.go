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

// bestKeepCosts tries every set, and returns the best cost for each size.
func bestKeepCosts(hosts []host, floor int) [][]int {
	best := make([][]int, len(hosts)+1)
	for set := range uint(1) << len(hosts) {
		var kept []host
		for i, h := range hosts {
			if set>>i&1 == 1 {
				kept = append(kept, h)
			}
		}
		if size, cost := bits.OnesCount(set), keepCost(kept, floor); best[size] == nil || slices.Compare(cost, best[size]) < 0 {
			best[size] = cost
		}
	}
	return best
}

func TestEveryPrefixOfTheKeepOrderIsTheBestToKeep(t *testing.T) {
	for seed := range uint64(200) {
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
		order, err := c.KeepOrder(workloadNamed(c, "web").Replicas())
		require.NoError(t, err)
		var hosts []host
		for _, p := range order {
			hosts = append(hosts, nodes[p.Node()])
		}
		for size, best := range bestKeepCosts(hosts, floor) {
			require.Equal(t, best, keepCost(hosts[:size], floor), "seed %d, %d of %v", seed, size, hosts)
		}
	}
}
