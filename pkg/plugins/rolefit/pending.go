package rolefit

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// ungateRetry is the wait after a failed patch of a Pending pod. No cluster event would bring it back.
const ungateRetry = 5 * time.Second

// ungatePending writes the role's rules into a pod that found no node. It runs before the pod is
// marked Unschedulable, which is what starts an autoscaler.
func (p *roleFit) ungatePending(ctx context.Context, state fwk.CycleState, c *cycle, pod *corev1.Pod, reader fwk.NodeToStatusReader) error {
	if !isGated(pod) {
		return nil
	}
	var nodes []*corev1.Node
	if c.Role.FitsOnlyInPart(pod) {
		nodes = p.mostPromising(ctx, state, c, pod, reader)
	}
	for _, node := range c.RoleNodes() {
		nodes = append(nodes, node.Node())
	}
	written := c.pin.WriteInto(c.policies.WrittenPending(pod, c.Role, nodes), c.Role)
	if err := p.patch(ctx, pod, written); err != nil {
		time.AfterFunc(ungateRetry, func() { p.handle.Activate(klog.FromContext(ctx), map[string]*corev1.Pod{string(pod.UID): pod}) })
		return err
	}
	// The preemption that follows knows only the pod as it was.
	if statuses, editable := reader.(*framework.NodeToStatus); editable && c.Role.FitsOnlyInPart(pod) {
		for _, node := range nodes {
			if !policy.SelectsNode(&written.Spec, node) {
				ruleOutPreemption(statuses, node.Name)
			}
		}
	}
	return nil
}

// mostPromising returns a node where the pod could preempt, or else one where it would fit if that were empty, or else none.
func (p *roleFit) mostPromising(ctx context.Context, state fwk.CycleState, c *cycle, pod *corev1.Pod, statuses fwk.NodeToStatusReader) []*corev1.Node {
	nodes := c.RoleNodes()
	for _, leaves := range []func(*corev1.Pod) bool{p.isUnguardedVictimOf(pod), func(*corev1.Pod) bool { return true }} {
		i := slices.IndexFunc(nodes, func(node fwk.NodeInfo) bool {
			return statuses.Get(node.Node().Name).Code() == fwk.Unschedulable && p.fitsWithout(ctx, state, pod, node, leaves)
		})
		if i >= 0 {
			return []*corev1.Node{nodes[i].Node()}
		}
	}
	return nil
}

// deleteUnbound has a pod made again, as the rules in it cannot be taken back.
func (p *roleFit) deleteUnbound(ctx context.Context, pod *corev1.Pod) error {
	// With the version, a pod that someone has bound meanwhile stays.
	unchanged := &metav1.Preconditions{UID: &pod.UID, ResourceVersion: &pod.ResourceVersion}
	err := p.handle.ClientSet().CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{Preconditions: unchanged})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("deleting the pod, so that it is made again with other rules: %w", err)
	}
	return nil
}
