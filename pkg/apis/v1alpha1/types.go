package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// RolePolicy says which workloads of some namespaces belong on which nodes.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Namespaces",type=string,JSONPath=`.spec.namespaces`
// +kubebuilder:printcolumn:name="Satisfied",type=string,JSONPath=`.status.conditions[?(@.type=="Satisfied")].status`
// +kubebuilder:printcolumn:name="Pods",type=integer,JSONPath=`.status.pods`
// +kubebuilder:printcolumn:name="Pending",type=integer,JSONPath=`.status.pending`
// +kubebuilder:printcolumn:name="Misplaced",type=integer,JSONPath=`.status.misplaced`
// +kubebuilder:printcolumn:name="Intruders",type=integer,JSONPath=`.status.intruders`,priority=1
// +kubebuilder:printcolumn:name="Unenforced",type=integer,JSONPath=`.status.unenforced`,priority=1
// +kubebuilder:printcolumn:name="Uneven",type=integer,JSONPath=`.status.uneven`
// +kubebuilder:printcolumn:name="Off-share",type=integer,JSONPath=`.status.offShare`
// +kubebuilder:printcolumn:name="Moves",type=integer,JSONPath=`.status.totalMoves`
// +kubebuilder:printcolumn:name="Blocked",type=integer,JSONPath=`.status.totalBlocked`
// +kubebuilder:printcolumn:name="Rebalancing",type=string,JSONPath=`.status.conditions[?(@.type=="Rebalancing")].reason`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type RolePolicy struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec RolePolicySpec `json:"spec"`

	// Status is written by role-controller, and absent without it.
	// +optional
	Status RolePolicyStatus `json:"status,omitzero"`
}

// RolePolicySpec lists roles and the namespaces that they serve.
type RolePolicySpec struct {
	// Namespaces holds names or * globs. A glob never matches kube-system.
	// +kubebuilder:validation:MinItems=1
	Namespaces []string `json:"namespaces"`
	// Roles are tried in order; a pod takes the first that matches.
	// +listType=map
	// +listMapKey=name
	Roles []Role `json:"roles,omitempty"`

	// Rebalance lets role-controller move the policy's pods. Without it, no pod is ever moved.
	Rebalance *Rebalance `json:"rebalance,omitempty"`
}

// Role ties a set of pods to a set of nodes.
//
// +kubebuilder:validation:XValidation:rule="!has(self.dedicated) || !self.dedicated || (has(self.nodeSelectors) && size(self.nodeSelectors) > 0)",message="a dedicated role needs nodeSelectors",fieldPath=".nodeSelectors",reason=FieldValueRequired
type Role struct {
	// Name is what the pod label role-scheduler.dev/role refers to.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
	// Workloads holds workload names or * globs.
	Workloads []string `json:"workloads,omitempty"`
	// PodSelector selects pods by label. Where workloads is given too, both must match.
	PodSelector *metav1.LabelSelector `json:"podSelector,omitempty"`
	// NodeSelectors give the role to each node that matches any of them. None means every node.
	NodeSelectors []metav1.LabelSelector `json:"nodeSelectors,omitempty"`
	// Tolerations count as the pod's own.
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`
	// Dedicated keeps other pods off the role's nodes. It needs nodeSelectors.
	Dedicated bool `json:"dedicated,omitempty"`
	// SpreadOver lists the node labels along which replicas are spread, most important first.
	// The default is hostname, then zone; an empty list turns spreading off.
	// +optional
	// +listType=atomic
	// +kubebuilder:default={"kubernetes.io/hostname","topology.kubernetes.io/zone"}
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.exists_one(b, a == b))",message="must not repeat a key"
	SpreadOver []string `json:"spreadOver,omitzero"`
	// Prefer lists selectors of nodes to try first, best first. It never makes a pod wait.
	Prefer []metav1.LabelSelector `json:"prefer,omitempty"`
	// PreferFirst ranks node preferences above the pod's preferred pod affinity and anti-affinity.
	PreferFirst bool `json:"preferFirst,omitempty"`

	// Shares say how many of a workload's replicas belong on some of the role's nodes. An earlier
	// one wins a conflict. They never make a pod wait.
	// +listType=atomic
	Shares []Share `json:"shares,omitempty"`

	// SpreadScope widens what counts as a workload's replicas. Workload also spreads the pods of a Job.
	// Role counts all the role's pods in a namespace as one workload, for spread and for shares.
	SpreadScope SpreadScope `json:"spreadScope,omitempty"`

	// Pack picks the fullest of the nodes that are equally good, so that other nodes empty.
	Pack bool `json:"pack,omitempty"`

	// OrderScaleDown has role-controller set deletion costs, so that a ReplicaSet that shrinks keeps its best pods.
	OrderScaleDown bool `json:"orderScaleDown,omitempty"`
}

// Share bounds the replicas on some nodes. It has either atLeast or atMost.
type Share struct {
	// Nodes selects the share's nodes.
	Nodes *metav1.LabelSelector `json:"nodes"`

	// AtLeast is a number of replicas, or a percentage, which is rounded up.
	AtLeast *intstr.IntOrString `json:"atLeast,omitempty"`

	// AtMost is a number of replicas, or a percentage, which is rounded down.
	AtMost *intstr.IntOrString `json:"atMost,omitempty"`
}

// SpreadScope says which pods are replicas of each other.
// +kubebuilder:validation:Enum="";Workload;Role
type SpreadScope string

// The scopes. With none, the replicas are the pods of one controller, and a Job's are not spread.
const (
	SpreadScopeWorkload SpreadScope = "Workload"
	SpreadScopeRole     SpreadScope = "Role"
)

// RolePolicyList is a list of RolePolicy.
//
// +kubebuilder:object:root=true
type RolePolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []RolePolicy `json:"items"`
}

// RoleFitArgs configures the RoleFit plugin.
//
// +kubebuilder:object:root=true
type RoleFitArgs struct {
	metav1.TypeMeta `json:",inline"`

	// RequireRole makes a pod with no role wait.
	RequireRole bool `json:"requireRole,omitempty"`
}
