package report

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// What became of a node in a pod's cycle.
const (
	VerdictChosen  = "chosen"
	VerdictLost    = "lost"
	VerdictRefused = "refused"
)

// Explanation tells why a pod is where it is.
type Explanation struct {
	metav1.TypeMeta `json:",inline"`

	Input Input  `json:"input"`
	Run   string `json:"run"`
	Pod   Pod    `json:"pod"`
	// RunsOn is the node that the input has the pod on, whatever the run did with it.
	RunsOn string `json:"runsOn,omitempty"`
	// RunsOnFault says how that node breaks the policies, if it does.
	RunsOnFault string `json:"runsOnFault,omitempty"`
	// ExcludedBy names the pod's own rule that no node of its role meets.
	ExcludedBy string `json:"excludedBy,omitempty"`
	// Rule says what gave the pod its role, or why it has none.
	Rule string `json:"rule"`
	// Profile is the scheduler that Nodes speak for.
	Profile string `json:"profile"`
	// NotCreated is set for a pod that a quota refuses, or that its StatefulSet holds back.
	NotCreated bool `json:"notCreated,omitempty"`
	// Stayed is set for a pod that the run left on its node. Nodes then tell where it would go
	// if it were created again.
	Stayed bool `json:"stayed"`
	// Nodes is the cluster at the pod's turn, best first.
	Nodes []NodeVerdict `json:"nodes"`
	// Fixes holds the smallest sets of changes that place a pending pod. Each was simulated.
	Fixes []Fix `json:"fixes"`
	// Preemptions holds those in which the pod displaced another, or was displaced.
	Preemptions []Preemption `json:"preemptions,omitempty"`
}

// NodeVerdict is what became of one node.
type NodeVerdict struct {
	Node    string `json:"node"`
	Verdict string `json:"verdict"`
	// Filter is the plugin that refused the node.
	Filter string `json:"filter,omitempty"`
	// Rule names the ranking's rule by which the node lost.
	Rule   string `json:"rule,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// Fix is a set of changes, all of which together place a pending pod on a node.
type Fix struct {
	Node    string   `json:"node"`
	Changes []string `json:"changes"`
}
