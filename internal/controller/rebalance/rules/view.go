package rules

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// View is all that the rules know of the cluster.
type View struct {
	Policies  []Policy
	Workloads map[v1alpha1.WorkloadReference]*Workload
	// Flights has each move in flight by its pod's UID, unless its workload was deleted.
	Flights map[types.UID]Flight
	// HasReleasedPods is set while a surge is open, also one that no policy has in flight.
	HasReleasedPods bool
	NodeCreated     func(name string) time.Time
}

// Policy is a RolePolicy, with the status that the pass has given it so far.
type Policy struct {
	Object *v1alpha1.RolePolicy
	Status v1alpha1.RolePolicyStatus
	// RulesSince is when its namespaces and roles were first seen as they are.
	RulesSince time.Time
	// Edited is set while the stored status is about an earlier spec.
	Edited  bool
	Invalid bool
	// InvalidNeighbour names an invalid policy that holds one of its namespaces.
	InvalidNeighbour string
}

// Workload is a workload's part of the plan.
type Workload struct {
	v1alpha1.WorkloadReference
	Group Group
	// Policy names the policy that the workload follows, and is empty outside every policy.
	Policy  string
	Moves   []v1alpha1.Move
	Blocked []v1alpha1.BlockedPod
	// NewestReplica is when the newest pod was created, and NewestSeen when we first saw it.
	NewestReplica, NewestSeen time.Time
	// Disturbed is when the policies, or the nodes that the workload may use, last changed.
	Disturbed time.Time
}

// Group stands for pods that are replicas of each other: a workload's, or those that a role pools.
type Group struct {
	v1alpha1.WorkloadReference
	Policy, Role string
}

func (v View) groupOf(reference v1alpha1.WorkloadReference) Group {
	if w := v.Workloads[reference]; w != nil {
		return w.Group
	}
	return Group{WorkloadReference: reference}
}

func nameOf(w v1alpha1.WorkloadReference) string {
	return w.Kind + " " + w.Namespace + "/" + w.Workload
}

// ByUrgency orders workloads that have a move or a blocked pod as their faults are mended.
func ByUrgency() func(a, b *Workload) int {
	order := fault.Mendable()
	urgency := func(w *Workload) int {
		if len(w.Moves) > 0 {
			return slices.Index(order, fault.Kind(w.Moves[0].Reason))
		}
		return slices.Index(order, fault.Kind(w.Blocked[0].Reason))
	}
	return func(a, b *Workload) int {
		return cmp.Or(urgency(a)-urgency(b), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Workload, b.Workload), cmp.Compare(a.Kind, b.Kind))
	}
}
