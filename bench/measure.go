package main

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"time"
)

// largeCluster is the number of pods from which the garbage of setting up is collected before
// the clock starts.
const largeCluster = 1000

// result is what one set-up did over all of a scenario's clusters.
type result struct {
	setup          setup
	placed, rolled spread
	mended         mending
	imbalance      float64
	// cycles holds every cycle, including each cluster's first, sorted by duration.
	cycles      []time.Duration
	allocations allocations
	peakBytes   int64
}

func (r *result) percentile(p int) time.Duration { return r.cycles[(len(r.cycles)*p+99)/100-1] }

func (r *result) objectsPerCycle() float64 {
	return float64(r.allocations.objects) / float64(max(r.allocations.cycles, 1))
}

func measure(ctx context.Context, s scenario) ([]*result, error) {
	results := make([]*result, len(s.setups))
	for i, setup := range s.setups {
		results[i] = &result{setup: setup}
	}
	for seed := range s.clusters {
		if err := measureCluster(ctx, s, seed, results); err != nil {
			return nil, fmt.Errorf("%s, seed %d: %w", s.name, seed, err)
		}
	}
	for _, total := range results {
		if len(total.cycles) == 0 {
			return nil, fmt.Errorf("%s: there is no Deployment or StatefulSet to place", s.name)
		}
		slices.Sort(total.cycles)
	}
	return results, nil
}

// measureCluster lets the set-ups take turns, a workload at a time, so that noise from the
// machine affects all of them equally.
func measureCluster(ctx context.Context, s scenario, seed int, results []*result) error {
	shared := s.cluster(seed)
	replays := make([]*replay, len(results))
	for i, total := range results {
		snap := shared
		if total.setup.cluster != nil {
			snap = total.setup.cluster(seed)
		}
		r, err := newReplay(ctx, snap, total.setup)
		if err != nil {
			return err
		}
		defer r.engine.Close()
		replays[i] = r
	}
	if len(shared.Pods) >= largeCluster {
		runtime.GC()
	}
	for turn := range shared.Workloads {
		for i, r := range replays {
			if err := r.place(r.groups[turn], &results[i].allocations); err != nil {
				return err
			}
		}
	}
	for i, r := range replays {
		if err := results[i].finish(ctx, s, r); err != nil {
			return err
		}
	}
	return nil
}

func (r *result) finish(ctx context.Context, s scenario, replay *replay) error {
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
	if s.plan && r.setup.add == nil {
		return r.mended.add(ctx, replay)
	}
	return nil
}
