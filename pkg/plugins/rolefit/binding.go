package rolefit

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/role-scheduler/role-scheduler/internal/policy"
)

var errOtherPart = errors.New("there is room in another part of the role than was written into the pod, so the pod is deleted, and its controller makes one that can go there")

// PreBindPreFlight skips PreBind where it has nothing to do, which saves a status write.
func (p *roleFit) PreBindPreFlight(ctx context.Context, state fwk.CycleState, pod *corev1.Pod, nodeName string) (*fwk.PreBindPreFlightResult, *fwk.Status) {
	result := &fwk.PreBindPreFlightResult{AllowParallel: true}
	if p.patchesInBind(pod) {
		return result, fwk.NewStatus(fwk.Skip)
	}
	c, status := cycleOf(state)
	if status != nil {
		return result, status
	}
	written, err := p.writtenFor(ctx, c, pod, nodeName)
	if err == nil && !p.needsPatch(pod, written) {
		return result, fwk.NewStatus(fwk.Skip)
	}
	return result, fwk.AsStatus(err)
}

// PreBind patches the pod, unless Bind will.
func (p *roleFit) PreBind(ctx context.Context, state fwk.CycleState, pod *corev1.Pod, nodeName string) *fwk.Status {
	c, status := cycleOf(state)
	if status != nil || p.patchesInBind(pod) {
		return status
	}
	written, err := p.writtenFor(ctx, c, pod, nodeName)
	if err != nil {
		return fwk.AsStatus(err)
	}
	return fwk.AsStatus(p.patchBeforeBinding(ctx, pod, written))
}

// writtenFor returns the pod as it has to be stored on the node. The kubelet, taint eviction and
// autoscalers go by the pod's real spec.
func (p *roleFit) writtenFor(ctx context.Context, c *cycle, pod *corev1.Pod, nodeName string) (*corev1.Pod, error) {
	if c.Role == nil {
		return pod, nil
	}
	// The snapshot belongs to the next scheduling cycle by now.
	node, err := p.nodes.Get(nodeName)
	switch {
	case err != nil:
		return nil, fmt.Errorf("reading the chosen node: %w", err)
	case !c.Role.HasNode(node):
		return nil, fmt.Errorf("node %s has just lost role %s", nodeName, c.Role.Name)
	case isGated(pod):
		return c.Role.PinOn(node, c.sharePulls).WriteInto(policy.WrittenFor(pod, c.Role, node), c.Role), nil
	case !policy.SelectsNode(&pod.Spec, node) && policy.SelectsNode(&c.Pod.Spec, node):
		return nil, cmp.Or(p.deleteUnbound(ctx, pod), errOtherPart)
	}
	return policy.WrittenUngated(pod, c.Role, node), nil
}

// needsPatch is false where only annotations are new, and our own binding carries those.
func (p *roleFit) needsPatch(pod, written *corev1.Pod) bool {
	if isGated(pod) || len(newTolerations(pod, written)) > 0 {
		return true
	}
	bindsItself := p.patchesInBind(pod) && p.bindOrder().replacesDefault
	return !bindsItself && len(newAnnotations(pod, written)) > 0
}

func (p *roleFit) patchBeforeBinding(ctx context.Context, pod, written *corev1.Pod) error {
	if !p.needsPatch(pod, written) {
		return nil
	}
	return p.patch(ctx, pod, written)
}
