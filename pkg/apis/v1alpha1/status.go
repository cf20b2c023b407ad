package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// The types of a policy's conditions.
const (
	// ConditionValid is false for a policy that holds back the pods of its namespaces.
	ConditionValid = "Valid"
	// ConditionSatisfied is true while the policy's pods have no fault.
	ConditionSatisfied = "Satisfied"
	// ConditionRebalancing is true while pods move. Otherwise its reason says why none does.
	ConditionRebalancing = "Rebalancing"
)

// RolePolicyStatus is what role-controller has found, and what it must remember.
type RolePolicyStatus struct {
	// ObservedGeneration is the generation of the spec that this status is about.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions are Valid, Satisfied and Rebalancing.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Counts sums the roles' counts, and adds the intruders that have no role.
	Counts `json:",inline"`

	// Roles has an entry for each role.
	// +listType=atomic
	Roles []RoleStatus `json:"roles,omitempty"`

	// Moves holds the first 20 moves of the plan.
	// +listType=atomic
	Moves []Move `json:"moves,omitempty"`

	// TotalMoves is the length of the whole plan.
	// +optional
	TotalMoves int32 `json:"totalMoves"`

	// Blocked holds the first 20 pods that have a fault and stay.
	// +listType=atomic
	Blocked []BlockedPod `json:"blocked,omitempty"`

	// TotalBlocked counts all such pods.
	// +optional
	TotalBlocked int32 `json:"totalBlocked"`

	// InFlight holds the moves that have begun, and whose replacements are not ready yet.
	// +listType=atomic
	InFlight []MoveInFlight `json:"inFlight,omitempty"`

	// History holds the workloads that were moved lately, with their back-offs.
	// +listType=atomic
	History []MoveHistory `json:"history,omitempty"`
}

// Counts are numbers of pods, except where they say otherwise.
type Counts struct {
	// Pods counts the pods that are not finished or terminating.
	// +optional
	Pods int32 `json:"pods"`

	// Pending counts the pods that have no node.
	// +optional
	Pending int32 `json:"pending"`

	// Misplaced counts the pods on a node that lacks their role.
	// +optional
	Misplaced int32 `json:"misplaced"`

	// Intruders counts the pods on a node that is dedicated to another role.
	// +optional
	Intruders int32 `json:"intruders"`

	// Unenforced counts the pods that neither name role-scheduler nor carry their role's rules.
	// +optional
	Unenforced int32 `json:"unenforced"`

	// Uneven counts the workloads that could be spread better.
	// +optional
	Uneven int32 `json:"uneven"`

	// OffShare counts the workloads that have a share that does not hold.
	// +optional
	OffShare int32 `json:"offShare"`

	// Draining counts the pods on a node that is being drained, if the policy mends that.
	Draining int32 `json:"draining,omitempty"`

	// Accepted counts the pods that say do-not-move and have a fault. The other counts leave that fault out.
	Accepted int32 `json:"accepted,omitempty"`
}

// RoleStatus counts one role's nodes, pods and faults.
type RoleStatus struct {
	Name string `json:"name"`

	// Nodes counts the nodes that have the role.
	Nodes int32 `json:"nodes"`

	Counts `json:",inline"`
}

// WorkloadReference names a workload.
type WorkloadReference struct {
	Namespace string `json:"namespace"`
	Kind      string `json:"kind"`
	Workload  string `json:"workload"`
}

// Move is a pod that goes to another node. Its words are those of simulate plan.
type Move struct {
	WorkloadReference `json:",inline"`

	Pod  string `json:"pod"`
	From string `json:"from"`

	// To is where the replacement landed in the simulation. The scheduler may pick a node that is as good.
	// It is empty for a move that asks an autoscaler for a node.
	To     string `json:"to"`
	Reason string `json:"reason"`

	// How is surge or evict.
	How string `json:"how"`
}

// BlockedPod is a pod that has a fault and stays. Its words are those of simulate plan.
type BlockedPod struct {
	WorkloadReference `json:",inline"`

	Pod      string `json:"pod"`
	Node     string `json:"node"`
	Reason   string `json:"reason"`
	Obstacle string `json:"obstacle"`

	// Message says what stands in the way, and what would unblock the pod.
	Message string `json:"message"`
}

// MoveInFlight is written before its move is made, so that no other leader repeats it.
type MoveInFlight struct {
	Move `json:",inline"`

	PodUID  types.UID   `json:"podUID"`
	Started metav1.Time `json:"started"`

	// NewestReplica is when the workload's newest pod was created. Later ones are replacements.
	NewestReplica metav1.Time `json:"newestReplica"`

	// Landed is set once the replacement's node has been judged.
	Landed bool `json:"landed,omitempty"`

	// Stuck says why the move is overdue.
	Stuck string `json:"stuck,omitempty"`
}

// MoveHistory is what keeps one workload from being moved again and again.
type MoveHistory struct {
	WorkloadReference `json:",inline"`

	// Moves counts the moves since the workload's size or the policy changed, or it last rested for an hour.
	Moves    int32       `json:"moves"`
	Replicas int32       `json:"replicas"`
	LastMove metav1.Time `json:"lastMove"`

	// Failures counts the moves that went wrong. Each doubles the back-off.
	Failures int32 `json:"failures,omitempty"`

	// BackoffUntil is the time before which the workload is not moved.
	BackoffUntil *metav1.Time `json:"backoffUntil,omitempty"`

	// Message says what went wrong last.
	Message string `json:"message,omitempty"`
}
