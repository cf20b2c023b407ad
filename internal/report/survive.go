package report

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// SurvivalReport tells what the loss of each domain of nodes would do.
type SurvivalReport struct {
	metav1.TypeMeta `json:",inline"`

	Input Input         `json:"input"`
	By    string        `json:"by"`
	Runs  []SurvivalRun `json:"runs"`
}

// SurvivalRun starts from the cluster at the end of one run.
type SurvivalRun struct {
	Name    string   `json:"name"`
	Outages []Outage `json:"outages"`
}

// Outage is the loss of one domain.
type Outage struct {
	// Domain is the label's value, and is empty for the nodes that have none.
	Domain string `json:"domain"`
	Nodes  int    `json:"nodes"`
	// Displaced counts the pods that need a new node.
	Displaced int `json:"displaced"`
	// Down names, as NAMESPACE/NAME, the workloads that lose every replica at once.
	Down []string `json:"down"`
	// SingleReplica and BadlySpread divide Down. No placement can save a workload that has one replica.
	// A badly spread one has several, and none of them is ready outside the domain.
	SingleReplica []string `json:"singleReplica"`
	BadlySpread   []string `json:"badlySpread"`
	// Stranded holds the pods that get no new node, or had none before the outage. Stuck holds those
	// that get one only once they are removed by force, and Moved those that get one by themselves.
	Stranded []Pod `json:"stranded"`
	Stuck    []Pod `json:"stuck"`
	Moved    []Pod `json:"moved"`
	// Preemptions holds the pods that give way to displaced ones.
	Preemptions []Preemption `json:"preemptions,omitempty"`
}
