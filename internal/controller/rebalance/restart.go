package rebalance

import (
	"context"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/role-scheduler/role-scheduler/internal/controller/rebalance/rules"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/internal/sim/plan"
)

// firstRestart returns the step that stands for the plan's first restart, which has one for each replica, and the nodes of all.
func firstRestart(planned []plan.Step) (move plan.Step, nodes []string) {
	move = planned[0]
	for _, step := range planned {
		if step.Workload != move.Workload {
			break
		}
		if nodes = append(nodes, step.To); move.To == move.Pod.Spec.NodeName {
			move = step
		}
	}
	return move, nodes
}

// restart does what kubectl rollout restart does, but only to the version of the Deployment that was checked.
func (r *Rebalancer) restart(ctx context.Context, move plan.Step) error {
	source := move.Workload.Source
	patch := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q},"spec":{"template":{"metadata":{"annotations":{"kubectl.kubernetes.io/restartedAt":%q}}}}}`,
		source.ResourceVersion, r.Clock.Now().Format(time.RFC3339))
	target := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: source.Namespace, Name: source.Name}}
	return r.Client.Patch(ctx, target, client.RawPatch(types.MergePatchType, patch))
}

// asRestart corrects what was seen of a move that replaces every replica.
func (r *Rebalancer) asRestart(ctx context.Context, f rules.Flight, w *sim.Workload) rules.Flight {
	replicas := w.Replicas()
	allNew := len(f.Replacements) == len(replicas)
	twoRevisions := slices.ContainsFunc(replicas, func(p *sim.Pod) bool { return p.Identity.Revision != replicas[0].Identity.Revision })
	// A restart that was rolled back leaves some old pods, and one revision.
	f.NoEffect, f.AllCreated = !allNew && !twoRevisions, f.AllCreated && allNew
	if f.NoEffect && r.checkRolledOut(ctx, w.Source) != nil {
		// It has restarted, and cannot create a pod: a quota may forbid one.
		return rules.Flight{}
	}
	for _, p := range f.Replacements {
		if p.Created.After(f.Progressed) {
			f.Progressed = p.Created
		}
	}
	return f
}
