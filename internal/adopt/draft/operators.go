package draft

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

const (
	postgresLabel = "cnpg.io/cluster"
	// poolerLabel marks CloudNativePG's connection poolers, which have postgresLabel but a placement of their own.
	poolerLabel = "cnpg.io/poolerName"
)

// lastingLabels are on all pods of something whose workloads' names come and go. Knative makes a
// Deployment for each revision, and CloudNativePG makes each instance's volume from a Job.
var lastingLabels = []string{"serving.knative.dev/service", "serving.knative.dev/configuration", postgresLabel}

// handle is how a role picks a workload: by the value of a label, or, where label is empty, by its name.
type handle struct{ label, value string }

func handleOf(name string, podLabels map[string]string) handle {
	for _, label := range lastingLabels {
		if podLabels[label] != "" && podLabels[poolerLabel] == "" {
			return handle{label: label, value: podLabels[label]}
		}
	}
	return handle{value: name}
}

// pick makes the role take the workloads that have one of the values.
func pick(role *v1alpha1.Role, label string, values []string, hasPoolers bool) {
	slices.Sort(values)
	if label == "" {
		role.Workloads = values
		return
	}
	selector := &metav1.LabelSelector{}
	if len(values) == 1 {
		selector.MatchLabels = map[string]string{label: values[0]}
	} else {
		selector.MatchExpressions = []metav1.LabelSelectorRequirement{{Key: label, Operator: metav1.LabelSelectorOpIn, Values: values}}
	}
	if label == postgresLabel && hasPoolers {
		noPooler := metav1.LabelSelectorRequirement{Key: poolerLabel, Operator: metav1.LabelSelectorOpDoesNotExist}
		selector.MatchExpressions = append(selector.MatchExpressions, noPooler)
	}
	role.Workloads, role.PodSelector = nil, selector
}
