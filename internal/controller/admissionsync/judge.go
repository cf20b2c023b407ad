// Package admissionsync compares the cluster's admission policies with what rolectl admission would
// write for its RolePolicies, and keeps the two in step.
package admissionsync

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/role-scheduler/role-scheduler/internal/adopt/admission"
	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// State is what admission does to a new pod. Unless Installed is set, it does nothing.
type State struct {
	// Installed is set if the mutating policy exists and is bound.
	Installed bool
	// SetsScheduler is set if it sends the pods of a role to role-scheduler.
	SetsScheduler bool
	// Current is set if it gives pods the rules that the policies have now. No rules are current
	// while a policy is invalid.
	Current bool
}

// Enforces reports whether every new pod will follow its role. Spread and shares need the scheduler.
func (s State) Enforces() bool { return s.Installed && s.Current && s.SetsScheduler }

// Judge compares the live MutatingAdmissionPolicy and its binding with the policies. Either may be
// nil, and of version v1 or v1beta1, which have the same fields.
func Judge(set *policy.Set, mutating, binding *unstructured.Unstructured) State {
	if mutating == nil || binding == nil {
		return State{}
	}
	bound, _, _ := unstructured.NestedString(binding.Object, "spec", "policyName")
	if bound != mutating.GetName() {
		return State{}
	}
	var live admissionv1.MutatingAdmissionPolicy
	if runtime.DefaultUnstructuredConverter.FromUnstructured(mutating.Object, &live) != nil {
		return State{Installed: true}
	}
	return State{Installed: true, SetsScheduler: !admission.KeepsScheduler(&live), Current: isCurrent(set, &live)}
}

// isCurrent compares only the expressions, to which the API server adds no defaults.
func isCurrent(set *policy.Set, live *admissionv1.MutatingAdmissionPolicy) bool {
	if firstInvalid(set) != nil {
		return false
	}
	wanted, err := admission.MutatingPolicy(set, admission.Options{KeepScheduler: admission.KeepsScheduler(live)})
	same := equality.Semantic.DeepEqual
	return err == nil && same(wanted.Spec.Variables, live.Spec.Variables) &&
		same(wanted.Spec.MatchConditions, live.Spec.MatchConditions) && same(wanted.Spec.Mutations, live.Spec.Mutations)
}

func firstInvalid(set *policy.Set) error {
	for _, p := range set.Policies() {
		if p.Err != nil {
			return &policy.InvalidPolicyError{Policy: p}
		}
	}
	return nil
}
