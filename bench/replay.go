package main

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework/parallelize"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/cluster/workload"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
)

// replay is one set-up at work on one cluster, with the scheduler's default parallelism.
type replay struct {
	setup   setup
	snap    *cluster.Snapshot
	engine  *engine.Engine
	factory *workload.Factory
	groups  []*replicaGroup
	cycles  []time.Duration
}

type replicaGroup struct {
	workload *cluster.Manifest
	role     *policy.Role
	replicas []*replica
}

type replica struct{ pod *corev1.Pod }

func (r *replica) Current() *corev1.Pod { return r.pod }

// newReplay loads the cluster and makes the pods, but places none. The caller closes its engine.
func newReplay(ctx context.Context, snap *cluster.Snapshot, s setup) (*replay, error) {
	e, err := engine.New(ctx, engine.Config{AsLive: true, Policies: snap.Policies, Parallelism: int32(parallelize.DefaultParallelism)})
	if err != nil {
		return nil, err
	}
	r := &replay{setup: s, snap: snap, engine: e, factory: workload.NewFactory(snap, &message.Warnings{})}
	err = e.StoreSnapshot(snap, r.factory.Volumes())
	for _, pod := range snap.Pods {
		if len(pod.Spec.Volumes) > 0 {
			pod = r.factory.Adopt(pod)
		}
		err = errors.Join(err, engine.Store(e, r.factory.ClaimsOf(pod)...), e.AddPod(pod))
	}
	policies := policy.NewSet(snap.Policies...)
	for _, w := range snap.Workloads {
		g := &replicaGroup{role: roleOf(policies, w)}
		g.workload = s.prepare(w, g.role)
		revision := r.factory.Revision(g.workload, 0)
		for ordinal := range int(w.Replicas) {
			g.replicas = append(g.replicas, &replica{revision.Pod(ordinal)})
		}
		r.groups = append(r.groups, g)
	}
	if err != nil {
		e.Close()
	}
	return r, err
}

func (r *replay) schedule(replicas []*replica) error {
	for _, replica := range replicas {
		if replica.pod.Spec.NodeName != "" {
			continue
		}
		if err := engine.Store(r.engine, r.factory.ClaimsOf(replica.pod)...); err != nil {
			return err
		}
		result, err := r.engine.Place(r.setup.side, replica.pod)
		if err != nil {
			return err
		}
		r.cycles = append(r.cycles, result.Took)
		if result.Pod != nil {
			replica.pod = result.Pod
		}
	}
	return nil
}

// allocations counts what the cycles after a cluster's first allocate. The first one builds the
// snapshot and the index, once in a scheduler's life.
type allocations struct{ cycles, objects, bytes uint64 }

func (r *replay) place(g *replicaGroup, total *allocations) error {
	replicas := g.replicas
	if len(r.cycles) == 0 && len(replicas) > 0 {
		if err := r.schedule(replicas[:1]); err != nil {
			return err
		}
		replicas = replicas[1:]
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	err := r.schedule(replicas)
	runtime.ReadMemStats(&after)
	total.cycles += uint64(len(replicas))
	total.objects += after.Mallocs - before.Mallocs
	total.bytes += after.TotalAlloc - before.TotalAlloc
	return err
}

func (r *replay) rollOut(g *replicaGroup) error {
	revision := r.factory.Revision(g.workload, 1)
	_, err := workload.Rollout[*replica]{
		Workload: g.workload, Schedule: r.schedule,
		Create: func(ordinal int) (*replica, error) {
			g.replicas = append(g.replicas, &replica{revision.Pod(ordinal)})
			return g.replicas[len(g.replicas)-1], nil
		},
		Delete: func(old *replica) error {
			g.replicas = slices.DeleteFunc(g.replicas, func(other *replica) bool { return other == old })
			if old.pod.Spec.NodeName == "" {
				return nil
			}
			return r.engine.RemovePod(old.pod)
		},
	}.Run(slices.Clone(g.replicas))
	return err
}
