package main

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/pkg/simulate"
)

// mending sums up what plans did to the clusters that a set-up left behind.
type mending struct {
	// moves counts the plans' moves, and after is the spread once they are made.
	moves int
	after spread
}

// add hands the replicas to role-scheduler where they stand, and carries out its plan.
func (m *mending) add(ctx context.Context, r *replay) error {
	snap := &cluster.Snapshot{Nodes: r.snap.Nodes, Policies: r.snap.Policies, Pods: append([]*corev1.Pod{}, r.snap.Pods...)}
	byName := map[string]*corev1.Pod{}
	for _, g := range r.groups {
		for _, replica := range g.replicas {
			replica.pod = replica.pod.DeepCopy()
			replica.pod.Spec.SchedulerName = v1alpha1.SchedulerName
			byName[replica.pod.Name], snap.Pods = replica.pod, append(snap.Pods, replica.pod)
		}
	}
	plan, err := simulate.Plan(ctx, snap, simulate.Options{}, simulate.PlanOptions{})
	if err != nil {
		return err
	}
	for _, move := range plan.Moves {
		byName[move.Pod].Spec.NodeName = move.To
	}
	m.moves += len(plan.Moves)
	m.after.add(r, true)
	return nil
}
