package report

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The runs of a report, in the order in which it lists them.
const (
	// RunRecorded is the input as it is.
	RunRecorded = "recorded"
	// RunStock is the default profile on the pods as written.
	RunStock = "stock"
	// RunStockRendered is the default profile on effective pods.
	RunStockRendered = "stock-rendered"
	// RunRoleScheduler is the role-scheduler profile on the pods as written.
	RunRoleScheduler = "role-scheduler"
)

// RunNames returns the names of all runs.
func RunNames() []string {
	return []string{RunRecorded, RunStock, RunStockRendered, RunRoleScheduler}
}

// Report is the outcome of a simulation.
type Report struct {
	metav1.TypeMeta `json:",inline"`

	Input Input       `json:"input"`
	Nodes []Node      `json:"nodes"`
	Runs  []RunReport `json:"runs"`
	// Afresh is set where running pods were lifted and placed again. A pod on another node is then no move that a cluster would make.
	Afresh bool `json:"afresh,omitempty"`
}

// Node is a node of the simulated cluster.
type Node struct {
	Name string `json:"name"`
	// Pool is the node's pool, by a cloud's label for that, or else its roles.
	Pool string `json:"pool,omitempty"`
	Zone string `json:"zone,omitempty"`
	// CapacityType is spot or on-demand, where a label tells.
	CapacityType string `json:"capacityType,omitempty"`
	// Roles holds the roles that select the node.
	Roles  []string `json:"roles,omitempty"`
	Taints []string `json:"taints,omitempty"`
}

// NodeLoad is a node as one run has it, with what its pods request.
type NodeLoad struct {
	Node
	CPUMillis   Usage `json:"cpuMillis"`
	MemoryBytes Usage `json:"memoryBytes"`
	Pods        Usage `json:"pods"`
	// UnknownRequests counts the pods that come from a kubectl table, which gives no requests.
	UnknownRequests int `json:"unknownRequests,omitempty"`
}

// Usage is how much of one resource of a node is requested.
type Usage struct {
	Requested int64 `json:"requested"`
	// Allocatable is nil where the input does not give it.
	Allocatable *int64 `json:"allocatable,omitempty"`
}

// RunReport is the cluster at the end of one run.
type RunReport struct {
	Name      string           `json:"name"`
	Summary   Summary          `json:"summary"`
	Latency   Latency          `json:"latency"`
	Pods      []Pod            `json:"pods"`
	Workloads []WorkloadReport `json:"workloads"`
	Nodes     []NodeLoad       `json:"nodes"`
	// BlockingBudgets holds the disruption budgets that stand in the way of a drain.
	BlockingBudgets []Budget `json:"blockingBudgets,omitempty"`
	// Preemptions holds the pods that gave way to others, in order.
	Preemptions []Preemption `json:"preemptions,omitempty"`
}

// Preemption is a pod that gave way to one of higher priority.
type Preemption struct {
	Namespace string `json:"namespace"`
	Pod       string `json:"pod"`
	Workload  string `json:"workload"`
	Role      string `json:"role,omitempty"`
	// Node is the node that it left.
	Node string `json:"node"`
	// By is the pod that displaced it, as NAMESPACE/NAME.
	By string `json:"by"`
	// Budgets names the disruption budgets that this breaks.
	Budgets []string `json:"budgets,omitempty"`
	// Successor is the node of the pod that replaces it. It is empty if that pod is pending, or if there is none.
	Successor string `json:"successor"`
	// Gone is set where no pod replaces it.
	Gone bool `json:"gone,omitempty"`
}

// Budget is a PodDisruptionBudget that allows fewer evictions at once than a drain needs.
type Budget struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Allowed   int    `json:"allowed"`
	Evicted   int    `json:"evicted"`
	// ForGood is set where waiting for replacement pods would not help.
	ForGood bool `json:"forGood"`
	// Overlaps is set where another budget guards one of those pods too. The Eviction API then refuses it, whatever both allow.
	Overlaps bool `json:"overlaps,omitempty"`
}

// Summary counts pods, except for Uneven and OffShare, which count workloads.
type Summary struct {
	Placed     int `json:"placed"`
	Pending    int `json:"pending"`
	Misplaced  int `json:"misplaced"`
	Intruders  int `json:"intruders"`
	Uneven     int `json:"uneven"`
	Unenforced int `json:"unenforced"`
	// OffShare counts once the workloads that a role pools into one.
	OffShare int `json:"offShare"`
	// Refused counts the pods that a ResourceQuota would not let be created.
	Refused int `json:"refused"`
	// Preempted counts the pods that gave way to others.
	Preempted int `json:"preempted"`
	// Blocked counts the pods that a drain can never evict.
	Blocked int `json:"blocked"`
	// Unchecked counts the pods on nodes whose labels the input does not give.
	Unchecked int `json:"unchecked"`
}

// Latency describes a run's scheduling cycles. It is zero where there were none.
type Latency struct {
	P50Ms         float64 `json:"p50Ms"`
	P99Ms         float64 `json:"p99Ms"`
	PodsPerSecond float64 `json:"podsPerSecond"`
}

// Pod is a pod that is alive at the end of a run.
type Pod struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Workload  string `json:"workload"`
	Role      string `json:"role"`
	// Node is empty for a pending pod, and Reason then says why.
	Node   string `json:"node"`
	Reason string `json:"reason"`
	// From is the node that the input has the pod on, where the run took it off that node.
	From string `json:"from,omitempty"`
	// New is set where the run gave a node to a pod that the input has on none.
	New bool `json:"new,omitempty"`
	// Misplaced is set on a node without the pod's role.
	Misplaced bool `json:"misplaced,omitempty"`
	// Intruder is set on a dedicated node that would refuse a pod that is not misplaced.
	Intruder bool `json:"intruder,omitempty"`
	// Unenforced is set where a live cluster would ignore the pod's role.
	Unenforced bool `json:"unenforced,omitempty"`
	// Blocked says why a drain can never evict the pod.
	Blocked string `json:"blocked,omitempty"`
	// Unchecked is set on a node whose labels the input does not give.
	Unchecked bool `json:"unchecked,omitempty"`
	// Stuck is set, in an outage, for a pod that nothing replaces until it is removed by force.
	Stuck bool `json:"stuck,omitempty"`
	// AfterForce is the node that a stuck pod's successor would then find, if any.
	AfterForce string `json:"afterForce,omitempty"`
}

// WorkloadReport tells how a workload's placed pods are spread.
type WorkloadReport struct {
	Namespace string         `json:"namespace"`
	Name      string         `json:"name"`
	Kind      string         `json:"kind"`
	PerNode   map[string]int `json:"perNode"`
	// PerZone leaves out the nodes that have no zone.
	PerZone map[string]int `json:"perZone"`
	// EmptyZones names, for an uneven workload, the zones with a node that it may use and none of its pods.
	EmptyZones []string `json:"emptyZones,omitempty"`
	// Even is false where a replica, lifted off its node, would move for the sake of spread.
	Even bool `json:"even"`
	// LowestReady is the fewest ready pods that it had during the what-ifs.
	LowestReady int `json:"lowestReady"`
	// NotCreated counts the pods that an ordered StatefulSet holds back behind one that is not ready.
	NotCreated int `json:"notCreated,omitempty"`
	// Refused counts the pods that a ResourceQuota would not let be created, and Refusal says why.
	Refused int    `json:"refused,omitempty"`
	Refusal string `json:"refusal,omitempty"`
	// Shares holds the shares of the workload's role, where they serve it.
	Shares []Share `json:"shares,omitempty"`
	// OffShare is set where one does not hold, and no earlier one overrules it.
	OffShare bool `json:"offShare,omitempty"`
	// PooledBy is the role, as policy/name, whose shares count the workload as one with its others in the namespace.
	PooledBy string `json:"pooledBy,omitempty"`
	// BlockingBudgets names those of the run's blocking budgets that cover its pods.
	BlockingBudgets []string `json:"blockingBudgets,omitempty"`
}

// Share tells how a workload stands with one share.
type Share struct {
	// Share is the share in words.
	Share string `json:"share"`
	// Have counts the replicas on its nodes, and Want is the least or the most that it asks for.
	Have  int  `json:"have"`
	Want  int  `json:"want"`
	Holds bool `json:"holds"`
}

// Run returns the report's run of that name, or nil.
func (r *Report) Run(name string) *RunReport {
	for i := range r.Runs {
		if r.Runs[i].Name == name {
			return &r.Runs[i]
		}
	}
	return nil
}
