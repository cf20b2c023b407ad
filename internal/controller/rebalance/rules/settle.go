package rules

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// creationGap makes a replacement newer than every replica, as creation times have only seconds.
const creationGap = time.Second

// faultKey tells faults apart, so that a new one cannot use the time that another has lasted.
type faultKey struct {
	workload          v1alpha1.WorkloadReference
	reason, pod, node string
}

func keyOf(w *Workload, reason, pod, node string) faultKey {
	if kind := fault.Kind(reason); kind.IsOfPlace() || kind == fault.Unpreferred {
		return faultKey{w.WorkloadReference, reason, pod, node}
	}
	// The fault is the workload's, and each plan may pick another pod to mend it.
	return faultKey{workload: w.WorkloadReference, reason: reason}
}

// noteFaults keeps the times of the groups that are moving, whose faults are hidden while a pod is away.
func (d *Decision) noteFaults(earlier map[faultKey]time.Time, moving sets.Set[Group]) {
	since := map[faultKey]time.Time{}
	for key, first := range earlier {
		if moving.Has(d.view.groupOf(key.workload)) {
			since[key] = first
		}
	}
	for _, w := range d.view.Workloads {
		for _, move := range w.Moves {
			key := keyOf(w, move.Reason, move.Pod, move.From)
			since[key] = cmp.Or(earlier[key], d.now)
		}
		for _, blocked := range w.Blocked {
			key := keyOf(w, blocked.Reason, blocked.Pod, blocked.Node)
			since[key] = cmp.Or(earlier[key], d.now)
		}
	}
	d.Memory.faultsSince = since
}

// IsDue reports whether the fault for which a pod would leave its node has lasted long enough.
func (o *Outcome) IsDue(w *Workload, reason fault.Kind, pod, node string) bool {
	return !o.decision.now.Before(later(o.dueAt(w, keyOf(w, string(reason), pod, node)), o.decision.backoffEnd(w, string(reason))))
}

// dueAt starts the wait anew at an edit of the policy's rules, which leaves time to take the edit back.
func (o *Outcome) dueAt(w *Workload, key faultKey) time.Time {
	if isDrain(key.reason) {
		return w.NewestSeen.Add(creationGap)
	}
	since := cmp.Or(o.decision.Memory.faultsSince[key], o.decision.now)
	return later(later(since, o.RulesSince).Add(o.Object.Spec.Rebalance.SettleTime()), w.NewestSeen.Add(creationGap))
}

// targetDueAt keeps a node that is there for a minute from drawing pods that break no rule where they are.
func (o *Outcome) targetDueAt(move v1alpha1.Move) time.Time {
	if kind := fault.Kind(move.Reason); kind != fault.Uneven && kind != fault.Unpreferred {
		return time.Time{}
	}
	return o.decision.view.NodeCreated(move.To).Add(o.Object.Spec.Rebalance.SettleTime())
}

// firstDue is when the first of the workload's planned moves may be made.
func (o *Outcome) firstDue(w *Workload) time.Time {
	var times []time.Time
	for _, move := range w.Moves {
		times = append(times, later(o.dueAt(w, keyOf(w, move.Reason, move.Pod, move.From)), o.targetDueAt(move)))
	}
	return slices.MinFunc(times, time.Time.Compare)
}

func later(a, b time.Time) time.Time { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) }
