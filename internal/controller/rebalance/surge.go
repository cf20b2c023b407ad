package rebalance

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/controller/rebalance/rules"
	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/move"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// advanceSurges finishes or undoes the move of each released pod, whoever began it. It reports whether one is still open.
func (r *Rebalancer) advanceSurges(ctx context.Context, policies []rules.Policy) (open bool, err error) {
	for _, pod := range r.Mirror.Released() {
		release := cluster.ReleaseOf(pod)
		// With --rebalance=false, the chart gives no right to evict.
		if !r.Enabled && release.By != v1alpha1.ControllerName {
			continue
		}
		s := &surge{cluster: r.Survey.Cluster, pod: pod, release: release}
		outcome, failure := r.advance(ctx, s, policies)
		if s.err != nil {
			return open, s.err
		}
		if failure != nil {
			// One pod that cannot be patched must not stop the pass for all.
			klog.ErrorS(failure, "Cannot go on with a move, and will try again", "pod", klog.KObj(pod))
		} else if _, known := r.calledOff[pod.UID]; !known && outcome.State == move.CalledOff {
			r.calledOff[pod.UID] = outcome
		}
		open = true
	}
	return open, nil
}

func (r *Rebalancer) advance(ctx context.Context, s *surge, policies []rules.Policy) (move.Outcome, error) {
	ctx, cancel := context.WithTimeout(ctx, rules.ActWithin)
	defer cancel()
	if s.release.By != v1alpha1.ControllerName {
		return r.mover().Advance(ctx, s.pod, s.mendsByHand)
	}
	if why := rules.WhyCallOff(r.Options.Options, policies, s.pod.UID); why != "" {
		return r.mover().CallOff(ctx, s.pod, why)
	}
	if s.isMoot() {
		return r.mover().CallOff(ctx, s.pod, "it is no longer "+s.release.Reason)
	}
	planned := v1alpha1.Move{From: s.pod.Spec.NodeName, Reason: s.release.Reason}
	for _, p := range policies {
		if i := slices.IndexFunc(p.Status.InFlight, func(m v1alpha1.MoveInFlight) bool { return m.PodUID == s.pod.UID }); i >= 0 {
			planned = p.Status.InFlight[i].Move
		}
	}
	return r.mover().Advance(ctx, s.pod, s.mendsAs(planned))
}

// surge judges the move of one released pod in the simulated cluster.
type surge struct {
	cluster *sim.Cluster
	pod     *corev1.Pod
	release *cluster.Release
	// err is set if the simulated cluster has failed.
	err error
}

// simulated returns nil while the mirror does not have the pod on its node.
func (s *surge) simulated(pod *corev1.Pod) *sim.Pod {
	identity := policy.IdentityOf(pod)
	if w := s.cluster.Workload(cluster.WorkloadID{Namespace: pod.Namespace, Kind: identity.Kind, Name: identity.Name}); w != nil {
		for _, p := range w.Pods() {
			if p.Object.UID == pod.UID && p.Node() == pod.Spec.NodeName {
				return p
			}
		}
	}
	return nil
}

// isMoot reports whether the old pod may stay after all, as its node was uncordoned or an edit was taken back.
func (s *surge) isMoot() bool {
	old := s.simulated(s.pod)
	return old != nil && fault.Kind(s.release.Reason).IsOfPlace() && s.cluster.FaultOfPlace(old) == ""
}

func (s *surge) mendsAs(planned v1alpha1.Move) move.Mends {
	return func(replacement *corev1.Pod) (better, known bool) {
		if p := s.simulated(replacement); p != nil && s.err == nil {
			better, s.err = mends(s.cluster, planned, []*sim.Pod{p})
			return better, s.err == nil
		}
		return false, false
	}
}

// mendsByHand judges as rolectl move does, which may still be running.
func (s *surge) mendsByHand(replacement *corev1.Pod) (better, known bool) {
	planned, home := v1alpha1.Move{From: s.pod.Spec.NodeName, Reason: string(fault.Misplaced)}, s.cluster.Node(s.pod.Spec.NodeName)
	if home != nil && fault.IsDraining(home) {
		planned.Reason = string(fault.Draining)
	}
	better, known = s.mendsAs(planned)(replacement)
	return better && replacement.Spec.NodeName != planned.From, known
}
