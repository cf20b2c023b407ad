package rules

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

const (
	settle  = time.Minute
	backoff = 5 * time.Minute
)

// world stands in for the cluster and for the part that writes. It starts with one policy.
type world struct {
	*clocktesting.FakeClock
	View
	t       *testing.T
	options Options
	last    *Decision
}

func newWorld(t *testing.T) *world {
	w := &world{
		FakeClock: clocktesting.NewFakeClock(time.Unix(1_000_000, 0)), t: t, last: &Decision{},
		View: View{
			Workloads: map[v1alpha1.WorkloadReference]*Workload{}, Flights: map[types.UID]Flight{}, NodeCreated: func(string) time.Time { return time.Time{} },
		},
		options: Options{Enabled: true, ScheduleTimeout: time.Minute, ReadyTimeout: 10 * time.Minute, Backoff: backoff},
	}
	w.addPolicy("shop")
	return w
}

func (w *world) addPolicy(name string) {
	w.Policies = append(w.Policies, Policy{Object: &v1alpha1.RolePolicy{
		ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.RolePolicySpec{Rebalance: &v1alpha1.Rebalance{Settle: &metav1.Duration{Duration: settle}}},
	}})
}

// add plans a move of the pod NAME-1.
func (w *world) add(name string, reason fault.Kind) *Workload {
	reference := v1alpha1.WorkloadReference{Namespace: "shop", Kind: "Deployment", Workload: name}
	w.Workloads[reference] = &Workload{WorkloadReference: reference, Group: Group{WorkloadReference: reference}, Policy: "shop", Moves: []v1alpha1.Move{
		{WorkloadReference: reference, Pod: name + "-1", From: "a", To: "b", Reason: string(reason), How: "evict"},
	}}
	return w.Workloads[reference]
}

// after stores the last decision, lets time pass, and returns the first policy's next outcome.
func (w *world) after(pause time.Duration) *Outcome {
	for i, o := range w.last.Outcomes {
		w.Policies[i].Status = o.Status
	}
	w.Step(pause)
	w.last = Decide(w.options, w.View, w.last.Memory, w.Now())
	return w.last.Outcomes[0]
}

func (w *world) settled() *Outcome {
	w.after(0)
	return w.after(settle)
}

// begin starts the most urgent move, for a workload of one replica.
func (w *world) begin(o *Outcome, f Flight) {
	w.t.Helper()
	require.NotEmpty(w.t, o.Try)
	move := o.Try[0].Moves[0]
	o.Begin(move, types.UID(move.Pod), 1, w.Now())
	w.Flights[types.UID(move.Pod)] = f
}

func moving(t *testing.T, f Flight) *world {
	w := newWorld(t)
	w.add("web", fault.Misplaced)
	w.begin(w.settled(), f)
	return w
}

var (
	pending  = Flight{AllCreated: true, Replacements: []Replacement{{Name: "web-2", WhyPending: "no room"}}}
	landed   = Flight{AllCreated: true, Mends: true, Replacements: []Replacement{{Name: "web-2", Node: "b"}}}
	ready    = Flight{AllCreated: true, Mends: true, Replacements: []Replacement{{Name: "web-2", Node: "b", Ready: true}}}
	done     = Flight{AllCreated: true, Mends: true, Replacements: ready.Replacements, Available: true}
	noBetter = Flight{AllCreated: true, Replacements: []Replacement{{Name: "web-2", Node: "a", Ready: true}}, Available: true}
)

func reasonOf(o *Outcome) string {
	if c := meta.FindStatusCondition(o.Status.Conditions, v1alpha1.ConditionRebalancing); c != nil {
		return c.Reason
	}
	return ""
}

func tried(o *Outcome) (names []string) {
	for _, w := range o.Try {
		names = append(names, w.Workload)
	}
	return names
}

func (w *world) pauseOf(o *Outcome) time.Duration {
	return o.Status.History[0].BackoffUntil.Sub(w.Now())
}

func TestAFaultHasToLast(t *testing.T) {
	w := newWorld(t)
	w.add("web", fault.Misplaced)
	assert.Equal(t, Settling, reasonOf(w.after(0)))
	assert.Equal(t, w.Now().Add(settle), w.last.NextLook)
	assert.Empty(t, w.after(settle-1).Try)
	assert.NotEmpty(t, w.after(1).Try)
}

func TestWhatStartsTheWaitAnew(t *testing.T) {
	for name, change := range map[string]func(*world, *Workload){
		"an edit":      func(w *world, _ *Workload) { w.Policies[0].RulesSince = w.Now() },
		"a new leader": func(w *world, _ *Workload) { w.last.Memory = Memory{} },
		"a fault that went and came back": func(w *world, web *Workload) {
			web.Moves = nil
			w.after(0)
			w.add("web", fault.Misplaced)
		},
		"another pod with the same fault": func(_ *world, web *Workload) {
			web.Blocked = []v1alpha1.BlockedPod{{Pod: "web-1", Node: "a", Reason: string(fault.Misplaced)}}
			web.Moves[0].Pod = "web-2"
		},
		"the same name on another node": func(_ *world, web *Workload) { web.Moves[0].From = "c" },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			web := w.add("web", fault.Misplaced)
			require.NotEmpty(t, w.settled().Try)
			change(w, web)
			assert.Empty(t, w.after(0).Try)
			assert.NotEmpty(t, w.after(settle).Try)
		})
	}
}

func TestEachWorkloadOfAPoolWaitsForItself(t *testing.T) {
	w := newWorld(t)
	web := w.add("web", fault.Uneven)
	w.settled()
	api := w.add("api", fault.Uneven)
	api.Group = web.Group
	o := w.after(0)
	assert.Equal(t, []string{"web"}, tried(o))
	assert.False(t, o.IsDue(api, fault.Uneven, "api-1", "a"))
	assert.True(t, o.IsDue(web, fault.Uneven, "web-7", "c"), "any pod may mend a workload's fault")
}

func TestAFaultThatAMoveHidesDoesNotWaitAgain(t *testing.T) {
	w := moving(t, landed)
	w.add("web", fault.Misplaced).Moves = nil
	w.after(time.Second)
	w.add("web", fault.Misplaced)
	w.Flights["web-1"] = done
	assert.NotEmpty(t, w.after(time.Second).Try)
}

func TestTheMostUrgentGoesFirst(t *testing.T) {
	w := newWorld(t)
	for name, reason := range map[string]fault.Kind{
		"a": fault.Unpreferred, "b": fault.Uneven, "c": fault.OffShare, "d": fault.Intruder, "e": fault.Misplaced, "f": fault.Misplaced,
	} {
		w.add(name, reason)
	}
	assert.Equal(t, []string{"e", "f", "d", "c", "b", "a"}, tried(w.settled()))
}

func TestMovesInFlightHoldOthers(t *testing.T) {
	w := newWorld(t)
	w.addPolicy("other")
	w.add("web", fault.Misplaced)
	w.add("worker", fault.Uneven)
	db := w.add("db", fault.Uneven)
	db.Policy = "other"
	w.begin(w.settled(), pending)
	assert.Empty(t, w.after(0).Try)
	assert.Equal(t, InFlight, reasonOf(w.last.Outcomes[1]), "a replacement is on its way to the same node")
	db.Moves[0].To = "c"
	w.after(0)
	assert.Equal(t, []string{"db"}, tried(w.last.Outcomes[1]))
	db.Moves[0].To = "b"
	assert.Equal(t, InFlight, w.last.Outcomes[1].MayMake(db.Moves[0]).Reason, "a new plan may have another target")

	w.Flights["web-1"] = landed
	assert.Empty(t, w.after(0).Try, "maxInFlight is 1")
	assert.Equal(t, []string{"db"}, tried(w.last.Outcomes[1]))

	w.Policies[0].Object.Spec.Rebalance.MaxInFlight = new(int32(2))
	assert.Equal(t, []string{"worker"}, tried(w.after(0)))
}

func TestAMoveIsFollowedToItsEnd(t *testing.T) {
	w := moving(t, Flight{})
	w.add("web", fault.Misplaced).Moves = nil
	for i, f := range []Flight{{NoEffect: true}, {}, pending, landed, ready} {
		w.Flights["web-1"] = f
		o := w.after(time.Second)
		assert.Equal(t, Moving, reasonOf(o))
		assert.Equal(t, i >= 3, o.Status.InFlight[0].Landed)
		assert.Empty(t, o.Notices)
		assert.Equal(t, w.Now().Add(poll), w.last.NextLook)
	}
	w.Flights["web-1"] = done
	o := w.after(time.Second)
	assert.Equal(t, NothingToMove, reasonOf(o))
	require.Len(t, o.Notices, 1)
	assert.Equal(t, "Pod web-1 has left a, where it was misplaced; web-2 is ready on b", o.Notices[0].Text)
	assert.Len(t, w.Policies[0].Status.InFlight, 1, "the view is not changed")
	w.after(poll)
	assert.Zero(t, w.last.NextLook)
}

func TestAMoveEndsWithItsWorkload(t *testing.T) {
	w := moving(t, pending)
	clear(w.Flights)
	assert.Empty(t, w.after(0).Status.InFlight)
}

func TestAnOverdueMoveKeepsItsPlace(t *testing.T) {
	for _, c := range []struct {
		flight Flight
		limit  time.Duration
		cause  Cause
		text   string
	}{
		{pending, time.Minute, causePending, "has had no node for 1m0s: no room"},
		{Flight{}, 10 * time.Minute, causeNotReady, "no replacement for pod web-1"},
		{landed, 10 * time.Minute, causeNotReady, "web-2 has not got ready"},
		{ready, 10 * time.Minute, causeNotReady, "all its replicas available"},
	} {
		w := moving(t, c.flight)
		assert.Equal(t, Moving, reasonOf(w.after(c.limit)), c.text)
		o := w.after(1)
		assert.Equal(t, Stuck, reasonOf(o))
		assert.Contains(t, o.Status.InFlight[0].Stuck, c.text)
		assert.Equal(t, c.cause, o.Notices[0].Cause)
		assert.Equal(t, backoff, w.pauseOf(o))
		assert.Empty(t, w.after(time.Hour).Notices, "it is told once")
		w.Flights["web-1"] = done
		assert.Empty(t, w.after(0).Status.InFlight)
	}
}

func TestAMoveWithNoEffectIsGivenUpOnceThatIsCertain(t *testing.T) {
	w := moving(t, Flight{NoEffect: true, Confirmed: true})
	assert.Equal(t, Moving, reasonOf(w.after(GiveUpAfter-1)), "the request may be on its way")
	w.Flights["web-1"] = Flight{NoEffect: true}
	assert.Equal(t, Moving, reasonOf(w.after(time.Hour)), "the cache may lag")
	w.Flights["web-1"] = Flight{NoEffect: true, Confirmed: true}
	o := w.after(0)
	assert.Equal(t, BackingOff, reasonOf(o))
	assert.Equal(t, 10*time.Second, w.pauseOf(o))
}

func TestABackOffDoublesEightTimesAndIsForgottenAfterADay(t *testing.T) {
	w := moving(t, noBetter)
	for _, factor := range []int{1, 2, 4, 8, 16, 32, 64, 128, 256, 256} {
		pause := time.Duration(factor) * backoff
		assert.Equal(t, pause, w.pauseOf(w.after(0)))
		w.after(0)
		assert.Equal(t, w.Now().Add(pause), w.last.NextLook)
		assert.Equal(t, BackingOff, reasonOf(w.after(pause-1)))
		w.begin(w.after(1), noBetter)
	}
	w.after(0)
	w.begin(w.after(256*backoff+forgetAfter+1), noBetter)
	assert.Equal(t, backoff, w.pauseOf(w.after(0)))
}

func TestABackOffIsShortWhereTheMoveIsNotToBlame(t *testing.T) {
	w := moving(t, noBetter)
	w.add("web", fault.Misplaced).Disturbed = w.Now().Add(time.Second)
	assert.Equal(t, 10*time.Second, w.pauseOf(w.after(time.Second)))

	w = moving(t, Flight{})
	o := w.last.Outcomes[0]
	o.Refused("no", w.Now())
	assert.Equal(t, 10*time.Second, w.pauseOf(o))
	assert.Empty(t, o.Status.InFlight)
	assert.Equal(t, BackingOff, reasonOf(o))
}

func TestABackOffFollowsItsWorkloadToAnotherPolicy(t *testing.T) {
	w := moving(t, noBetter)
	w.addPolicy("other")
	w.add("web", fault.Misplaced).Policy = "other"
	w.after(0)
	assert.Equal(t, BackingOff, reasonOf(w.last.Outcomes[1]))
}

func TestAWorkloadThatMovesTooOftenBacksOffThoughNodesComeAndGo(t *testing.T) {
	w := moving(t, done)
	for range 2 {
		w.add("web", fault.Misplaced).Disturbed = w.Now().Add(time.Second)
		w.begin(w.after(time.Second), done)
	}
	o := w.after(0)
	assert.Equal(t, causeTooManyMoves, o.Notices[0].Cause)
	assert.Empty(t, o.Try)
}

func TestAttemptsThatFailGetRarer(t *testing.T) {
	w := newWorld(t)
	w.add("web", fault.Misplaced)
	o := w.settled()
	for _, c := range []struct{ retry, then time.Duration }{{time.Second, 99 * time.Second}, {10 * time.Second, time.Hour}, {time.Minute, 0}} {
		require.NotEmpty(t, o.Try)
		o.Held(WaitFor(Budget, "No."), w.Now())
		o = w.after(c.retry - 1)
		assert.Empty(t, o.Try)
		assert.Equal(t, Budget, reasonOf(o))
		assert.Equal(t, w.Now().Add(1), w.last.NextLook)
		o = w.after(1 + c.then)
	}
}

func TestWhyNothingMoves(t *testing.T) {
	for i, c := range []struct {
		reason string
		change func(*world, *Policy)
	}{
		{"", func(_ *world, p *Policy) { p.Object.Spec.Rebalance = nil }},
		{NotAsked, func(_ *world, p *Policy) { p.Object.DeletionTimestamp = &metav1.Time{} }},
		{DryRun, func(_ *world, p *Policy) { p.Object.Spec.Rebalance.DryRun = true }},
		{Disabled, func(w *world, _ *Policy) { w.options.Enabled = false }},
		{InvalidPolicy, func(_ *world, p *Policy) { p.Invalid = true }},
		{InvalidPolicy, func(w *world, p *Policy) { w.Workloads, p.InvalidNeighbour = nil, "other" }},
		{NothingToMove, func(w *world, _ *Policy) { w.Workloads = nil }},
		{Blocked, func(w *world, p *Policy) { w.Workloads, p.Status.TotalBlocked = nil, 1 }},
		{BackingOff, func(w *world, p *Policy) {
			for n := range historyLimit {
				p.Status.History = append(p.Status.History, v1alpha1.MoveHistory{
					WorkloadReference: v1alpha1.WorkloadReference{Workload: fmt.Sprint(n)}, BackoffUntil: &metav1.Time{Time: w.Now().Add(time.Hour)},
				})
			}
		}},
	} {
		w := newWorld(t)
		w.add("web", fault.Misplaced)
		c.change(w, &w.Policies[0])
		o := w.settled()
		assert.Equal(t, c.reason, reasonOf(o), i)
		assert.Empty(t, o.Try, i)
	}
}
