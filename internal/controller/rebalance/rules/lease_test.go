package rules

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestALeaseIsHeldOnlyWhileItIsRenewed(t *testing.T) {
	at := func(second int) time.Time { return time.Unix(int64(1_000_000+second), 0) }
	lease := func(holder string, renewed int) *coordinationv1.Lease {
		return &coordinationv1.Lease{Spec: coordinationv1.LeaseSpec{
			HolderIdentity: &holder, LeaseDurationSeconds: new(int32(15)), RenewTime: &metav1.MicroTime{Time: at(renewed)},
		}}
	}
	var w LeaseWatch
	assert.True(t, w.IsHeld(lease("a", 0), at(2)))
	assert.False(t, w.IsHeld(lease("a", 0), at(6)), "it has not run out, but two renewals are missing")
	assert.False(t, w.IsHeld(lease("", 7), at(7)), "it was given up")

	for _, skew := range []int{-600, 600} {
		var w LeaseWatch
		assert.False(t, w.IsHeld(lease("a", skew), at(0)), "a first look cannot tell a wrong clock from a dead holder")
		assert.True(t, w.IsHeld(lease("a", skew+2), at(2)))
		assert.False(t, w.IsHeld(lease("a", skew+2), at(8)))
		assert.False(t, w.IsHeld(lease("a", skew+10), at(60)), "that renewal may have been long ago")
	}
}
