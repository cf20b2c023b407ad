// Package guard holds the one list of what may not move. The planner and rolectl move both ask it.
package guard

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// guards are asked in order. Each returns nil if it has nothing against the move.
var guards = []func(*Pod) *Obstacle{
	unmovable,
	inGroup,
	optedOut,
	localData,
	noDisruption,
}

// Pod is a pod that might move.
type Pod struct {
	// Object is the pod as the cluster or the input has it.
	Object   *corev1.Pod
	Identity policy.Identity
	// Manifest is nil where the input has only the workload's pods.
	Manifest *cluster.Manifest
	// Snapshot gives the claims, volumes and budgets.
	Snapshot *cluster.Snapshot
	// DevicesUnknown is set for a pod with a device claim that the input does not describe.
	DevicesUnknown bool
	Waivers
}

// Waivers are the harms that the user accepts.
type Waivers struct {
	// AllowDowntime lets a workload's only ready replica be evicted.
	AllowDowntime bool
	// DeleteEmptyDirData lets a pod move whose emptyDir volumes hold data.
	DeleteEmptyDirData bool
}

// Flags returns the waivers as a command line gives them.
func (w Waivers) Flags() (flags []string) {
	if w.AllowDowntime {
		flags = append(flags, "--allow-downtime")
	}
	if w.DeleteEmptyDirData {
		flags = append(flags, "--delete-emptydir-data")
	}
	return flags
}

// Obstacle says what stands in the way of a move, and what would unblock it.
type Obstacle struct {
	Kind          fault.Obstacle
	Cause, Advice string
}

// Because returns an obstacle. advice may be empty.
func Because(kind fault.Obstacle, cause, advice string) *Obstacle {
	return &Obstacle{kind, cause, advice}
}

func (o *Obstacle) String() string {
	if o.Advice == "" {
		return o.Cause
	}
	return o.Cause + "; " + o.Advice
}

// HarmOfDrain returns what a drain of its node would do to the pod, downtime aside, or nil.
func HarmOfDrain(pod *Pod) *Obstacle {
	if pod.Identity.Kind == policy.KindPod {
		return unmovable(pod)
	}
	return cmp.Or(inGroup(pod), optedOut(pod), localData(pod), noDisruption(pod))
}

// Check returns why the pod may not move in any way, or nil.
func Check(pod *Pod) *Obstacle {
	for _, guard := range guards {
		if found := guard(pod); found != nil {
			return found
		}
	}
	return nil
}
