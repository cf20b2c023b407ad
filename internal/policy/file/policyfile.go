// Package file reads a RolePolicy strictly, and explains each mistake by file, line and field.
package file

import (
	"encoding/json"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

const kind = "RolePolicy"

// Decode reads, defaults and validates one UTF-8 YAML or JSON document, which starts at line
// firstLine of the file source; with firstLine 0, errors name no lines. The error has one line for
// each mistake.
func Decode(source string, firstLine int, text []byte) (*v1alpha1.RolePolicy, error) {
	root, syntax := parse(text)
	if syntax != nil {
		return nil, describe(source, firstLine, []problem{*syntax})
	}
	policy := &v1alpha1.RolePolicy{}
	d := newDocument(len(text))
	decode(d, root, nil, policy)
	if !d.tooLarge() {
		policy.Default()
		d.reportInvalid(append(validateType(policy), policy.Validate()...))
	}
	if len(d.problems) > 0 {
		return nil, describe(source, firstLine, d.problems)
	}
	return policy, nil
}

func validateType(policy *v1alpha1.RolePolicy) field.ErrorList {
	return append(
		validateConstant("apiVersion", policy.APIVersion, v1alpha1.SchemeGroupVersion.String()),
		validateConstant("kind", policy.Kind, kind)...)
}

func validateConstant(name, got, want string) field.ErrorList {
	switch got {
	case want:
		return nil
	case "":
		return field.ErrorList{field.Required(field.NewPath(name), fmt.Sprintf("must be %q", want))}
	}
	return field.ErrorList{field.Invalid(field.NewPath(name), got, fmt.Sprintf("did you mean %q?", want))}
}

// FromUnstructured converts and defaults a policy from the API server, without validating it.
// The policy is never nil: beside an error it holds the metadata, the namespaces that could be
// read and the roles that have no mistake, so that the caller knows which pods must wait.
//
// An unknown field in the spec is an error, as it may be a rule that would go unenforced.
func FromUnstructured(object *unstructured.Unstructured) (*v1alpha1.RolePolicy, error) {
	policy := &v1alpha1.RolePolicy{}
	policy.SetGroupVersionKind(v1alpha1.SchemeGroupVersion.WithKind(kind))
	policy.Name, policy.UID = object.GetName(), object.GetUID()
	policy.ResourceVersion, policy.Generation = object.GetResourceVersion(), object.GetGeneration()
	policy.Labels, policy.Annotations = object.GetLabels(), object.GetAnnotations()
	policy.CreationTimestamp, policy.DeletionTimestamp = object.GetCreationTimestamp(), object.GetDeletionTimestamp()

	source := kind + " " + policy.Name
	spec, err := json.Marshal(object.Object["spec"])
	if err != nil {
		return policy, fmt.Errorf("%s: spec: %w", source, err)
	}
	root, syntax := parseJSON(spec)
	if syntax != nil {
		return policy, describe(source, 0, []problem{*syntax})
	}
	d := newDocument(len(spec))
	decode(d, root, field.NewPath("spec"), &policy.Spec)
	policy.Default()
	if len(d.problems) == 0 {
		return policy, nil
	}
	policy.Spec.Roles = intact(policy.Spec.Roles, field.NewPath("spec", "roles"), d.problems)
	policy.Spec.Namespaces = intact(policy.Spec.Namespaces, field.NewPath("spec", "namespaces"), d.problems)
	return policy, describe(source, 0, d.problems)
}

// SameSpec reports whether two versions of a stored policy ask for the same.
func SameSpec(a, b *unstructured.Unstructured) bool {
	return a.GetUID() == b.GetUID() && reflect.DeepEqual(a.Object["spec"], b.Object["spec"])
}

// intact returns the items of the list at path that hold none of the problems.
func intact[T any](items []T, path *field.Path, problems []problem) []T {
	damaged := sets.New[string]()
	for _, p := range problems {
		damaged.Insert(enclosingPaths(p.path)...)
	}
	var kept []T
	for i, item := range items {
		if !damaged.Has(path.Index(i).String()) {
			kept = append(kept, item)
		}
	}
	return kept
}
