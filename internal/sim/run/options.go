package run

import (
	configv1 "k8s.io/kube-scheduler/config/v1"

	"github.com/role-scheduler/role-scheduler/internal/sim/whatif"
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
	// Gates is set where every run decides the exit status, so that none is left out for its cost.
	Gates bool
	// Namespace settles a NAME that several namespaces have.
	Namespace string
	// StockProfile and RoleSchedulerProfile replace the profiles that ship.
	StockProfile, RoleSchedulerProfile *configv1.KubeSchedulerProfile

	// The what-ifs apply in this order, to every run but the recorded one.
	AddNodes []whatif.NodeAddition
	Labels   []whatif.LabelChange
	Taints   []whatif.TaintChange
	// Cordons picks nodes to cordon, which evicts nothing. It implies KeepBound.
	Cordons []string
	// Drains picks nodes to cordon and empty. It implies KeepBound.
	Drains []string
	Scales []whatif.Scale
	// Rollouts holds globs of workloads to update after placement.
	Rollouts []string

	// Progress, if set, is called often, by one goroutine at a time.
	Progress func(Progress)
	// Notify, if set, is told at once what is worth knowing before a long run starts.
	Notify func(message string)
}

// Progress says how far one step of a simulation is. Total is 0 where it is not known.
type Progress struct {
	Step        string
	Done, Total int
}

func (o *Options) whatIfs() whatif.Changes {
	return whatif.Changes{AddNodes: o.AddNodes, Labels: o.Labels, Taints: o.Taints, Cordons: o.Cordons, Drains: o.Drains, Scales: o.Scales, Rollouts: o.Rollouts}
}

// HasWhatIfs reports whether any what-if is set.
func (o *Options) HasWhatIfs() bool {
	return len(o.AddNodes)+len(o.Labels)+len(o.Taints)+len(o.Cordons)+len(o.Drains)+len(o.Scales)+len(o.Rollouts) > 0
}

// LiftsPods reports whether running pods are taken off their nodes and placed again.
func (o *Options) LiftsPods() bool { return !o.KeepBound && len(o.Cordons)+len(o.Drains) == 0 }
