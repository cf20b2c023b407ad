package rules

import (
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/utils/ptr"
)

// LeaseWatch tells a living leader from one that has died and whose lease has not run out yet.
type LeaseWatch struct {
	// renewed is the last renewal seen, by the holder's clock, and seen is when by ours.
	renewed, seen time.Time
	// earliest is, by our clock, the earliest that the renewal can have been.
	earliest time.Time
}

// IsHeld asks for a renewal within a third of the lease's duration. If the two clocks differ, it goes by seeing the lease change.
func (w *LeaseWatch) IsHeld(lease *coordinationv1.Lease, now time.Time) bool {
	spec := lease.Spec
	if ptr.Deref(spec.HolderIdentity, "") == "" || spec.RenewTime == nil {
		return false
	}
	if !spec.RenewTime.Time.Equal(w.renewed) {
		w.renewed, w.earliest = spec.RenewTime.Time, w.seen
	}
	w.seen = now
	recent := time.Duration(ptr.Deref(spec.LeaseDurationSeconds, 0)) * time.Second / 3
	return now.Sub(w.renewed).Abs() < recent || now.Sub(w.earliest) < recent
}
