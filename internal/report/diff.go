package report

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/fault"
)

// ChangeReport compares a cluster after a change with the same cluster left alone.
type ChangeReport struct {
	metav1.TypeMeta `json:",inline"`

	Input  Input        `json:"input"`
	Before Summary      `json:"before"`
	After  Summary      `json:"after"`
	Worse  []Difference `json:"worse"`
	Better []Difference `json:"better"`
	// Downtime holds the workloads that have no ready replica at some moment of the change.
	Downtime []Downtime `json:"downtime"`
	// NotChecked names the parts of the change whose pods the simulation cannot follow.
	NotChecked []string `json:"notChecked,omitempty"`
}

// Difference is one way in which a workload is worse or better off.
type Difference struct {
	Type      fault.Kind `json:"type"`
	Namespace string     `json:"namespace"`
	Workload  string     `json:"workload"`
	// Pods is how many more, or fewer, pods it holds for. It is 0 where it holds for the workload as a whole.
	Pods    int    `json:"pods"`
	Message string `json:"message"`
}

// Downtime is a workload that a change takes down, if only for a while.
type Downtime struct {
	Namespace string `json:"namespace"`
	Workload  string `json:"workload"`
	Message   string `json:"message"`
}
