package report

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/fault"
)

// MovePlan lists, in order, the fewest moves that mend a cluster.
type MovePlan struct {
	metav1.TypeMeta `json:",inline"`

	Input   Input         `json:"input"`
	Before  Summary       `json:"before"`
	After   Summary       `json:"after"`
	Moves   []PlannedMove `json:"moves"`
	Blocked []BlockedPod  `json:"blocked"`
	// More is set where planning again afterwards would give further moves.
	More bool `json:"more,omitempty"`
	// Assumes says what has to be true of the cluster before the commands are run.
	Assumes []string `json:"assumes,omitempty"`
}

// PlannedMove is a pod that goes to another node.
type PlannedMove struct {
	Namespace string     `json:"namespace"`
	Pod       string     `json:"pod"`
	Workload  string     `json:"workload"`
	From      string     `json:"from"`
	To        string     `json:"to"`
	Reason    fault.Kind `json:"reason"`
	How       How        `json:"how"`
	// RequestsNode is set where the replacement waits for an autoscaler. To is then empty.
	RequestsNode bool `json:"requestsNode,omitempty"`
	// Command makes the move and waits for it, in a POSIX shell.
	Command string `json:"command"`
}

// BlockedPod is a pod that has a fault and stays.
type BlockedPod struct {
	Namespace string         `json:"namespace"`
	Pod       string         `json:"pod"`
	Workload  string         `json:"workload"`
	Node      string         `json:"node"`
	Reason    fault.Kind     `json:"reason"`
	Obstacle  fault.Obstacle `json:"obstacle"`
	// Message says what stands in the way, and what would unblock the pod.
	Message string `json:"message"`
}

// How is the way in which a pod is moved.
type How string

// The ways.
const (
	// Surge starts the replacement first, and evicts the old pod once that is available.
	Surge How = "surge"
	// Evict stops the pod first.
	Evict How = "evict"
)

// Target names the node that a move goes to, for people. A move that asks for a node has none yet.
func Target(to string) string { return cmp.Or(to, "a new node") }
