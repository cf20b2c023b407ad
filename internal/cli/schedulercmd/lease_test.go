package schedulercmd

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// fakeLock holds one record. Each write takes the delay, and then ends in err.
type fakeLock struct {
	resourcelock.Interface
	record resourcelock.LeaderElectionRecord
	delay  time.Duration
	err    error
}

func (*fakeLock) Identity() string { return "us" }

func (l *fakeLock) Get(context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	return &l.record, nil, nil
}

func (l *fakeLock) Update(_ context.Context, record resourcelock.LeaderElectionRecord) error {
	time.Sleep(l.delay)
	if l.err == nil {
		l.record = record
	}
	return l.err
}

func TestWhenTheLeaseIsCertain(t *testing.T) {
	ours := resourcelock.LeaderElectionRecord{HolderIdentity: "us", LeaderTransitions: 3}
	for name, loseIt := range map[string]func(*testing.T, *trackedLease, *fakeLock){
		"time passes": func(t *testing.T, lease *trackedLease, _ *fakeLock) {
			time.Sleep(9 * time.Second)
			assert.True(t, lease.isCertain())
			time.Sleep(time.Second)
		},
		"the answer to a renewal comes late": func(t *testing.T, lease *trackedLease, lock *fakeLock) {
			lock.delay = 10 * time.Second
			require.NoError(t, lease.Update(t.Context(), ours))
		},
		"a renewal fails": func(t *testing.T, lease *trackedLease, lock *fakeLock) {
			time.Sleep(10 * time.Second)
			lock.err = errors.New("no answer")
			require.Error(t, lease.Update(t.Context(), ours))
		},
		"another holds it": func(t *testing.T, lease *trackedLease, lock *fakeLock) {
			lock.record.HolderIdentity = "them"
			_, _, err := lease.Get(t.Context())
			require.NoError(t, err)
		},
		"we give it up": func(t *testing.T, lease *trackedLease, _ *fakeLock) {
			require.NoError(t, lease.Update(t.Context(), resourcelock.LeaderElectionRecord{LeaderTransitions: 3}))
		},
		"another held it meanwhile": func(t *testing.T, lease *trackedLease, _ *fakeLock) {
			time.Sleep(time.Minute)
			require.ErrorIs(t, lease.Update(t.Context(), resourcelock.LeaderElectionRecord{HolderIdentity: "us", LeaderTransitions: 5}), errTermEnded)
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				lock := &fakeLock{}
				lease := &trackedLease{Interface: lock, trustFor: 10 * time.Second}
				assert.False(t, lease.isCertain())
				require.NoError(t, lease.Update(t.Context(), ours))
				assert.True(t, lease.isCertain())
				loseIt(t, lease, lock)
				assert.False(t, lease.isCertain())
			})
		})
	}
}
