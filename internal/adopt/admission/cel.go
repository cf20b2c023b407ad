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

func isGlob(pattern string) bool { return strings.Contains(pattern, "*") }

// matchesName tests a string against names and * globs. globGuard, if set, must hold for a glob to count.
func matchesName(subject string, patterns []string, globGuard string) string {
	var names, globs, conditions []string
	for _, pattern := range patterns {
		if isGlob(pattern) {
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

// A long list is spread over several variables. The API server sets up every variable for every
// evaluation, so they should be few. But the time to compile an expression grows with the square of
// the number of calls in it, so only constants go into large ones.
const (
	constantsBatchSize = maxExpression / 4
	codeBatchSize      = 1500
)

// addTexts returns an expression for a list of strings.
func (v *variables) addTexts(name string, texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = quote(text)
	}
	return v.addBatches(name, "%s", batches(quoted, constantsBatchSize))
}

// addList returns an expression for a list of expressions. Each part of it is put into format, at its %s.
func (v *variables) addList(name, format string, items []string) string {
	return v.addBatches(name, format, batches(items, codeBatchSize))
}

func (v *variables) addBatches(name, format string, all [][]string) string {
	var parts []string
	for i, batch := range all {
		parts = append(parts, v.add(name+strconv.Itoa(i), fmt.Sprintf(format, list(batch, verbatim))))
	}
	return concatenated(parts)
}

// concatenated joins lists by halves, as CEL limits how deep an expression may be.
func concatenated(lists []string) string {
	if len(lists) <= 2 {
		return joined(lists, " + ", "[]")
	}
	half := len(lists) / 2
	return "(" + concatenated(lists[:half]) + " + " + concatenated(lists[half:]) + ")"
}

// batches divides items into runs of about batchSize characters.
func batches(items []string, batchSize int) [][]string {
	var all [][]string
	size := 0
	for _, item := range items {
		size += len(item)
		if len(all) == 0 || size > batchSize {
			all, size = append(all, nil), len(item)
		}
		all[len(all)-1] = append(all[len(all)-1], item)
	}
	return all
}

func (v variables) checkSize() error {
	for _, variable := range v {
		if len(variable.Expression) > maxExpression {
			return fmt.Errorf("the CEL for %s would be over the API server's limit of %d characters; use globs, or split the role", variable.Name, maxExpression)
		}
	}
	return nil
}
