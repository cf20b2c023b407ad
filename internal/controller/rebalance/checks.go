package rebalance

import (
	"context"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/controller/rebalance/rules"
	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/internal/sim/plan"
)

// admissionDelay is how long the API servers may take to use a changed admission policy.
const admissionDelay = 5 * time.Second

// CheckScheduler returns nil if a scheduler is renewing its lease.
func (r *Rebalancer) CheckScheduler(ctx context.Context) *rules.Wait {
	var lease coordinationv1.Lease
	if err := r.Client.Get(ctx, r.SchedulerLease, &lease); err != nil {
		return rules.WaitFor(rules.SchedulerDown, "Cannot read the scheduler's lease %s, which --scheduler-lease names: %v.", r.SchedulerLease, err)
	}
	if !r.scheduler.IsHeld(&lease, r.Clock.Now()) {
		return rules.WaitFor(rules.SchedulerDown, "No scheduler is renewing the lease %s, so a new pod gets no node.", r.SchedulerLease)
	}
	return nil
}

// checkLeaders asks the API server whether a scheduler would place a replacement, and whether we still lead.
func (r *Rebalancer) checkLeaders(ctx context.Context) *rules.Wait {
	if why := r.CheckScheduler(ctx); why != nil || r.Identity == "" {
		return why
	}
	var own coordinationv1.Lease
	if err := r.Client.Get(ctx, r.OwnLease, &own); err != nil || ptr.Deref(own.Spec.HolderIdentity, "") != r.Identity {
		return rules.WaitFor(rules.NotLeader, "The controller cannot be sure of its own lease %s.", r.OwnLease)
	}
	return nil
}

// checkMove asks the API server whether the cluster is as the plan took it to be.
func (r *Rebalancer) checkMove(ctx context.Context, move plan.Step) *rules.Wait {
	if r.Clock.Since(r.Survey.AdmissionChanged) < admissionDelay {
		return rules.WaitFor(rules.Settling, "The admission policy has only just changed.")
	}
	nodes := []string{move.Pod.Spec.NodeName}
	if !move.RequestsNode() {
		nodes = append(nodes, move.To)
	}
	if err := r.Mirror.Confirm(ctx, move.Workload.Source, nodes...); err != nil {
		return rules.WaitFor(rules.StaleCache, "The controller's view may be out of date: %v.", err)
	}
	if why := r.checkRolledOut(ctx, move.Workload.Source); why != nil {
		return why
	}
	return r.checkBudgets(ctx, move)
}

// checkRolledOut asks the workload's own controller, which also knows of minReadySeconds, and of a
// rollout that has not made a pod yet.
func (r *Rebalancer) checkRolledOut(ctx context.Context, manifest *cluster.Manifest) *rules.Wait {
	live := &unstructured.Unstructured{}
	live.SetGroupVersionKind(manifest.GroupVersionKind())
	if err := r.Client.Get(ctx, types.NamespacedName{Namespace: manifest.Namespace, Name: manifest.Name}, live); err != nil {
		return rules.WaitFor(rules.StaleCache, "Cannot read %s: %v.", cluster.IDOf(manifest).Key(), err)
	}
	// A count that is absent is zero. Argo's observedGeneration is a text, and is passed over.
	available, _, _ := unstructured.NestedInt64(live.Object, "status", "availableReplicas")
	observed, _, err := unstructured.NestedInt64(live.Object, "status", "observedGeneration")
	updated, _, _ := unstructured.NestedInt64(live.Object, "status", "updatedReplicas")
	want := int64(manifest.Replicas)
	if available < want || manifest.DeploymentStrategy != nil && updated < want || err == nil && observed < live.GetGeneration() {
		return rules.WaitFor(rules.Unavailable, "%s does not report all its replicas as available and up to date.", cluster.IDOf(manifest).Key())
	}
	return nil
}

// checkBudgets spares the API server an eviction that it would refuse. A surge brings its own allowance.
func (r *Rebalancer) checkBudgets(ctx context.Context, move plan.Step) *rules.Wait {
	for _, replica := range move.Workload.Replicas() {
		if replica.Object.UID != move.Pod.UID {
			continue
		}
		for _, cached := range r.Survey.Cluster.Budgets.Of(replica) {
			var budget policyv1.PodDisruptionBudget
			err := r.Client.Get(ctx, client.ObjectKeyFromObject(cached), &budget)
			// The pod of a finished Job under the selector is enough for this, and the mirror has no such pods.
			if c := meta.FindStatusCondition(budget.Status.Conditions, policyv1.DisruptionAllowedCondition); c != nil && c.Reason == policyv1.SyncFailedReason {
				return rules.WaitFor(rules.Budget, "Disruption budget %s/%s allows no eviction until you mend it: %s.", cached.Namespace, cached.Name, c.Message)
			}
			if err != nil || budget.Status.ObservedGeneration < budget.Generation || move.How == report.Evict && budget.Status.DisruptionsAllowed < 1 {
				return rules.WaitFor(rules.Budget, "Disruption budget %s/%s does not allow an eviction at the moment.", cached.Namespace, cached.Name)
			}
		}
	}
	return nil
}
