package v1alpha1

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/role-scheduler/role-scheduler/internal/policy/limits"
)

const labelNameRule = "at most 63 letters, digits, '-', '_' or '.', with a letter or digit at each end"

// foreignOperators maps what tolerations and kubectl -l call an operator to a selector's word for it.
var foreignOperators = map[string]metav1.LabelSelectorOperator{
	"equal": metav1.LabelSelectorOpIn, "equals": metav1.LabelSelectorOpIn,
	"=": metav1.LabelSelectorOpIn, "==": metav1.LabelSelectorOpIn,
	"notequal": metav1.LabelSelectorOpNotIn, "notequals": metav1.LabelSelectorOpNotIn, "!=": metav1.LabelSelectorOpNotIn,
	"notexist": metav1.LabelSelectorOpDoesNotExist, "notexists": metav1.LabelSelectorOpDoesNotExist,
}

// validateSelector refuses what apimachinery's ValidateLabelSelector does, but gives each fault
// one short error, with its own path and a fix, in a fixed order.
func validateSelector(selector metav1.LabelSelector, path *field.Path) field.ErrorList {
	errs := validateLabels(selector.MatchLabels, path.Child("matchLabels"))
	if count := len(selector.MatchLabels); count > limits.Requirements {
		errs = append(errs, field.TooMany(path.Child("matchLabels"), count, limits.Requirements))
	}
	return append(errs, validateEach(selector.MatchExpressions, limits.Requirements, path.Child("matchExpressions"), validateRequirement)...)
}

func validateRequirement(requirement metav1.LabelSelectorRequirement, path *field.Path) field.ErrorList {
	errs := validateLabelKey(requirement.Key, path.Child("key"))
	values := path.Child("values")
	switch operator := requirement.Operator; operator {
	case metav1.LabelSelectorOpIn, metav1.LabelSelectorOpNotIn:
		if len(requirement.Values) == 0 {
			errs = append(errs, field.Required(values, fmt.Sprintf("operator %s needs values; Exists and DoesNotExist test the key alone", operator)))
		}
	case metav1.LabelSelectorOpExists, metav1.LabelSelectorOpDoesNotExist:
		if len(requirement.Values) > 0 {
			errs = append(errs, field.Forbidden(values, fmt.Sprintf("operator %s takes no values; remove them, or use In or NotIn", operator)))
		}
	default:
		errs = append(errs, unknownOperator(operator, path.Child("operator"))...)
	}
	return append(errs, validateEach(requirement.Values, limits.Values, values, validateLabelValue)...)
}

func unknownOperator(operator metav1.LabelSelectorOperator, path *field.Path) field.ErrorList {
	if operator == "" {
		return field.ErrorList{field.Required(path, "use In, NotIn, Exists or DoesNotExist")}
	}
	if meant, ok := foreignOperators[strings.ToLower(string(operator))]; ok {
		return field.ErrorList{field.Invalid(path, string(operator), fmt.Sprintf("not a selector's operator; did you mean %q?", meant))}
	}
	return validateOneOf(operator, path,
		metav1.LabelSelectorOpIn, metav1.LabelSelectorOpNotIn, metav1.LabelSelectorOpExists, metav1.LabelSelectorOpDoesNotExist)
}

func validateLabels(labels map[string]string, path *field.Path) field.ErrorList {
	var errs field.ErrorList
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		errs = append(errs, validateLabelKey(key, path.Key(key))...)
		errs = append(errs, validateLabelValue(labels[key], path.Key(key))...)
	}
	return errs
}

func validateLabelKey(key string, path *field.Path) field.ErrorList {
	switch {
	case key == "":
		return field.ErrorList{field.Required(path, "give a label key")}
	case len(content.IsLabelKey(key)) == 0:
		return nil
	case strings.Contains(key, "="):
		return field.ErrorList{field.Invalid(path, key, "a key has no '='; give the key and the value apart")}
	}
	return field.ErrorList{field.Invalid(path, key, "a key must be "+labelNameRule+", after an optional lower-case DNS name and '/'")}
}

func validateLabelValue(value string, path *field.Path) field.ErrorList {
	if len(content.IsLabelValue(value)) == 0 {
		return nil
	}
	detail := "must be " + labelNameRule
	if strings.Contains(value, "*") {
		detail += "; globs work only in namespaces and workloads, and operator Exists matches any value"
	}
	return field.ErrorList{field.Invalid(path, value, detail)}
}
