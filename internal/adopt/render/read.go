package render

import (
	"cmp"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/role-scheduler/role-scheduler/internal/adopt/render/yamledit"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

func below(path []string, keys ...string) []string { return slices.Concat(path, keys) }

// checkMappings makes sure that an edit never writes over a value of another shape.
func (o object) checkMappings(template []string) error {
	for _, path := range [][]string{
		{"metadata"},
		below(template, "metadata", "labels"), below(template, "metadata", "annotations"), below(template, "spec", "affinity"),
	} {
		for i := range path {
			if part := o.Get(path[:i+1]...); part.Kind() != yamledit.Mapping && part.Kind() != yamledit.Null {
				return o.fault(part, strings.Join(path[:i+1], ".")+" must be a mapping")
			}
		}
	}
	return nil
}

// readTemplate decodes only the fields that a role touches.
func (o object) readTemplate(path []string) (corev1.PodTemplateSpec, error) {
	var template corev1.PodTemplateSpec
	if applied := o.Get(below(path, "metadata", "annotations", v1alpha1.AppliedAnnotation)...); applied != nil {
		template.Annotations = map[string]string{v1alpha1.AppliedAnnotation: applied.Text()}
	}
	template.Spec.Affinity = &corev1.Affinity{}
	return template, cmp.Or(
		readField(o, below(path, "spec", "schedulerName"), &template.Spec.SchedulerName),
		readField(o, below(path, "spec", "tolerations"), &template.Spec.Tolerations),
		readField(o, below(path, "spec", "affinity", "nodeAffinity"), &template.Spec.Affinity.NodeAffinity),
	)
}

func readField[T any](o object, path []string, target *T) error {
	value := o.Get(path...)
	err := yamledit.Decode(value, target)
	if err == nil {
		return nil
	}
	name := strings.Join(path, ".")
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return o.fault(value, name+" holds a value that Kubernetes cannot read")
	}
	if mismatch.Field != "" {
		name += "." + mismatch.Field
	}
	return o.fault(value, name+" must be "+describe(mismatch.Type.Kind()))
}

func describe(kind reflect.Kind) string {
	switch kind {
	case reflect.String:
		return `text; quote a value such as "true" or "1"`
	case reflect.Slice:
		return "a list"
	case reflect.Struct:
		return "a mapping, or a list of mappings"
	case reflect.Bool:
		return "true or false"
	}
	return "a whole number"
}
