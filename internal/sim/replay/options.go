package replay

import (
	corev1 "k8s.io/api/core/v1"
	configv1 "k8s.io/kube-scheduler/config/v1"
)

// Options shapes a simulation. The zero value makes every run on the snapshot as it is.
//
// Nodes are picked by a name glob, or by a label selector if the text has an equals sign.
// Workloads and pods are named NAME or NAMESPACE/NAME.
type Options struct {
	// Runs picks among the runs.
	Runs []string
	// All covers every pod, not only those that have a role or name role-scheduler.
	All bool
	// KeepBound leaves bound pods where they are.
	KeepBound bool
	// Namespace settles a NAME that several namespaces have.
	Namespace string
	// StockProfile and RoleSchedulerProfile replace the profiles that ship.
	StockProfile, RoleSchedulerProfile *configv1.KubeSchedulerProfile

	// The what-ifs apply in this order, to every run but the recorded one.
	AddNodes []NodeAddition
	Labels   []LabelChange
	Taints   []TaintChange
	// Drains picks nodes to cordon and empty. It implies KeepBound.
	Drains []string
	Scales []Scale
	// Rollouts holds globs of workloads to update after placement.
	Rollouts []string

	// Progress, if set, is called often, by one goroutine at a time.
	Progress func(Progress)
	// Notify, if set, is told at once what is worth knowing before a long run starts.
	Notify func(message string)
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

// Progress says how far one step of a simulation is. Total is 0 where it is not known.
type Progress struct {
	Step        string
	Done, Total int
}
