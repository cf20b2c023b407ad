// Package whatif makes in a simulated cluster the changes that the what-if flags ask for.
package whatif

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"
)

// Changes holds the what-ifs, in the order in which they apply.
type Changes struct {
	AddNodes []NodeAddition
	Labels   []LabelChange
	Taints   []TaintChange
	Cordons  []string
	Drains   []string
	Scales   []Scale
	Rollouts []string
}

// NodeAddition adds Count empty copies of nodes.
type NodeAddition struct {
	// Like picks the nodes to copy, unless Node gives one. Each copy goes to the zone that has the
	// fewest of them, and is of the first one there.
	Like  string
	Node  *corev1.Node
	Count int
}

// LabelChange sets or removes a label on some nodes.
type LabelChange struct {
	Nodes      string
	Key, Value string
	Remove     bool
}

// TaintChange sets or removes a taint on some nodes. A removal with no effect is for every effect.
type TaintChange struct {
	Nodes  string
	Taint  corev1.Taint
	Remove bool
}

// Scale sets a workload's number of replicas.
type Scale struct {
	Workload string
	Replicas int
}

// The text of a change is the value of its flag.

func (addition NodeAddition) text() string {
	like := addition.Like
	if addition.Node != nil {
		like = cmp.Or(like, addition.Node.Name)
	}
	return fmt.Sprintf("%s=%d", like, addition.Count)
}

func (change LabelChange) text() string {
	if change.Remove {
		return change.Nodes + ":" + change.Key + "-"
	}
	return change.Nodes + ":" + change.Key + "=" + change.Value
}

func (change TaintChange) text() string {
	text := change.Nodes + ":" + change.Taint.ToString()
	if change.Remove {
		return text + "-"
	}
	return text
}

func (change Scale) text() string { return fmt.Sprintf("%s=%d", change.Workload, change.Replicas) }
