// Package rebalance carries out the plan, one checked move at a time. What it must remember is in
// the policies' statuses, and is written there before a move is made.
package rebalance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/role-scheduler/role-scheduler/internal/controller/mirror"
	"github.com/role-scheduler/role-scheduler/internal/controller/status"
	"github.com/role-scheduler/role-scheduler/internal/controller/survey"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// Options are the controller's flags for rebalancing.
type Options struct {
	// Enabled lets pods be moved. Without it, each policy that asks for moves is told so.
	Enabled        bool
	SchedulerLease types.NamespacedName
	// OwnLease and Identity are empty without leader election.
	OwnLease types.NamespacedName
	Identity string
	// ScheduleTimeout and ReadyTimeout are how long a replacement may take to get a node, and to get ready.
	ScheduleTimeout, ReadyTimeout time.Duration
	// Backoff is the pause after a workload's first move that goes wrong.
	Backoff time.Duration
}

// Rebalancer is for one goroutine.
type Rebalancer struct {
	Options
	// Client must not read from a cache.
	Client client.Client
	Events events.EventRecorder
	Mirror *mirror.Mirror
	Survey *survey.Survey
	Store  *status.Store

	faults    faultClock
	scheduler leaseWatch
	// tried holds, by policy, the last attempt that made no move.
	tried map[string]attempt
}

// wait is why no pod moves, as the condition Rebalancing gives it.
type wait struct{ reason, message string }

func waitFor(reason, format string, args ...any) *wait {
	return &wait{reason, fmt.Sprintf(format, args...)}
}

// plannedTogether bounds the workloads that one attempt plans for.
const plannedTogether = 20

// Step follows the moves in flight, and starts at most one. It reports whether time alone may bring more to do.
func (r *Rebalancer) Step(ctx context.Context, drafts []*status.Draft) (again bool, err error) {
	moving := sets.New[survey.Group]()
	for _, d := range drafts {
		err = errors.Join(err, r.track(ctx, d))
		for _, move := range d.Status.InFlight {
			moving.Insert(r.groupOf(move.WorkloadReference))
		}
	}
	r.faults.update(r.Survey, moving)
	tried := map[string]attempt{}
	for _, d := range drafts {
		var why *wait
		if err == nil {
			tried[d.Policy.Name], err = r.advance(ctx, d, drafts, moving)
			why = tried[d.Policy.Name].wait
		}
		setCondition(d, why)
		again = again || len(d.Status.InFlight) > 0 || slices.ContainsFunc(d.Status.History, status.BacksOff) ||
			d.Status.TotalMoves > 0 && r.mayMove(d.Policy) == nil
	}
	r.tried = tried
	return again, err
}

func (r *Rebalancer) groupOf(reference v1alpha1.WorkloadReference) survey.Group {
	if finding := r.Survey.Findings[survey.IDOf(reference)]; finding != nil {
		return finding.Group
	}
	return survey.Group{WorkloadID: survey.IDOf(reference)}
}

func (r *Rebalancer) mayMove(p *survey.Policy) *wait {
	rebalance := p.Object.Spec.Rebalance
	switch {
	case p.Err != nil:
		return waitFor("InvalidPolicy", "The policy is invalid.")
	case rebalance == nil || p.Object.DeletionTimestamp != nil:
		return waitFor("NotAsked", "The policy has no rebalance, or is being deleted.")
	case rebalance.DryRun:
		return waitFor("DryRun", "The status shows the plan. Remove dryRun to carry it out.")
	case !r.Enabled:
		return waitFor("Disabled", "The controller runs with --rebalance=false.")
	}
	return nil
}

// advance starts a move for the policy if it can, and else says why not.
func (r *Rebalancer) advance(ctx context.Context, d *status.Draft, all []*status.Draft, moving sets.Set[survey.Group]) (attempt, error) {
	if why := r.mayMove(d.Policy); why != nil {
		return attempt{wait: why}, nil
	}
	due, why := r.dueWorkloads(d, all, moving)
	if why == nil {
		why = cmp.Or(hasNoPlace(d), unlanded(all))
	}
	last := r.tried[d.Policy.Name]
	switch {
	case why != nil:
		return attempt{wait: why}, nil
	case last.isRecent():
		return last, nil
	}
	offset := last.offset % len(due)
	why, err := r.start(ctx, d, due[offset:min(offset+plannedTogether, len(due))])
	if why == nil {
		if len(d.Status.InFlight) > 0 {
			moving.Insert(r.groupOf(d.Status.InFlight[len(d.Status.InFlight)-1].WorkloadReference))
		}
		return attempt{}, err
	}
	return last.failedAgain(offset, why, time.Now()), err
}

// dueWorkloads returns those of the policy that may move now, most urgent first, or else why none may.
func (r *Rebalancer) dueWorkloads(d *status.Draft, all []*status.Draft, moving sets.Set[survey.Group]) (due []*survey.Finding, why *wait) {
	var planned []*survey.Finding
	for _, finding := range r.Survey.Findings {
		if finding.Policy == d.Policy.Name && len(finding.Moves) > 0 && !moving.Has(finding.Group) {
			planned = append(planned, finding)
		}
	}
	status.SortByUrgency(planned)
	backoffs := r.backoffsOf(all)
	for _, finding := range planned {
		past, backsOff := backoffs[finding.Group]
		switch from := r.faults.firstDue(finding, d.Policy); {
		case backsOff:
			why = cmp.Or(why, waitFor("BackingOff", "%s is not moved before %s: %s.", finding.ID.Key(), timeText(past.BackoffUntil.Time), past.Message))
		case time.Now().Before(from):
			why = cmp.Or(why, waitFor("Settling", "The fault of %s will have lasted long enough at %s.", finding.ID.Key(), timeText(from)))
		default:
			due = append(due, finding)
		}
	}
	switch {
	case len(due) > 0:
		return due, nil
	case why != nil:
		return nil, why
	case d.Status.TotalBlocked > 0:
		return nil, waitFor("Blocked", "%s cannot be moved; status.blocked says why.", message.Plural(int(d.Status.TotalBlocked), "pod"))
	}
	if invalid := r.Survey.SharesNamespaceWithInvalid(d.Policy); invalid != nil {
		return nil, waitFor("InvalidPolicy", "RolePolicy %s is invalid, so no pod of its namespaces is moved.", invalid.Name)
	}
	return nil, waitFor("NothingToMove", "The plan is empty.")
}

func timeText(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func hasNoPlace(d *status.Draft) *wait {
	if len(d.Status.InFlight) >= d.Policy.Object.Spec.Rebalance.InFlightLimit() {
		return waitFor("InFlight", "maxInFlight is reached.")
	}
	if len(d.Status.History) >= historyLimit && !slices.ContainsFunc(d.Status.History, isForgettable) {
		return waitFor("BackingOff", "So many moves have gone wrong that no other is tried; status.history says why.")
	}
	return nil
}

// unlanded holds all moves while a replacement has no node yet. A plan made meanwhile could count on the same room.
func unlanded(drafts []*status.Draft) *wait {
	for _, d := range drafts {
		for _, move := range d.Status.InFlight {
			if !move.Landed && move.Stuck == "" {
				return waitFor("InFlight", "The replacement of %s/%s has no node yet.", move.Namespace, move.Pod)
			}
		}
	}
	return nil
}

// setCondition leaves the condition as it is if no reason is known.
func setCondition(d *status.Draft, why *wait) {
	inFlight := d.Status.InFlight
	stuck := slices.IndexFunc(inFlight, func(move v1alpha1.MoveInFlight) bool { return move.Stuck != "" })
	switch {
	case stuck >= 0:
		d.SetCondition(v1alpha1.ConditionRebalancing, metav1.ConditionFalse, "Stuck", fmt.Sprintf(
			"The move of %s/%s keeps its place in maxInFlight until the workload is whole: %s.", inFlight[stuck].Namespace, inFlight[stuck].Pod, inFlight[stuck].Stuck))
	case len(inFlight) > 0:
		d.SetCondition(v1alpha1.ConditionRebalancing, metav1.ConditionTrue, "Moving", message.Plural(len(inFlight), "move")+" in flight.")
	case d.Policy.Object.Spec.Rebalance == nil:
		meta.RemoveStatusCondition(&d.Status.Conditions, v1alpha1.ConditionRebalancing)
	case why != nil:
		d.SetCondition(v1alpha1.ConditionRebalancing, metav1.ConditionFalse, why.reason, why.message)
	}
}
