package rebalance

import (
	"context"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/role-scheduler/role-scheduler/internal/controller/rebalance/rules"
	"github.com/role-scheduler/role-scheduler/internal/controller/status"
	"github.com/role-scheduler/role-scheduler/internal/controller/survey"
	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/move"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/internal/sim/plan"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// observe returns the view, but for its flights.
func (r *Rebalancer) observe(drafts []*status.Draft) rules.View {
	view := rules.View{Workloads: map[v1alpha1.WorkloadReference]*rules.Workload{}, NodeCreated: r.Mirror.NodeCreated}
	for _, finding := range r.Survey.Findings {
		view.Workloads[finding.WorkloadReference] = &finding.Workload
	}
	for _, d := range drafts {
		view.Policies = append(view.Policies, rules.Policy{
			Object: d.Policy.Object, Status: d.Status, RulesSince: d.Policy.RulesSince, Edited: d.IsOfNewSpec(),
			Invalid: d.Policy.Err != nil, InvalidNeighbour: r.Survey.InvalidNeighbour(d.Policy),
		})
	}
	return view
}

func (r *Rebalancer) observeFlights(ctx context.Context, policies []rules.Policy, now time.Time) (flights map[types.UID]rules.Flight, err error) {
	flights = map[types.UID]rules.Flight{}
	for _, p := range policies {
		for _, move := range p.Status.InFlight {
			if ended, found := r.calledOff[move.PodUID]; found {
				flights[move.PodUID] = rules.Flight{CalledOff: rules.Cause(ended.Cause), Why: ended.Message}
			} else if w := r.Survey.Cluster.Workload(survey.IDOf(move.WorkloadReference)); w != nil && w.Source != nil {
				if flights[move.PodUID], err = r.observeFlight(ctx, move, w, now); err != nil {
					return nil, err
				}
			}
		}
	}
	maps.DeleteFunc(r.calledOff, func(pod types.UID, _ move.Outcome) bool { return flights[pod].CalledOff == "" })
	return flights, nil
}

// observeFlight asks the API server and the planner only what the rules need at this stage of the move.
func (r *Rebalancer) observeFlight(ctx context.Context, move v1alpha1.MoveInFlight, w *sim.Workload, now time.Time) (f rules.Flight, err error) {
	ctx, cancel := context.WithTimeout(ctx, rules.ActWithin)
	defer cancel()
	replicas := w.Replicas()
	f.AllCreated = len(replicas) >= int(w.Source.Replicas)
	f.NoEffect = slices.ContainsFunc(replicas, func(p *sim.Pod) bool { return p.Object.UID == move.PodUID })
	fresh := slices.DeleteFunc(slices.Clone(replicas), func(p *sim.Pod) bool { return !p.Object.CreationTimestamp.After(move.NewestReplica.Time) })
	for _, p := range fresh {
		// Only the kubelet's word counts for ready, where the simulator gives a pod the benefit of the doubt.
		f.Replacements = append(f.Replacements, rules.Replacement{
			Name: p.Object.Name, Node: p.Node(), WhyPending: p.Reason, Created: p.Object.CreationTimestamp.Time, Ready: podutil.IsPodReady(p.Object),
		})
	}
	if f.Released = slices.ContainsFunc(w.Pods(), func(p *sim.Pod) bool { return p.Object.UID == move.PodUID && p.InMidMove() }); f.Released {
		return f, nil
	}
	if f.NoEffect {
		f.Confirmed = now.Sub(move.Started.Time) >= rules.GiveUpAfter && r.Mirror.ConfirmWorkload(ctx, w.Source) == nil
		return f, nil
	}
	f.Available = f.IsReady() && r.checkRolledOut(ctx, w.Source) == nil
	if !move.Landed && f.HasLanded() {
		f.Mends, err = mends(r.Survey.Cluster, move.Move, fresh)
	}
	return f, err
}

func mends(c *sim.Cluster, move v1alpha1.Move, replacements []*sim.Pod) (bool, error) {
	// The ranking may have changed since the plan, which is not the move's fault.
	if c.Node(move.From) == nil || !fault.Kind(move.Reason).IsOfPlace() && slices.ContainsFunc(replacements, func(p *sim.Pod) bool { return p.Node() == move.To }) {
		return true, nil
	}
	for _, p := range replacements {
		if better, err := plan.Mends(c, p, move.From, fault.Kind(move.Reason)); better || err != nil {
			return better, err
		}
	}
	return false, nil
}
