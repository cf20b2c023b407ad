package rebalance

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/role-scheduler/role-scheduler/internal/controller/status"
	"github.com/role-scheduler/role-scheduler/internal/controller/survey"
	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/internal/sim/plan"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// track brings the policy's moves in flight up to date, and drops those that have ended.
func (r *Rebalancer) track(ctx context.Context, d *status.Draft) error {
	var left []v1alpha1.MoveInFlight
	for _, move := range d.Status.InFlight {
		f := flight{Rebalancer: r, draft: d, move: &move, workload: r.Survey.Cluster.Workload(survey.IDOf(move.WorkloadReference))}
		ended, err := f.follow(ctx)
		if err != nil {
			return err
		}
		if !ended {
			left = append(left, move)
		}
	}
	d.Status.InFlight = left
	return nil
}

// flight is one look at a move in flight.
type flight struct {
	*Rebalancer
	draft    *status.Draft
	move     *v1alpha1.MoveInFlight
	workload *sim.Workload
}

func (f flight) follow(ctx context.Context) (ended bool, err error) {
	if f.workload == nil || f.workload.Source == nil {
		// The workload was deleted.
		return true, nil
	}
	replicas := f.workload.Replicas()
	fresh := slices.DeleteFunc(slices.Clone(replicas), func(p *sim.Pod) bool { return !p.Object.CreationTimestamp.After(f.move.NewestReplica.Time) })
	restarts, want := f.move.How == string(plan.Restart), int(f.workload.Source.Replicas)
	// A restart that was rolled back leaves some old pods, and one revision.
	undone := restarts && len(fresh) < len(replicas) && !hasTwoRevisions(replicas)
	if undone || !f.hasBegun(replicas) {
		return f.giveUp(ctx), nil
	}
	allThere := len(replicas) >= want && (!restarts || len(fresh) == len(replicas))
	if !f.move.Landed && allThere && !slices.ContainsFunc(fresh, isUnbound) {
		f.move.Landed = true
		if err := f.judge(fresh); err != nil {
			return false, err
		}
	}
	// Only the workload's controller knows whether the replacements have stayed ready for minReadySeconds.
	if allThere && f.move.Landed && !slices.ContainsFunc(fresh, isUnready) && f.checkRolledOut(ctx, f.workload.Source) == nil {
		f.finish(fresh)
		return true, nil
	}
	f.checkOverdue(fresh)
	return false, nil
}

func isUnbound(p *sim.Pod) bool { return p.Node() == "" }

// isUnready takes only the kubelet's word, where the simulator gives a pod the benefit of the doubt.
func isUnready(p *sim.Pod) bool { return !podutil.IsPodReady(p.Object) }

func hasTwoRevisions(replicas []*sim.Pod) bool {
	return slices.ContainsFunc(replicas, func(p *sim.Pod) bool { return p.Identity.Revision != replicas[0].Identity.Revision })
}

func (f flight) hasBegun(replicas []*sim.Pod) bool {
	// A new pod of the old revision proves nothing: the workload may have been scaled.
	if f.move.How == string(plan.Restart) && hasTwoRevisions(replicas) {
		return true
	}
	return !slices.ContainsFunc(replicas, func(p *sim.Pod) bool { return p.Object.UID == f.move.PodUID })
}

// giveUp drops a move that was written down and never made, or was undone, once that is certain.
func (f flight) giveUp(ctx context.Context) bool {
	if time.Since(f.move.Started.Time) < giveUpAfter {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, actWithin)
	defer cancel()
	if f.Mirror.ConfirmWorkload(ctx, f.workload.Source) != nil {
		return false
	}
	if f.move.How == string(plan.Restart) && f.checkRolledOut(ctx, f.workload.Source) != nil {
		// It has restarted, and cannot create a pod: a quota may forbid one.
		f.checkOverdue(nil)
		return false
	}
	f.backOff(f.draft, f.move.Move, causeRefused, fmt.Sprintf("the request to %s pod %s had no effect, or was undone", f.move.How, f.move.Pod))
	return true
}

// judge starts a back-off if the replacements' nodes do not mend the fault, or if the workload moves too often.
func (f flight) judge(fresh []*sim.Pod) error {
	mended, err := f.isMended(fresh)
	if err != nil {
		return err
	}
	if !mended {
		f.backOff(f.draft, f.move.Move, causeNoBetter, fmt.Sprintf("the replacement of pod %s landed on %s and not on %s, and is still %s",
			f.move.Pod, fresh[0].Node(), f.move.To, f.move.Reason))
	} else if moves := movesTooOften(f.draft, f.move.WorkloadReference); moves > 0 {
		f.backOff(f.draft, f.move.Move, causeTooManyMoves, fmt.Sprintf("it has been moved %d times with no change to its size, its nodes or the policies", moves))
	}
	return nil
}

func (f flight) isMended(fresh []*sim.Pod) (bool, error) {
	c, reason := f.Survey.Cluster, fault.Kind(f.move.Reason)
	// The workload may have shrunk, or the pod's node may have gone.
	if len(fresh) == 0 || c.Node(f.move.From) == nil || slices.ContainsFunc(fresh, func(p *sim.Pod) bool { return p.Node() == f.move.To }) {
		return true, nil
	}
	for _, p := range fresh {
		if mends, err := plan.Mends(c, p, f.move.From, reason); mends || err != nil {
			return mends, err
		}
	}
	return false, nil
}

func (f flight) finish(fresh []*sim.Pod) {
	text := fmt.Sprintf("Pod %s has left %s, and the workload needs no replacement", f.move.Pod, f.move.From)
	if len(fresh) > 0 {
		replacement := fresh[max(0, slices.IndexFunc(fresh, func(p *sim.Pod) bool { return p.Node() == f.move.To }))]
		text = fmt.Sprintf("Pod %s has left %s, where it was %s; %s is ready on %s", f.move.Pod, f.move.From, f.move.Reason, replacement.Object.Name, replacement.Node())
	}
	move := f.move.Move
	f.draft.AfterWrite(func() { f.tell(f.draft, move, corev1.EventTypeNormal, "Moved", text) })
}

// checkOverdue marks a move as stuck, once.
func (f flight) checkOverdue(fresh []*sim.Pod) {
	if f.move.Stuck != "" {
		return
	}
	// A restart has made progress with each new pod.
	progress, cause := f.move.Started.Time, causeNotReady
	for _, p := range fresh {
		if f.move.How == string(plan.Restart) {
			progress = later(progress, p.Object.CreationTimestamp.Time)
		}
		if isUnbound(p) && time.Since(later(p.Object.CreationTimestamp.Time, f.move.Started.Time)) > f.ScheduleTimeout {
			f.move.Stuck, cause = fmt.Sprintf("pod %s has had no node for %s: %s", p.Object.Name, f.ScheduleTimeout, p.Reason), causePending
		}
	}
	if f.move.Stuck == "" && time.Since(progress) > f.ReadyTimeout {
		f.move.Stuck = fmt.Sprintf("no replacement for pod %s was created in %s; see the Events of the workload and its ReplicaSet", f.move.Pod, f.ReadyTimeout)
		if i := slices.IndexFunc(fresh, isUnready); i >= 0 {
			f.move.Stuck = fmt.Sprintf("pod %s has not got ready in %s", fresh[i].Object.Name, f.ReadyTimeout)
		} else if f.move.Landed {
			f.move.Stuck = fmt.Sprintf("the workload has not had all its replicas available in %s", f.ReadyTimeout)
		}
	}
	if f.move.Stuck != "" {
		f.move.Stuck = status.Shorten(f.move.Stuck)
		f.backOff(f.draft, f.move.Move, cause, f.move.Stuck)
	}
}
