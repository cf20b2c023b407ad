package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
)

func TestAPlanReachesTheOptimumInTheFewestMoves(t *testing.T) {
	for _, room := range []bool{true, false} {
		results, err := measure(t.Context(), scenario{clusters: 100, cluster: randomCluster(room), setups: []setup{stock}, rollout: true, optimum: true, plan: true})
		require.NoError(t, err)
		r := results[0]
		assert.Positive(t, r.rolled.moves)
		assert.Equal(t, r.rolled.moves, r.mended.moves)
		assert.Zero(t, r.mended.after.moves)
	}
}

// outOfPlace is the fleet, evenly spread but for one pod in so many, which is in another pool.
func outOfPlace(nodes, pods, oneIn int) *cluster.Snapshot {
	snap := fleet(nodes, pods, 0)(0)
	pools := map[string][]*corev1.Node{}
	for _, node := range snap.Nodes {
		pools[node.Labels[roleKey]] = append(pools[node.Labels[roleKey]], node)
	}
	taken := map[string]int{}
	for i, pod := range snap.Pods {
		role := pod.Labels[roleKey]
		// A pool's nodes take the zones in turn.
		node := pools[role][taken[role]%len(pools[role])]
		taken[role]++
		if i%oneIn == 0 {
			node = pools["pool1"][i/oneIn%len(pools["pool1"])]
		}
		pod.Spec.NodeName = node.Name
	}
	return snap
}
