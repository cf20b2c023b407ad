package sim

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// Lose makes nodes unreachable. They stay in the cluster, tainted, and their pods are unready. No
// kubelet confirms a deletion there, so an evicted pod stays too, terminating.
//
// It returns the pods that need a new node. Each is now its unbound successor, or else Blocked.
func (c *Cluster) Lose(nodes ...string) (displaced []*Pod, err error) {
	for _, name := range nodes {
		c.EditNode(name, func(node *corev1.Node) {
			addTaint(node, corev1.TaintNodeUnreachable, corev1.TaintEffectNoSchedule)
			addTaint(node, corev1.TaintNodeUnreachable, corev1.TaintEffectNoExecute)
		})
	}
	for _, p := range c.PodsOn(nodes...) {
		if p.Terminating() {
			continue
		}
		if err := c.losePod(p); err != nil {
			return nil, err
		}
		if !p.Identity.NodeBound() {
			displaced = append(displaced, p)
		}
	}
	return displaced, nil
}

func (c *Cluster) losePod(p *Pod) error {
	next, object := *p, *p.Object
	next.Object = &object
	object.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionFalse}}
	unreachable := []corev1.Taint{{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoExecute}}
	if p.Identity.NodeBound() || outlasts(p.Object, unreachable) {
		next.Blocked = "the pod tolerates an unreachable node for ever, so it is never evicted or replaced"
		return c.update(p, next)
	}
	object.DeletionTimestamp = &metav1.Time{Time: simulationStart}
	if p.Identity.Kind == policy.KindStatefulSet {
		next.Blocked = "a StatefulSet does not replace a pod on an unreachable node until the node or the pod is removed by force"
		return c.update(p, next)
	}
	if err := c.evict(p); err != nil {
		return err
	}
	_, err := c.Controllers.createTerminating(&object)
	return err
}
