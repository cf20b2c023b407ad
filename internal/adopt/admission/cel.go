package admission

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// maxExpression is the longest expression that the API server's CEL parser takes.
const maxExpression = 100_000

// quote is the only way by which a policy's text gets into CEL.
func quote(text string) string { return strconv.QuoteToASCII(text) }

func list[T any](items []T, write func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = write(item)
	}
	return "[" + strings.Join(texts, ", ") + "]"
}

// fields is a map literal. CEL wants one type for all its values, so each is made dynamic.
type fields map[string]string

func (f fields) String() string {
	var entries []string
	for _, key := range slices.Sorted(maps.Keys(f)) {
		entries = append(entries, fmt.Sprintf("%s: dyn(%s)", quote(key), f[key]))
	}
	return "{" + strings.Join(entries, ", ") + "}"
}

func allOf(conditions ...string) string { return joined(conditions, " && ", "true") }

func anyOf(conditions ...string) string { return joined(conditions, " || ", "false") }

func joined(conditions []string, operator, none string) string {
	switch len(conditions) {
	case 0:
		return none
	case 1:
		return conditions[0]
	}
	return "(" + strings.Join(conditions, operator) + ")"
}

// matchesName tests a string against names and * globs. globGuard, if set, must hold for a glob to count.
func matchesName(subject string, patterns []string, globGuard string) string {
	var names, globs, conditions []string
	for _, pattern := range patterns {
		if strings.Contains(pattern, "*") {
			globs = append(globs, strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*"))
		} else {
			names = append(names, pattern)
		}
	}
	if len(names) > 0 {
		conditions = append(conditions, subject+" in "+list(names, quote))
	}
	if len(globs) > 0 {
		match := subject + ".matches(" + quote("(?s)^("+strings.Join(globs, "|")+")$") + ")"
		if globGuard != "" {
			match = allOf(globGuard, match)
		}
		conditions = append(conditions, match)
	}
	return anyOf(conditions...)
}

// matchesLabels tests a map of labels against a selector.
func matchesLabels(labels string, selector metav1.LabelSelector) string {
	var conditions []string
	hasValue := func(key string, values ...string) string {
		return fmt.Sprintf("(%s in %s && %[2]s[%[1]s] in %[3]s)", quote(key), labels, list(values, quote))
	}
	for _, key := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
		conditions = append(conditions, hasValue(key, selector.MatchLabels[key]))
	}
	for _, requirement := range selector.MatchExpressions {
		hasKey := "(" + quote(requirement.Key) + " in " + labels + ")"
		conditions = append(conditions, map[metav1.LabelSelectorOperator]string{
			metav1.LabelSelectorOpIn:           hasValue(requirement.Key, requirement.Values...),
			metav1.LabelSelectorOpNotIn:        "!" + hasValue(requirement.Key, requirement.Values...),
			metav1.LabelSelectorOpExists:       hasKey,
			metav1.LabelSelectorOpDoesNotExist: "!" + hasKey,
		}[requirement.Operator])
	}
	return allOf(conditions...)
}

// variables is a policy's list of variables, each of which may use the earlier ones.
type variables []admissionv1.Variable

// add returns the expression that reads the new variable.
func (v *variables) add(name, expression string) string {
	*v = append(*v, admissionv1.Variable{Name: name, Expression: strings.TrimSpace(expression)})
	return "variables." + name
}

func (v variables) checkSize() error {
	for _, variable := range v {
		if len(variable.Expression) > maxExpression {
			return fmt.Errorf("the CEL for %s would be over the API server's limit of %d characters; use globs, or split the role", variable.Name, maxExpression)
		}
	}
	return nil
}
