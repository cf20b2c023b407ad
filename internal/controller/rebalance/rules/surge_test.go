package rules

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

func TestASurgeEndsOnlyOnceItsOldPodHasGoneOrIsBack(t *testing.T) {
	open := done
	open.Released = true
	w := moving(t, open)
	assert.Equal(t, Moving, reasonOf(w.after(time.Hour)))

	w.Flights["web-1"] = Flight{CalledOff: causePending, Why: "it has no node"}
	o := w.after(0)
	assert.Empty(t, o.Status.InFlight)
	assert.Equal(t, backoff, w.pauseOf(o))
	assert.Equal(t, "the move of pod web-1 was called off, as it has no node", o.Status.History[0].Message)

	o = moving(t, Flight{CalledOff: causeSuperseded}).after(0)
	assert.NotEmpty(t, o.Try, "a rollout is not the move's failure")
	assert.False(t, o.Notices[0].Cause.IsFailure())
}

func TestASurgeIsCalledOffOnceItsPolicyStopsAsking(t *testing.T) {
	for name, change := range map[string]func(*world){
		"deleted":      func(w *world) { w.Policies = nil },
		"invalid":      func(w *world) { w.Policies[0].Invalid = true },
		"no rebalance": func(w *world) { w.Policies[0].Object.Spec.Rebalance = nil },
		"dry run":      func(w *world) { w.Policies[0].Object.Spec.Rebalance.DryRun = true },
		"other faults": func(w *world) { w.Policies[0].Object.Spec.Rebalance.Fix = []v1alpha1.Fault{v1alpha1.FaultUneven} },
		"disabled":     func(w *world) { w.options.Enabled = false },
	} {
		w := moving(t, Flight{Released: true})
		w.after(0)
		require.Empty(t, WhyCallOff(w.options, w.Policies, "web-1"))
		change(w)
		assert.NotEmpty(t, WhyCallOff(w.options, w.Policies, "web-1"), name)
	}
}

func TestADrainWaitsForNoSettleAndForLittleOfABackOff(t *testing.T) {
	w := newWorld(t)
	w.add("web", fault.Draining)
	w.begin(w.after(0), Flight{CalledOff: causeNotReady})
	assert.Contains(t, w.after(10 * time.Minute).Notices[0].Text, "for 1m0s")
	assert.Equal(t, BackingOff, reasonOf(w.after(time.Minute-1)))
	o := w.after(1)
	require.NotEmpty(t, o.Try)
	assert.False(t, o.IsDue(o.Try[0], fault.Misplaced, "web-2", "a"))

	w.add("worker", fault.Draining)
	assert.Equal(t, []string{"worker"}, tried(w.after(0)), "the others go first")
}

func TestANewNodeDrawsOnlyPodsThatBreakARule(t *testing.T) {
	w := newWorld(t)
	w.NodeCreated = func(string) time.Time { return w.Now().Add(-settle / 2) }
	web := w.add("web", fault.Uneven)
	w.add("api", fault.Unpreferred)
	w.add("db", fault.Misplaced)
	o := w.settled()
	assert.Equal(t, []string{"db"}, tried(o))
	assert.NotNil(t, o.MayMake(web.Moves[0]))

	w.NodeCreated = func(string) time.Time { return w.Now().Add(-settle) }
	assert.Len(t, w.after(0).Try, 3)
}

func TestAnEditIsForecastOnce(t *testing.T) {
	w := newWorld(t)
	w.Policies[0].Object.Generation, w.Policies[0].Edited = 2, true
	assert.Empty(t, w.after(0).Forecast)

	// The plan comes a moment after the status, once admission is in step.
	w.Policies[0].Edited = false
	w.add("web", fault.Misplaced)
	w.add("api", fault.Misplaced).Moves[0].To = "c"
	w.add("db", fault.Misplaced).Moves[0].To = "c"
	assert.Contains(t, w.after(time.Second).Forecast, "will move 3 pods from "+timeText(w.Now().Add(settle))+" on: 2 to c")
	assert.Empty(t, w.after(time.Second).Forecast)

	w = newWorld(t)
	w.add("web", fault.Misplaced)
	assert.Empty(t, w.after(0).Forecast, "a new leader finds moves, and no edit")
}
