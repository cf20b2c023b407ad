package draft

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/adopt/render/yamledit"
	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

const preamble = `# A draft: each role holds workloads that share node selectors and tolerations.
# Rename the roles, drop what should stay in the charts, and try it with simulate.
`

// CountableNodes returns the nodes for YAML to count, which is none if some have unknown labels.
func CountableNodes(snap *cluster.Snapshot) []*corev1.Node {
	if len(snap.UnlabelledNodes) > 0 {
		return nil
	}
	return snap.Nodes
}

// YAML writes policies as a person would, with comments. It counts each role's nodes if there are any.
func YAML(policies []*v1alpha1.RolePolicy, nodes []*corev1.Node) (string, error) {
	var documents []string
	for _, p := range policies {
		compiled := policy.NewSet(p).Policies()[0]
		if compiled.Err != nil {
			return "", fmt.Errorf("the draft would not be a valid policy: %w", compiled.Err)
		}
		text := fmt.Sprintf("apiVersion: %s\nkind: RolePolicy\nmetadata: {name: %s}\nspec:\n  namespaces: %s\n  roles:\n",
			v1alpha1.SchemeGroupVersion, inline(p.Name), inline(p.Spec.Namespaces))
		for _, role := range compiled.Roles {
			text += roleText(role, nodes)
		}
		documents = append(documents, text)
	}
	return preamble + strings.Join(documents, "---\n"), nil
}

func roleText(role *policy.Role, nodes []*corev1.Node) string {
	lines := []string{"- name: " + inline(role.Name)}
	if role.PodSelector != nil {
		lines = append(lines, "  podSelector: "+inline(role.PodSelector))
	} else {
		lines = append(lines, "  workloads: "+inline(role.Workloads))
	}
	heading := "nodeSelectors:"
	if len(nodes) > 0 {
		own := slices.DeleteFunc(slices.Clone(nodes), func(node *corev1.Node) bool { return !role.HasNode(node) })
		heading += fmt.Sprintf(" # %d of %d nodes", len(own), len(nodes))
	}
	if len(role.NodeSelectors) == 0 {
		lines = append(lines, "  # No nodeSelectors, so any node will do.")
	}
	lines = slices.Concat(lines,
		listLines(heading, role.NodeSelectors, selectorText),
		listLines("tolerations:", role.Tolerations, tolerationText),
		listLines("prefer:", role.Prefer, selectorText),
	)
	return "  " + strings.Join(lines, "\n  ") + "\n"
}

func listLines[T any](heading string, items []T, write func(T) string) []string {
	if len(items) == 0 {
		return nil
	}
	lines := []string{"  " + heading}
	for _, item := range items {
		lines = append(lines, "  - "+write(item))
	}
	return lines
}

// inline writes a part of a policy as one line of YAML.
func inline[T any](part T) string {
	value, _ := yamledit.New(part) // Every part of a policy can be encoded.
	return value.String()
}

func selectorText(selector metav1.LabelSelector) string {
	var lines []string
	if len(selector.MatchLabels) > 0 {
		lines = append(lines, "matchLabels: "+inline(selector.MatchLabels))
	}
	if len(selector.MatchExpressions) > 0 {
		lines = append(lines, "matchExpressions: "+inline(selector.MatchExpressions))
	}
	return strings.Join(lines, "\n      ")
}

func tolerationText(toleration corev1.Toleration) string {
	if toleration.Operator == corev1.TolerationOpEqual {
		toleration.Operator = "" // The default.
	}
	return inline(toleration)
}
