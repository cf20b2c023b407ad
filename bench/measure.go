package main

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/role-scheduler/role-scheduler/pkg/snapshot"
)

// largeCluster is the number of pods from which the garbage of setting up is collected before
// the clock starts.
const largeCluster = 1000

// result is what one set-up did over all of a scenario's clusters.
type result struct {
	setup          setup
	placed, rolled spread
	imbalance      float64
	// cycles holds every cycle, each cluster's first among them, in order of length.
	cycles      []time.Duration
	allocations allocations
	peakBytes   int64
}

func (r *result) percentile(p int) time.Duration { return r.cycles[(len(r.cycles)*p+99)/100-1] }

func (r *result) objectsPerCycle() float64 {
	return float64(r.allocations.objects) / float64(max(r.allocations.cycles, 1))
}

// measure takes the set-ups in turn on each cluster, so that a slow moment of the machine hits all alike.
func measure(ctx context.Context, s scenario) ([]*result, error) {
	results := make([]*result, len(s.setups))
	for i, setup := range s.setups {
		results[i] = &result{setup: setup}
	}
	for seed := range s.clusters {
		snap := s.cluster(seed)
		for _, total := range results {
			if err := total.add(ctx, s, snap); err != nil {
				return nil, fmt.Errorf("%s, %s, seed %d: %w", s.name, total.setup.name, seed, err)
			}
		}
	}
	for _, total := range results {
		slices.Sort(total.cycles)
	}
	return results, nil
}

func (r *result) add(ctx context.Context, s scenario, snap *snapshot.Snapshot) error {
	replay, err := newReplay(ctx, snap, r.setup)
	if err != nil {
		return err
	}
	defer replay.engine.Close()
	if len(snap.Pods) >= largeCluster {
		runtime.GC()
	}
	if err := replay.placeAll(&r.allocations); err != nil {
		return err
	}
	r.placed.add(replay, s.optimum)
	r.imbalance += replay.imbalance() / float64(s.clusters)
	if s.rollout {
		for _, g := range replay.groups {
			if err := replay.rollOut(g); err != nil {
				return err
			}
		}
		r.rolled.add(replay, s.optimum)
	}
	r.cycles = append(r.cycles, replay.cycles...)
	return nil
}
