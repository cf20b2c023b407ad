package controller

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/role-scheduler/role-scheduler/internal/controller/mirror"
	"github.com/role-scheduler/role-scheduler/internal/controller/status"
	"github.com/role-scheduler/role-scheduler/internal/controller/survey"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// newLoop watches an empty cluster, and calls step in place of the rebalancer.
func newLoop(t *testing.T, clock *clocktesting.FakeClock, step func() error) *loop {
	l := &loop{clock: clock, mirror: mirror.New(nil, clock), store: &status.Store{Clock: clock}}
	l.survey = survey.New(l.mirror, Options{}.Profiles, clock)
	l.rebalance = func(context.Context, []*status.Draft) (time.Time, error) { return time.Time{}, step() }
	t.Cleanup(l.survey.Close)
	return l
}

func wake(t *testing.T, l *loop) time.Duration {
	t.Helper()
	result, err := l.Reconcile(t.Context(), reconcile.Request{})
	require.NoError(t, err)
	return result.RequeueAfter
}

func TestTheLoopRestsForAsLongAsItsLastPassTook(t *testing.T) {
	clock, passes := clocktesting.NewFakeClock(time.Unix(1, 0)), 0
	l := newLoop(t, clock, func() error {
		passes++
		clock.Step(5 * time.Second)
		return nil
	})
	assert.Zero(t, wake(t, l))
	assert.Equal(t, 5*time.Second, wake(t, l), "a change came during the pass")
	assert.Equal(t, 1, passes)
	clock.Step(5 * time.Second)
	wake(t, l)
	assert.Equal(t, 2, passes)
}

func TestOnlyAFailedPassThrowsItsClusterAway(t *testing.T) {
	conflict := fmt.Errorf("writing: %w", apierrors.NewConflict(v1alpha1.RolePolicies.GroupResource(), "shop", errors.New("edited")))
	for name, c := range map[string]struct {
		step func() error
		rest time.Duration
	}{
		"conflicts":                    {func() error { return errors.Join(conflict, conflict) }, tick},
		"an error":                     {func() error { return assert.AnError }, errorRest},
		"a conflict and another error": {func() error { return errors.Join(conflict, assert.AnError) }, errorRest},
		"a panic":                      {func() error { panic("in the planner") }, errorRest},
	} {
		t.Run(name, func(t *testing.T) {
			clock, step := clocktesting.NewFakeClock(time.Unix(1, 0)), func() error { return nil }
			l := newLoop(t, clock, func() error { return step() })
			wake(t, l)
			first, succeed := l.survey.Cluster, step
			clock.Step(minRest)
			step = c.step
			assert.Equal(t, c.rest, wake(t, l))
			clock.Step(c.rest)
			step = succeed
			assert.Zero(t, wake(t, l))
			require.NotNil(t, l.survey.Cluster)
			kept := l.survey.Cluster == first
			assert.Equal(t, c.rest == tick, kept)
		})
	}
}
