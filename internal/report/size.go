package report

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// SizeReport tells which nodes to add and to remove, for the lowest cost that was found.
type SizeReport struct {
	metav1.TypeMeta `json:",inline"`

	Input Input `json:"input"`
	// Survive is the label of whose domains any one may be lost, or none.
	Survive string     `json:"survive"`
	Cost    Cost       `json:"cost"`
	Pools   []PoolSize `json:"pools"`
	Add     []Addition `json:"add"`
	Remove  []string   `json:"remove"`
	// Kept says why the nodes that look spare must stay.
	Kept []KeptNode `json:"kept"`
	// Unplaceable holds the pods that no node could take.
	Unplaceable []Unplaceable `json:"unplaceable"`
	// Unmet holds the parts of the check that no number of nodes would pass, and so were left out.
	Unmet []string `json:"unmet"`
	// Tied holds the workloads that their own rules or volumes tie to one domain, so that no node helps once it is lost.
	Tied []string `json:"tied"`
	// Replay holds the what-if flags that make the answer in diff.
	Replay []string `json:"replay"`
	// Checked counts the answers that were simulated. CutShort is set where the search was stopped.
	Checked  int  `json:"checked"`
	CutShort bool `json:"cutShort,omitempty"`
}

// The units of a Cost.
const (
	UnitPrice = "price"
	UnitCPU   = "cpu"
)

// Cost is that of all nodes, for an hour or in CPUs.
type Cost struct {
	Unit   string  `json:"unit"`
	Before float64 `json:"before"`
	After  float64 `json:"after"`
	// LowerBound is a cost that no answer can go below.
	LowerBound float64 `json:"lowerBound"`
}

// PoolSize counts a pool's nodes of one type in one zone.
type PoolSize struct {
	Name   string `json:"name"`
	Type   string `json:"type"`
	Zone   string `json:"zone"`
	Spot   bool   `json:"spot,omitempty"`
	Before int    `json:"before"`
	After  int    `json:"after"`
}

// Addition is some new nodes that are alike.
type Addition struct {
	Pool  string `json:"pool"`
	Type  string `json:"type"`
	Zone  string `json:"zone"`
	Spot  bool   `json:"spot,omitempty"`
	Count int    `json:"count"`
	// Like is what --add-nodes takes for them: a node's name, or POOL/TYPE/ZONE.
	Like string `json:"like"`
}

// KeptNode is a node that must stay.
type KeptNode struct {
	Node    string `json:"node"`
	Message string `json:"message"`
	// Pods holds those that a drain would harm. They cost at most Cost, which is the node's.
	Pods []string `json:"pods,omitempty"`
	Cost float64  `json:"cost"`
}

// Unplaceable is a pod that stays without a node, whatever is added.
type Unplaceable struct {
	Namespace string `json:"namespace"`
	Pod       string `json:"pod"`
	Workload  string `json:"workload"`
	Message   string `json:"message"`
}
