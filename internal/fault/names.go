// Package fault says what is wrong with a pod or a workload. It holds the one list of checks, and
// the names that every program and report uses for faults and obstacles.
package fault

import (
	"strings"

	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// Kind is the name of a fault.
type Kind string

// Unpreferred is a pod for which a node of higher preference has room. It is a reason to move
// for those who ask, but breaks no rule, so Assess does not report it.
const Unpreferred Kind = "unpreferred"

// The faults that only a change has, which diff finds by making it.
const (
	Stalled       Kind = "stalled"
	Preempted     Kind = "preempted"
	Blocked       Kind = "blocked"
	Unreplaceable Kind = "unreplaceable"
	Outage        Kind = "outage"
	ScaledDown    Kind = "scaled-down"
	// Down is a workload whose last ready pod is evicted.
	Down        Kind = "downtime"
	Unrollable  Kind = "unrollable"
	Undrainable Kind = "undrainable"
)

// The faults in how a workload or a node is set up, which audit finds.
const (
	UnknownRole   Kind = "unknown-role"
	ExcludesRole  Kind = "excludes-role"
	Stale         Kind = "stale"
	Unseen        Kind = "unseen"
	MissesNodes   Kind = "daemonset-misses-nodes"
	UntaintedNode Kind = "untainted-node"
	OneNode       Kind = "one-node"
	// Released is a pod whose move should have ended by now.
	Released Kind = "released"
)

// Mendable returns the faults that a move can mend, in the order in which they are mended.
func Mendable() []Kind { return append(kindsOfPlace(), OffShare, Uneven, Unpreferred) }

// MendedByDefault returns those of Mendable that are mended unless others are asked for.
func MendedByDefault() []Kind { return FromPolicy((*v1alpha1.Rebalance)(nil).Faults()) }

// FromPolicy returns the kinds that a policy's rebalance.fix names, where off-share is OffShare.
func FromPolicy(names []v1alpha1.Fault) []Kind {
	var kinds []Kind
	for _, kind := range Mendable() {
		for _, name := range names {
			if strings.EqualFold(strings.ReplaceAll(string(kind), "-", ""), string(name)) {
				kinds = append(kinds, kind)
			}
		}
	}
	return kinds
}

// Obstacle is why a pod that has a fault stays where it is.
type Obstacle string

// The obstacles.
const (
	NoRoom Obstacle = "no-room"
	// NotEnforced is a pod whose replacement would not follow its role.
	NotEnforced Obstacle = "unenforced"
	Downtime    Obstacle = "downtime"
	Budget      Obstacle = "budget"
	Quota       Obstacle = "quota"
	LocalData   Obstacle = "local-data"
	OptedOut    Obstacle = "opted-out"
	Unmovable   Obstacle = "unmovable"
	Busy        Obstacle = "busy"
	Unstable    Obstacle = "unstable"
	// NoPolicy is an intruder whose namespace no policy holds.
	NoPolicy Obstacle = "no-policy"
)
