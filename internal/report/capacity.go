package report

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// CapacityReport tells how many more replicas of a workload fit.
type CapacityReport struct {
	metav1.TypeMeta `json:",inline"`

	Input     Input  `json:"input"`
	Run       string `json:"run"`
	Namespace string `json:"namespace"`
	Workload  string `json:"workload"`
	// Placed and Pending count the replicas that the workload has already.
	Placed  int `json:"placed"`
	Pending int `json:"pending"`
	// More counts the further replicas that fit, and PerNode says where.
	More    int            `json:"more"`
	PerNode map[string]int `json:"perNode"`
	// Unbounded is set where the count was cut short, so that at least More fit.
	Unbounded bool `json:"unbounded"`
	// RunsOut names what ran out on most nodes. It is empty if no node ever was a candidate.
	RunsOut string `json:"runsOut"`
	// Refusals counts the nodes by why they refuse one more replica, shortages first.
	Refusals []Refusal `json:"refusals"`
}

// Refusal is a reason for which some nodes refuse a pod.
type Refusal struct {
	Reason string `json:"reason"`
	Nodes  int    `json:"nodes"`
	// Shortage is set where the node is right for the pod, but has no room.
	Shortage bool `json:"shortage"`
}
