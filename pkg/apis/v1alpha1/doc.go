// Package v1alpha1 holds RolePolicy and RoleFitArgs, with their defaults and validation.
//
// +groupName=role-scheduler.dev
// +kubebuilder:object:generate=true
package v1alpha1
