package rolefit

import (
	"context"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/util"

	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// EventsToRegister lists the events that may make a refused pod schedulable; policy changes wake
// pods directly. It also checks the profile, because an error here stops the scheduler from starting.
func (p *roleFit) EventsToRegister(ctx context.Context) ([]fwk.ClusterEventWithHint, error) {
	if _, err := p.weights(); err != nil {
		return nil, err
	}
	events := []fwk.ClusterEventWithHint{
		{
			Event:          fwk.ClusterEvent{Resource: fwk.Node, ActionType: fwk.Add | fwk.UpdateNodeLabel | fwk.UpdateNodeTaint},
			QueueingHintFn: p.isSchedulableAfterNodeChange,
		},
		// A label may change the pod's role.
		{Event: fwk.ClusterEvent{Resource: fwk.TargetPod, ActionType: fwk.UpdatePodLabel | fwk.UpdatePodToleration}},
	}
	// These plugins' hints read pod labels and topology keys, which a role does not change.
	for _, plugin := range []stockPlugin{p.stock.spread, p.stock.podAffinity} {
		stockEvents, err := plugin.EventsToRegister(ctx)
		if err != nil {
			return nil, err
		}
		events = append(events, stockEvents...)
	}
	return events, nil
}

func (p *roleFit) isSchedulableAfterNodeChange(_ klog.Logger, pod *corev1.Pod, oldObj, newObj any) (fwk.QueueingHint, error) {
	before, after, err := util.As[*corev1.Node](oldObj, newObj)
	if err != nil {
		return fwk.Queue, err
	}
	policies, err := p.policies()
	if err != nil {
		return fwk.Queue, err
	}
	role, err := policies.RoleOf(pod)
	if err != nil {
		return fwk.QueueSkip, nil //nolint:nilerr // The pod waits for a policy, so no node change helps.
	}
	effective, workload := policy.Effective(policies.AsPlaced(pod, role), role), policy.IdentityOf(pod)
	selected := func(node *corev1.Node) bool { return policy.SelectsNode(&effective.Spec, node) }
	admits := func(node *corev1.Node) bool {
		return node != nil && policy.Admits(node, &effective.Spec) && policies.Excluder(node, role, workload) == nil
	}
	// If the last node of an empty domain leaves the role, a spread constraint's minimum rises.
	domainsChanged := len(pod.Spec.TopologySpreadConstraints) > 0 && before != nil && selected(before) != selected(after)
	mayMeetPin := before != nil && !maps.Equal(before.Labels, after.Labels) && policy.WrittenPin(pod) != ""
	if domainsChanged || mayMeetPin || (admits(after) && !admits(before)) {
		return fwk.Queue, nil
	}
	return fwk.QueueSkip, nil
}
