package draft

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

const preamble = `# A draft: each role holds workloads that share node selectors and tolerations.
# Rename the roles, drop what should stay in the charts, and try it with simulate.
`

// YAML writes policies as a person would, with comments. It counts each role's nodes if there are any.
func YAML(policies []*v1alpha1.RolePolicy, nodes []*corev1.Node) (string, error) {
	var documents []string
	for _, p := range policies {
		compiled := policy.NewSet(p).Policies()[0]
		if compiled.Err != nil {
			return "", fmt.Errorf("the draft would not be a valid policy: %w", compiled.Err)
		}
		text := fmt.Sprintf("apiVersion: %s\nkind: RolePolicy\nmetadata: {name: %s}\nspec:\n  namespaces: %s\n  roles:\n",
			v1alpha1.SchemeGroupVersion, scalar(p.Name), scalars(p.Spec.Namespaces))
		for _, role := range compiled.Roles {
			text += roleText(role, nodes)
		}
		documents = append(documents, text)
	}
	return preamble + strings.Join(documents, "---\n"), nil
}

func roleText(role *policy.Role, nodes []*corev1.Node) string {
	lines := []string{"- name: " + scalar(role.Name)}
	if role.PodSelector != nil {
		lines = append(lines, "  podSelector: {}")
	} else {
		lines = append(lines, "  workloads: "+scalars(role.Workloads))
	}
	add := func(heading string, items []string) {
		if len(items) > 0 {
			lines = append(lines, "  "+heading)
			for _, item := range items {
				lines = append(lines, "  - "+item)
			}
		}
	}
	heading := "nodeSelectors:"
	if len(nodes) > 0 {
		heading += fmt.Sprintf(" # %d of %d nodes", len(slices.DeleteFunc(slices.Clone(nodes), func(n *corev1.Node) bool { return !role.HasNode(n) })), len(nodes))
	}
	if add(heading, each(role.NodeSelectors, selectorText)); len(role.NodeSelectors) == 0 {
		lines = append(lines, "  # No nodeSelectors, so any node will do.")
	}
	add("tolerations:", each(role.Tolerations, tolerationText))
	add("prefer:", each(role.Prefer, selectorText))
	return "  " + strings.Join(lines, "\n  ") + "\n"
}

func each[T any](items []T, write func(T) string) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = write(item)
	}
	return texts
}

var (
	plainScalar = regexp.MustCompile(`^[A-Za-z][\w./-]*$`)
	// notAString holds the words that YAML 1.1 reads as something else.
	notAString = regexp.MustCompile(`(?i)^(y|n|yes|no|on|off|true|false|null)$`)
)

func scalar(text string) string {
	if plainScalar.MatchString(text) && !notAString.MatchString(text) {
		return text
	}
	return strconv.QuoteToASCII(text)
}

func scalars(texts []string) string { return "[" + strings.Join(each(texts, scalar), ", ") + "]" }

func mapping(entries []string) string { return "{" + strings.Join(entries, ", ") + "}" }

func selectorText(selector metav1.LabelSelector) string {
	var parts []string
	if len(selector.MatchLabels) > 0 {
		parts = append(parts, "matchLabels: "+mapping(each(slices.Sorted(maps.Keys(selector.MatchLabels)), func(key string) string {
			return scalar(key) + ": " + scalar(selector.MatchLabels[key])
		})))
	}
	if len(selector.MatchExpressions) > 0 {
		parts = append(parts, "matchExpressions: ["+strings.Join(each(selector.MatchExpressions, func(r metav1.LabelSelectorRequirement) string {
			entries := []string{"key: " + scalar(r.Key), "operator: " + string(r.Operator)}
			if len(r.Values) > 0 {
				entries = append(entries, "values: "+scalars(r.Values))
			}
			return mapping(entries)
		}), ", ")+"]")
	}
	return strings.Join(parts, "\n      ")
}

func tolerationText(t corev1.Toleration) string {
	entries := []string{"key: " + scalar(t.Key)}
	if t.Operator == corev1.TolerationOpExists {
		entries = append(entries, "operator: Exists")
	} else if t.Value != "" {
		entries = append(entries, "value: "+scalar(t.Value))
	}
	if t.Effect != "" {
		entries = append(entries, "effect: "+string(t.Effect))
	}
	if t.TolerationSeconds != nil {
		entries = append(entries, fmt.Sprint("tolerationSeconds: ", *t.TolerationSeconds))
	}
	return mapping(entries)
}
