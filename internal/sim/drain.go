package sim

import (
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	v1helper "k8s.io/kubernetes/pkg/apis/core/v1/helper"
	"k8s.io/kubernetes/pkg/util/taints"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// Cordon marks a node unschedulable, and adds the taint that the node controller then would.
func Cordon(node *corev1.Node) {
	node.Spec.Unschedulable = true
	addTaint(node, corev1.TaintNodeUnschedulable, corev1.TaintEffectNoSchedule)
}

func addTaint(node *corev1.Node, key string, effect corev1.TaintEffect) {
	if taint := (corev1.Taint{Key: key, Effect: effect}); !taints.TaintExists(node.Spec.Taints, &taint) {
		node.Spec.Taints = append(node.Spec.Taints, taint)
	}
}

// Drain evicts the pods as kubectl drain does: it tries the refused ones again whenever successors
// have become ready. It returns the pods that were ever refused. Those that stay are Blocked.
func (c *Cluster) Drain(pods []*Pod) (refused []*Pod, err error) {
	// A pod that was preempted meanwhile is another pod by now.
	listed := map[*Pod]*corev1.Pod{}
	for _, p := range pods {
		listed[p] = p.Object
	}
	var successors []*Pod
	for pass, progressed := 0, true; progressed; pass++ {
		progressed = false
		for _, p := range pods {
			if p.Deleted || p.Object != listed[p] {
				continue
			}
			if refusal := c.Budgets.Refusal(p); refusal != "" {
				set(c, &p.Blocked, refusal)
				if pass == 0 {
					refused = append(refused, p)
				}
				continue
			}
			if err := c.evict(p); err != nil {
				return nil, err
			}
			successors, progressed = append(successors, p), true
		}
		if progressed {
			if err := c.Schedule(successors); err != nil {
				return nil, err
			}
		}
	}
	return refused, nil
}

func (c *Cluster) evict(p *Pod) error {
	if cluster.IsReleased(p.Object) {
		// Its replacement is there already.
		return c.Delete(p)
	}
	if p.Identity.Kind == policy.KindPod {
		c.warn("these evicted pods are placed again here, but have no controller to recreate them", p.String())
	}
	return c.Controllers.Replace(p)
}

// EvictForTaints replaces the node's pods that its new NoExecute taints drive away, at once or in time.
func (c *Cluster) EvictForTaints(nodeName string, noExecute []corev1.Taint) error {
	for _, p := range c.PodsOn(nodeName) {
		if p.Identity.NodeBound() || p.Terminating() || outlasts(p.Object, noExecute) {
			continue
		}
		if len(policy.BlockingTaints(c.Node(nodeName), p.Object.Spec.Tolerations)) == 0 {
			c.warn("these pods tolerate a new NoExecute taint only for a time, so they are evicted but may come back; NoSchedule keeps them off", p.String())
		}
		if err := c.evict(p); err != nil {
			return err
		}
	}
	return nil
}

// outlasts reports whether taint eviction leaves the pod for ever. For each taint it goes by the
// first toleration that matches.
func outlasts(pod *corev1.Pod, noExecute []corev1.Taint) bool {
	tolerated, used := v1helper.GetMatchingTolerations(logr.Discard(), noExecute, pod.Spec.Tolerations)
	return tolerated && !slices.ContainsFunc(used, policy.Expires)
}
