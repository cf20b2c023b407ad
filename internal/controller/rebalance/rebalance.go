// Package rebalance shows the cluster to the rules, and carries out what they decide.
package rebalance

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/events"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/role-scheduler/role-scheduler/internal/controller/metrics"
	"github.com/role-scheduler/role-scheduler/internal/controller/mirror"
	"github.com/role-scheduler/role-scheduler/internal/controller/rebalance/rules"
	"github.com/role-scheduler/role-scheduler/internal/controller/status"
	"github.com/role-scheduler/role-scheduler/internal/controller/survey"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/move"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// action is that of every Event.
const action = "Rebalance"

// Options are the controller's flags for rebalancing.
type Options struct {
	rules.Options
	SchedulerLease types.NamespacedName
	// OwnLease and Identity are empty without leader election.
	OwnLease types.NamespacedName
	Identity string
}

// Rebalancer is for one goroutine.
type Rebalancer struct {
	Options
	// Client must not read from a cache.
	Client client.Client
	Core   corev1client.CoreV1Interface
	Clock  clock.PassiveClock
	Events events.EventRecorder
	Mirror *mirror.Mirror
	Survey *survey.Survey
	Store  *status.Store

	memory    rules.Memory
	scheduler rules.LeaseWatch
	// calledOff keeps why a surge was called off, by its pod, until a stored status has taken that in.
	calledOff map[types.UID]move.Outcome
}

// Step follows the moves in flight, and starts at most one. It returns the time of the next look, or zero.
func (r *Rebalancer) Step(ctx context.Context, drafts []*status.Draft) (time.Time, error) {
	now := r.Clock.Now()
	if r.calledOff == nil {
		r.calledOff = map[types.UID]move.Outcome{}
	}
	view := r.observe(drafts)
	var err error
	if view.HasReleasedPods, err = r.advanceSurges(ctx, view.Policies); err == nil {
		view.Flights, err = r.observeFlights(ctx, view.Policies, now)
	}
	if err != nil {
		// The planner may have left the simulated cluster half changed.
		r.Survey.Close()
		return time.Time{}, err
	}
	decision := rules.Decide(r.Options.Options, view, r.memory, now)
	r.memory = decision.Memory
	for i, outcome := range decision.Outcomes {
		r.apply(drafts[i], outcome)
		if outcome.Forecast != "" {
			klog.InfoS(outcome.Forecast, "policy", outcome.Object.Name)
			r.Events.Eventf(drafts[i].Stored(), nil, corev1.EventTypeWarning, "WillMove", action, "%s", message.FitEvent(outcome.Forecast))
		}
	}
	for i, outcome := range decision.Outcomes {
		if started, err := r.start(ctx, drafts[i], outcome); started || err != nil {
			return decision.NextLook, err
		}
	}
	return decision.NextLook, nil
}

// apply gives the draft the outcome's status and notices.
func (r *Rebalancer) apply(d *status.Draft, outcome *rules.Outcome) {
	d.Status = *outcome.Status.DeepCopy()
	for _, notice := range outcome.Notices {
		d.AfterWrite(func() {
			switch {
			case notice.Cause.IsFailure():
				metrics.Backoffs.WithLabelValues(d.Policy.Name, string(notice.Cause)).Inc()
				r.tell(d, notice.Move, corev1.EventTypeWarning, rules.BackingOff, notice.Text)
			case notice.Cause != "":
				r.tell(d, notice.Move, corev1.EventTypeNormal, "CalledOff", notice.Text)
			default:
				r.tell(d, notice.Move, corev1.EventTypeNormal, "Moved", notice.Text)
			}
		})
	}
	outcome.Notices = nil
}

// tell puts an Event on the workload and on the policy, and a line in the log.
func (r *Rebalancer) tell(d *status.Draft, move v1alpha1.Move, severity, reason, text string) {
	id := survey.IDOf(move.WorkloadReference)
	klog.InfoS(text, "policy", d.Policy.Name, "workload", id.Key())
	// Events that differ only in their text are folded into the first. The policy's version tells ours apart.
	pod := &corev1.ObjectReference{APIVersion: "v1", Kind: policy.KindPod, Namespace: id.Namespace, Name: move.Pod}
	r.Events.Eventf(d.Stored(), pod, severity, reason, action, "%s", message.FitEvent(id.Key()+": "+text))
	for _, controller := range r.Mirror.Observed(id).Controllers {
		if controller.Kind == id.Kind {
			r.Events.Eventf(&corev1.ObjectReference{
				APIVersion: controller.APIVersion, Kind: controller.Kind, Namespace: controller.Namespace, Name: controller.Name, UID: controller.UID,
			}, d.Stored(), severity, reason, action, "%s", message.FitEvent(text))
		}
	}
}
