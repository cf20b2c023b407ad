package v1alpha1

import "k8s.io/apimachinery/pkg/runtime/schema"

const (
	// GroupName is the API group of RolePolicy and RoleFitArgs.
	GroupName = "role-scheduler.dev"
	// SchedulerName is the spec.schedulerName of the pods that role-scheduler places.
	SchedulerName = "role-scheduler"
	// RoleLabel is the pod label that picks a role by name.
	RoleLabel = GroupName + "/role"
	// AppliedAnnotation records what applying a role added to a pod or a pod template.
	AppliedAnnotation = GroupName + "/applied"
)

var (
	// SchemeGroupVersion is the group and version of this package's types.
	SchemeGroupVersion = schema.GroupVersion{Group: GroupName, Version: "v1alpha1"}
	// RolePolicies is the resource under which the API server serves RolePolicy.
	RolePolicies = SchemeGroupVersion.WithResource("rolepolicies")
)
