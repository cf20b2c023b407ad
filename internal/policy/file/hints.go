package file

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

var selectorType = reflect.TypeFor[metav1.LabelSelector]()

// synonyms are the words that people bring from other parts of Kubernetes, which no edit
// distance would find.
var synonyms = map[reflect.Type]map[string]string{
	reflect.TypeFor[v1alpha1.RolePolicySpec](): {"namespaceSelector": "namespaces", "rules": "roles", "deschedule": "rebalance"},
	reflect.TypeFor[v1alpha1.Rebalance]():      {"faults": "fix", "reasons": "fix", "after": "settle", "delay": "settle", "concurrency": "maxInFlight"},
	reflect.TypeFor[v1alpha1.Role](): {
		"role": "name", "deployments": "workloads", "components": "workloads", "pods": "workloads",
		"selector": "podSelector", "labelSelector": "podSelector",
		"nodes": "nodeSelectors", "nodeLabels": "nodeSelectors", "nodeAffinity": "nodeSelectors",
		"nodeSelectorTerms": "nodeSelectors", "affinity": "nodeSelectors",
		"taints": "tolerations", "exclusive": "dedicated", "preferred": "prefer", "preference": "prefer",
		"scope": "spreadScope", "split": "shares", "spread": "spreadOver", "topologyKey": "spreadOver", "topologySpreadConstraints": "spreadOver",
	},
	reflect.TypeFor[v1alpha1.Share](): {
		"min": "atLeast", "minimum": "atLeast", "minReplicas": "atLeast", "max": "atMost", "maximum": "atMost", "maxReplicas": "atMost",
		"nodeSelector": "nodes", "nodeSelectors": "nodes", "selector": "nodes",
	},
	reflect.TypeFor[corev1.Toleration]():               {"name": "key", "taint": "key", "op": "operator", "seconds": "tolerationSeconds"},
	reflect.TypeFor[metav1.LabelSelectorRequirement](): {"name": "key", "label": "key", "op": "operator"},
	selectorType: {"labels": "matchLabels", "expressions": "matchExpressions"},
}

func (d *document) reportUnknown(unknown entry, siblings []entry, owner reflect.Type, path *field.Path) {
	names, _ := fieldsOf(owner)
	unset := slices.DeleteFunc(names, func(name string) bool {
		return slices.ContainsFunc(siblings, func(e entry) bool { return e.key.Value == name })
	})
	meant, hint := fieldHint(unknown, owner, unset)
	d.report(unknown.key, path.Child(unknown.key.Value), "unknown field"+hint)
	if meant != "" {
		d.lost.Insert(path.Child(meant).String())
	}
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
	names, _ := fieldsOf(owner)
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

// fieldsHolding lists the fields of owner that have a field called name. A line that is indented
// too little belongs under one of them.
func fieldsHolding(name string, owner reflect.Type) []string {
	names, types := fieldsOf(owner)
	return slices.DeleteFunc(names, func(home string) bool {
		inner := withoutPointer(types[home])
		if inner.Kind() == reflect.Slice {
			inner = inner.Elem()
		}
		_, innerTypes := fieldsOf(inner)
		return innerTypes[name] == nil
	})
}

// fieldsOf returns the JSON names of a struct's fields, in order, and their types.
func fieldsOf(t reflect.Type) (names []string, types map[string]reflect.Type) {
	if t.Kind() != reflect.Struct {
		return nil, nil
	}
	types = map[string]reflect.Type{}
	for f := range t.Fields() {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if name != "" {
			names, types[name] = append(names, name), f.Type
		} else if f.Anonymous {
			inlinedNames, inlinedTypes := fieldsOf(f.Type)
			names = append(names, inlinedNames...)
			maps.Copy(types, inlinedTypes)
		}
	}
	return names, types
}

func withoutPointer(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

// scalarStructs names the structs that are written as one value.
var scalarStructs = map[reflect.Type]string{
	reflect.TypeFor[metav1.Time]():        "a time such as 2006-01-02T15:04:05Z",
	reflect.TypeFor[metav1.Duration]():    "a duration such as 5m",
	reflect.TypeFor[intstr.IntOrString](): "a whole number or a percentage",
}

// wrongType explains a node that the type want does not accept.
func wrongType(node *yaml.Node, want reflect.Type) string {
	var expected, hint string
	switch kind := want.Kind(); {
	case scalarStructs[want] != "":
		expected = scalarStructs[want]
	case kind == reflect.Struct, kind == reflect.Map:
		expected, hint = "a mapping", mappingHint(node, want)
	case kind == reflect.Slice:
		expected, hint = "a list", listHint(node, want)
	case kind == reflect.String:
		expected, hint = "a string", stringHint(node)
	case kind == reflect.Bool:
		expected = "true or false"
		if _, quoted := asBoolean(node.Value); quoted {
			hint = "; remove the quotes"
		}
	default:
		expected, hint = "a whole number", integerHint(node)
	}
	return fmt.Sprintf("expected %s, got %s%s", expected, found(node), hint)
}

// isLoneItem reports whether a node that should be a list could be that list's only item.
func isLoneItem(node *yaml.Node, want reflect.Type) bool {
	if want.Kind() != reflect.Slice {
		return false
	}
	if want.Elem().Kind() == reflect.Struct {
		return node.Kind == yaml.MappingNode
	}
	return valueOf(node) == node.Value && !strings.Contains(node.Value, ",")
}

func listHint(node *yaml.Node, want reflect.Type) string {
	switch {
	case want.Elem().Kind() == reflect.String && node.Kind == yaml.ScalarNode:
		words := strings.Split(node.Value, ",")
		for i, word := range words {
			words[i] = strconv.Quote(strings.TrimSpace(word))
		}
		return "; write [" + strings.Join(words, ", ") + "]"
	case isLoneItem(node, want):
		return `; start each item with "- "`
	case want.Elem() == selectorType:
		return "; write [{matchLabels: {KEY: VALUE}}]"
	}
	return ""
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
	names, _ := fieldsOf(want)
	return "; its fields are " + strings.Join(names, ", ")
}

func stringHint(node *yaml.Node) string {
	switch {
	case isNull(node):
		return `; write "" for an empty one`
	case node.Kind == yaml.ScalarNode:
		return fmt.Sprintf("; quote it: %q", node.Value)
	}
	return ""
}

func integerHint(node *yaml.Node) string {
	if _, err := strconv.ParseInt(node.Value, 10, 64); err == nil && valueOf(node) == node.Value {
		return "; remove the quotes"
	}
	if duration, err := time.ParseDuration(node.Value); err == nil {
		return fmt.Sprintf("; did you mean %d?", int64(duration.Seconds()))
	}
	return ""
}
