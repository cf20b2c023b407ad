package rolefit

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/util"

	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// EventsToRegister lists what may free a pod that RoleFit refused; policy changes wake pods
// directly. The scheduler calls it once the profile is whole, and does not start if it fails.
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
	// These two go by pod labels and topology keys, which a role leaves as they are.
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
		return fwk.QueueSkip, nil //nolint:nilerr // The pod waits for a policy, which no node can mend.
	}
	effective, workload := policy.Effective(pod, role), policy.WorkloadOf(pod)
	affinity := nodeaffinity.GetRequiredNodeAffinity(effective)
	selected := func(node *corev1.Node) bool {
		match, _ := affinity.Match(node)
		return match
	}
	admits := func(node *corev1.Node) bool {
		return node != nil && selected(node) && policies.Excluder(node, role, workload) == nil &&
			len(policy.BlockingTaints(node, effective.Spec.Tolerations)) == 0
	}
	// A node that leaves the role takes its domain along, which may lift a spread constraint's floor.
	domainsChanged := len(pod.Spec.TopologySpreadConstraints) > 0 && before != nil && selected(before) != selected(after)
	if domainsChanged || admits(after) && !admits(before) {
		return fwk.Queue, nil
	}
	return fwk.QueueSkip, nil
}
