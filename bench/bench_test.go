package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
)

// BenchmarkCycle times one cycle, for benchstat. When all pods are placed they are taken off again.
func BenchmarkCycle(b *testing.B) {
	scenarios, err := suite(b.Context(), "..", false)
	require.NoError(b, err)
	for _, s := range scenarios {
		for _, setup := range s.setups {
			b.Run("scenario="+s.name+"/setup="+setup.name, func(b *testing.B) {
				if setup.cluster == nil {
					setup.cluster = s.cluster
				}
				r, err := newReplay(b.Context(), setup.cluster(0), setup)
				require.NoError(b, err)
				defer r.engine.Close()
				benchmarkCycles(b, r)
			})
		}
	}
}

func benchmarkCycles(b *testing.B, r *replay) {
	var replicas []*replica
	for _, g := range r.groups {
		replicas = append(replicas, g.replicas...)
	}
	require.NoError(b, r.schedule(replicas[:1]))
	b.ReportAllocs()
	for next := 1; b.Loop(); next++ {
		if next == len(replicas) {
			b.StopTimer()
			for _, replica := range replicas {
				if replica.pod.Spec.NodeName != "" {
					require.NoError(b, r.engine.RemovePod(replica.pod))
					replica.pod = engine.Unbound(replica.pod)
				}
			}
			next = 0
			b.StartTimer()
		}
		require.NoError(b, r.schedule(replicas[next:next+1]))
	}
}

func TestSpreadIsEvenWhereThereIsRoom(t *testing.T) {
	results, err := measure(t.Context(), scenario{clusters: 1000, cluster: randomCluster(true), setups: []setup{ours}, rollout: true, optimum: true})
	require.NoError(t, err)
	for _, s := range []spread{results[0].placed, results[0].rolled} {
		assert.Equal(t, 1000, s.even)
		assert.Zero(t, s.moves)
		assert.Zero(t, s.pending)
	}
}

func TestTheMeasureSeesUnevenSpread(t *testing.T) {
	results, err := measure(t.Context(), scenario{clusters: 30, cluster: randomCluster(true), setups: []setup{stock}, optimum: true})
	require.NoError(t, err)
	assert.Less(t, results[0].placed.even, 30)
	assert.Positive(t, results[0].placed.moves)
}

func TestDistanceFromOptimum(t *testing.T) {
	roomy := []int{9, 9, 9}
	assert.Equal(t, 2, distanceFromOptimum([]int{3, 0, 0}, roomy, []int{0, 1, 2}))
	assert.Equal(t, 1, distanceFromOptimum([]int{1, 1, 0}, roomy, []int{0, 0, 1}), "two nodes of one zone")
	assert.Equal(t, 0, distanceFromOptimum([]int{3, 1, 0}, []int{9, 1, 0}, []int{0, 1, 2}), "no room elsewhere")
}

func TestRegressions(t *testing.T) {
	baseline := map[string]figures{"a": {Uneven: 1, NodeLoss: 5, Allocations: 100}}
	assert.Empty(t, regressions(baseline, map[string]figures{"a": {NodeLoss: 5, Allocations: 105}}))
	for _, worse := range []map[string]figures{{"a": {Uneven: 2}}, {"a": {NodeLoss: 6}}, {"a": {Allocations: 120}}, {"new": {Allocations: 1}}} {
		assert.Len(t, regressions(baseline, worse), 1)
	}
}

func TestReplaysAUsersSnapshot(t *testing.T) {
	snap, err := loadCluster(t.Context(), "default", []string{"../testdata/cases/unequal-nodes.yaml"})
	require.NoError(t, err)
	results, err := measure(t.Context(), scenario{clusters: 1, cluster: fixed(snap), setups: []setup{ours}, rollout: true})
	require.NoError(t, err)
	assert.Equal(t, spread{workloads: 1, even: 1, nodeLoss: 2, zoneLoss: 8}, results[0].rolled)
}
