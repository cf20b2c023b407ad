package main

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
)

const (
	placedAtScale  = 300
	shortReduction = 10
)

// suite returns the scenarios. The short form has a tenth of the clusters, and gives the stock
// scheduler fewer pods at scale. root is the checkout's.
func suite(ctx context.Context, root string, short bool) ([]scenario, error) {
	var paths []string
	for _, name := range []string{"nodes.yaml", "policy.yaml", "pods.txt"} {
		paths = append(paths, filepath.Join(root, "examples", "gitpod", name))
	}
	gitpod, err := loadCluster(ctx, "gitpod", paths)
	if err != nil {
		return nil, err
	}
	scaled, setupsAtScale, placed := func(n int) int { return n }, allSetups, placedAtScale
	if short {
		scaled, setupsAtScale, placed = func(n int) int { return n / shortReduction }, []setup{ours, stock}, 120
	}
	installations := func(int) *cluster.Snapshot { return multiplied(gitpod, scaled(200)) }
	thinner := setup{name: "role-scheduler-15000-pods", side: ours.side, cluster: fleet(5000, 15_000, placed)}
	shared := setup{name: "role-scheduler-two-shares", side: ours.side, cluster: withShares(fleet(5000, 15_000, placed))}
	pair, jobsInRole := []setup{ours, stock}, inRole(batch(2000, 40_000, scaled(3000)))
	packing := setup{name: "role-scheduler-pack", side: ours.side, cluster: packed(jobsInRole)}
	return []scenario{
		{name: "random-with-room", clusters: scaled(1000), cluster: randomCluster(true), setups: allSetups, rollout: true, optimum: true, plan: true},
		{name: "random-tight", clusters: scaled(1000), cluster: randomCluster(false), setups: allSetups, rollout: true, optimum: true, plan: true},
		{name: "openstack-3", clusters: scaled(20), cluster: openStack(3), setups: allSetups, rollout: true, optimum: true},
		{name: "openstack-30", clusters: scaled(20), cluster: openStack(30), setups: allSetups, rollout: true, optimum: true},
		{name: "gitpod", clusters: scaled(200), cluster: fixed(gitpod), setups: allSetups},
		{name: "gitpod-multiplied", clusters: 1, cluster: installations, setups: allSetups},
		{name: "fleet-500", clusters: max(scaled(3), 1), cluster: fleet(500, 5000, placedAtScale), setups: allSetups},
		{name: "fleet-5000", clusters: 1, cluster: fleet(5000, 150_000, placed), setups: append(slices.Clone(setupsAtScale), thinner), peakMemory: !short},
		{name: "shares-5000", clusters: 1, cluster: thinner.cluster, setups: []setup{ours, shared}},
		{name: "hard-spread", clusters: 1, cluster: withTerms(2000, 40_000, placed, addHardSpread), setups: pair},
		{name: "anti-affinity", clusters: 1, cluster: withTerms(2000, 40_000, placed, addRequiredAntiAffinity), setups: pair},
		{name: "job-in-role", clusters: 1, cluster: jobsInRole, setups: []setup{ours, stock, packing}},
		{name: "all-unlike", clusters: 1, cluster: allUnlike(batch(2000, 40_000, scaled(1000))), setups: pair},
		{name: "batch-50", clusters: scaled(20), cluster: batch(50, 500, 500), setups: pair},
		{name: "batch-500", clusters: 1, cluster: batch(500, 5000, scaled(10_000)), setups: pair},
		{name: "batch-5000", clusters: 1, cluster: batch(5000, 30_000, scaled(15_000)), setups: pair},
	}, nil
}

func fixed(snap *cluster.Snapshot) func(int) *cluster.Snapshot {
	return func(int) *cluster.Snapshot { return snap }
}
