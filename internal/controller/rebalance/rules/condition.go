package rules

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// The reasons of the condition Rebalancing.
const (
	Moving        = "Moving"
	Stuck         = "Stuck"
	InFlight      = "InFlight"
	Waiting       = "Waiting"
	NothingToMove = "NothingToMove"
	Blocked       = "Blocked"
	NotAsked      = "NotAsked"
	DryRun        = "DryRun"
	Disabled      = "Disabled"
	InvalidPolicy = "InvalidPolicy"
	Settling      = "Settling"
	BackingOff    = "BackingOff"
	Unavailable   = "Unavailable"
	Budget        = "Budget"
	SchedulerDown = "SchedulerDown"
	NotLeader     = "NotLeader"
	StaleCache    = "StaleCache"
)

// Wait is why no pod moves, as the condition Rebalancing gives it.
type Wait struct{ Reason, Message string }

// WaitFor formats the message of a Wait.
func WaitFor(reason, format string, args ...any) *Wait {
	return &Wait{reason, fmt.Sprintf(format, args...)}
}

// SetCondition keeps the condition's time unless its value changes.
func SetCondition(s *v1alpha1.RolePolicyStatus, now time.Time, kind string, value metav1.ConditionStatus, reason, text string) {
	meta.SetStatusCondition(&s.Conditions, metav1.Condition{
		Type: kind, Status: value, Reason: reason, Message: message.FitEvent(text), ObservedGeneration: s.ObservedGeneration, LastTransitionTime: metav1.NewTime(now),
	})
}

// setCondition leaves the condition as it is if no reason is known.
func (o *Outcome) setCondition(why *Wait) {
	inFlight, value := o.Status.InFlight, metav1.ConditionFalse
	stuck := slices.IndexFunc(inFlight, func(move v1alpha1.MoveInFlight) bool { return move.Stuck != "" })
	switch {
	case stuck >= 0:
		move := inFlight[stuck]
		why = WaitFor(Stuck, "The move of %s/%s keeps its place in maxInFlight until the workload is whole: %s.", move.Namespace, move.Pod, move.Stuck)
	case len(inFlight) > 0:
		why, value = WaitFor(Moving, "%s in flight.", message.Plural(len(inFlight), "move")), metav1.ConditionTrue
	case o.Object.Spec.Rebalance == nil:
		meta.RemoveStatusCondition(&o.Status.Conditions, v1alpha1.ConditionRebalancing)
		return
	}
	if why != nil {
		SetCondition(&o.Status, o.decision.now, v1alpha1.ConditionRebalancing, value, why.Reason, why.Message)
	}
}
