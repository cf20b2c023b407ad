package file

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

var selectorType = reflect.TypeFor[metav1.LabelSelector]()

// synonyms are the words that people bring from other parts of Kubernetes, which no edit
// distance would find.
var synonyms = map[reflect.Type]map[string]string{
	reflect.TypeFor[v1alpha1.RolePolicySpec](): {"namespaceSelector": "namespaces", "rules": "roles"},
	reflect.TypeFor[v1alpha1.Role](): {
		"role": "name", "deployments": "workloads", "components": "workloads", "pods": "workloads",
		"selector": "podSelector", "labelSelector": "podSelector",
		"nodes": "nodeSelectors", "nodeLabels": "nodeSelectors", "nodeAffinity": "nodeSelectors",
		"nodeSelectorTerms": "nodeSelectors", "affinity": "nodeSelectors",
		"taints": "tolerations", "exclusive": "dedicated", "preferred": "prefer", "preference": "prefer",
		"spread": "spreadOver", "topologyKey": "spreadOver", "topologySpreadConstraints": "spreadOver",
	},
	reflect.TypeFor[corev1.Toleration]():               {"name": "key", "taint": "key", "op": "operator", "seconds": "tolerationSeconds"},
	reflect.TypeFor[metav1.LabelSelectorRequirement](): {"name": "key", "label": "key", "op": "operator"},
	selectorType: {"labels": "matchLabels", "expressions": "matchExpressions"},
}

// fieldHint guesses at an unknown field of owner. It returns the field that was meant, where one
// of the unset fields was, and the text to add to the error.
func fieldHint(unknown entry, owner reflect.Type, unset []string) (meant, hint string) {
	name := unknown.key.Value
	if meant, ok := message.Closest(name, unset); ok && !isOtherSelector(name, meant) {
		return meant, fmt.Sprintf("; did you mean %q?", meant)
	}
	if meant := synonyms[owner][name]; slices.Contains(unset, meant) {
		return meant, fmt.Sprintf("; did you mean %q?", meant)
	}
	if homes := fieldsHolding(name, owner); len(homes) > 0 {
		return homes[0] + "." + name, "; it belongs under " + strings.Join(homes, " or ")
	}
	if value := dealias(unknown.value); owner == selectorType && value.Kind == yaml.ScalarNode {
		return "", fmt.Sprintf("; a selector is not a plain label map: write matchLabels: {%q: %q}", name, value.Value)
	}
	names := fieldNames(owner)
	if hint := message.Hint(name, names); hint != "" {
		return "", hint
	}
	return "", "; the fields here are " + strings.Join(names, ", ")
}

// isOtherSelector reports a guess that is close in spelling but swaps pods for nodes.
func isOtherSelector(typed, guess string) bool {
	typed = strings.ToLower(typed)
	return strings.HasPrefix(typed, "node") && guess == "podSelector" || strings.HasPrefix(typed, "pod") && guess == "nodeSelectors"
}

// fieldsHolding lists the fields of owner that have a field called name: where a line that is
// indented too little belongs.
func fieldsHolding(name string, owner reflect.Type) []string {
	var homes []string
	for _, f := range fieldsOf(owner) {
		inner := owner.FieldByIndex(f.index).Type
		for inner.Kind() == reflect.Pointer || inner.Kind() == reflect.Slice {
			inner = inner.Elem()
		}
		if inner.Kind() == reflect.Struct && slices.Contains(fieldNames(inner), name) {
			homes = append(homes, f.name)
		}
	}
	return homes
}

func fieldNames(structType reflect.Type) []string {
	var names []string
	for _, f := range fieldsOf(structType) {
		names = append(names, f.name)
	}
	return names
}

// listHint explains a node that should have been a list, and reports whether it can stand as
// the list's only item.
func listHint(node *yaml.Node, item reflect.Type) (hint string, isItem bool) {
	switch {
	case item.Kind() == reflect.String && node.Kind == yaml.ScalarNode:
		words := strings.Split(node.Value, ",")
		for i, word := range words {
			words[i] = strconv.Quote(strings.TrimSpace(word))
		}
		return "; write [" + strings.Join(words, ", ") + "]", len(words) == 1 && tagOf(node) == stringTag
	case item.Kind() == reflect.Struct && node.Kind == yaml.MappingNode:
		return `; start each item with "- "`, true
	case item == selectorType:
		return "; write [{matchLabels: {KEY: VALUE}}]", false
	}
	return "", false
}

func mappingHint(node *yaml.Node, want reflect.Type) string {
	switch {
	case node.Kind == yaml.SequenceNode:
		return `; remove the "- " or the brackets`
	case want == selectorType:
		return "; write {matchLabels: {KEY: VALUE}}"
	case want.Kind() == reflect.Map:
		return "; write {KEY: VALUE}, with a space after the colon"
	}
	return "; its fields are " + strings.Join(fieldNames(want), ", ")
}

func integerHint(node *yaml.Node) string {
	if _, err := strconv.ParseInt(node.Value, 10, 64); err == nil {
		return "; remove the quotes"
	}
	if duration, err := time.ParseDuration(node.Value); err == nil {
		return fmt.Sprintf("; did you mean %d?", int64(duration.Seconds()))
	}
	return ""
}
