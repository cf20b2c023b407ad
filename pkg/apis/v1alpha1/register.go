package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	// GroupName is the API group of RolePolicy and RoleFitArgs.
	GroupName = "role-scheduler.dev"
	// SchedulerName is the spec.schedulerName of the pods that role-scheduler places.
	SchedulerName = "role-scheduler"
	// ControllerName is the name under which role-controller owns fields and reports Events.
	ControllerName = "role-controller"
	// RoleLabel is the pod label that picks a role by name.
	RoleLabel = GroupName + "/role"
	// KeepsSchedulerLabel is "true" on the binding of an admission policy that leaves schedulerName alone.
	KeepsSchedulerLabel = GroupName + "/keeps-scheduler"
	// AppliedAnnotation records what applying a role added to a pod or a pod template.
	AppliedAnnotation = GroupName + "/applied"
	// PlacementAnnotation tells which policy, role and ranking rule placed a pod, and which
	// tolerations the scheduler added to it.
	PlacementAnnotation = GroupName + "/placement"
	// WrittenAnnotation tells what in a pod the scheduler wrote, and so the pod's successor will not have.
	WrittenAnnotation = GroupName + "/written"
	// RulesGate is the scheduling gate under which the scheduler may write a role's node affinity into a pod.
	RulesGate = GroupName + "/rules"
	// DoNotMoveAnnotation accepts a pod where it is, if it is "true" on the pod or its workload.
	DoNotMoveAnnotation = GroupName + "/do-not-move"
	// AllowDowntimeAnnotation is allowDowntime for one workload, if it is "true" on that or on the pod.
	AllowDowntimeAnnotation = GroupName + "/allow-downtime"
	// ReleasedAnnotation marks a pod in mid-move, and holds what is needed to call that move off.
	ReleasedAnnotation = GroupName + "/released"
)

var (
	// SchemeGroupVersion is the group and version of this package's types.
	SchemeGroupVersion = schema.GroupVersion{Group: GroupName, Version: "v1alpha1"}
	// RolePolicies is the resource under which the API server serves RolePolicy.
	RolePolicies = SchemeGroupVersion.WithResource("rolepolicies")
)

// AddToScheme registers this package's types and their defaults.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(SchemeGroupVersion, &RolePolicy{}, &RolePolicyList{}, &RoleFitArgs{})
	scheme.AddTypeDefaultingFunc(&RolePolicy{}, func(object any) {
		if policy, ok := object.(*RolePolicy); ok {
			policy.Default()
		}
	})
	metav1.AddToGroupVersion(scheme, SchemeGroupVersion)
	return nil
}
