package sim

import (
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	v1helper "k8s.io/kubernetes/pkg/apis/core/v1/helper"
	"k8s.io/kubernetes/pkg/util/taints"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/fault/guard"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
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
				moved, err := c.surgeAway(p)
				if err != nil {
					return nil, err
				}
				if moved {
					progressed = true
					continue
				}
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

// WhyUndrainable says why a budget would refuse one of the workload's pods however long a drain waited, or is empty.
func (c *Cluster) WhyUndrainable(w *Workload) string {
	i := slices.IndexFunc(w.pods, func(p *Pod) bool { return p.Ready() && !p.Leaving() && !p.Identity.NodeBound() })
	if i < 0 || w.IsJob() || w.pods[i].FromTable {
		return ""
	}
	return c.WhyNeverEvicted(w.pods[i])
}

// WhyNeverEvicted says why a budget would refuse the pod however long a drain waited, or is empty.
func (c *Cluster) WhyNeverEvicted(p *Pod) string {
	refusal := c.Budgets.Refusal(p)
	if refusal == "" || c.Budgets.AllowWhenWhole(p) {
		return ""
	}
	// One more pod is enough only for a single budget that is met.
	if budgets := c.Budgets.Of(p); len(budgets) == 1 && c.surgesWhenDrained(p) {
		if status := c.Budgets.Status(budgets[0]); status.ExpectedPods >= status.DesiredHealthy {
			return ""
		}
	}
	return refusal
}

// surgesWhenDrained reports whether role-controller would start a new pod beside this one, once its node is cordoned.
func (c *Cluster) surgesWhenDrained(p *Pod) bool {
	i := slices.IndexFunc(c.Snapshot.Policies, func(given *v1alpha1.RolePolicy) bool {
		if p.Role != nil {
			return given.Name == p.Role.Policy
		}
		return slices.ContainsFunc(c.Policies.Policies(), func(compiled *policy.Policy) bool {
			return compiled.Name == given.Name && compiled.Holds(p.Object.Namespace)
		})
	})
	if i < 0 {
		return false
	}
	rebalance := c.Snapshot.Policies[i].Spec.Rebalance
	if rebalance == nil || rebalance.DryRun || !slices.Contains(fault.FromPolicy(rebalance.Faults()), fault.Draining) {
		return false
	}
	guarded := c.Guarded(p, guard.Waivers{DeleteEmptyDirData: rebalance.DeleteEmptyDirData})
	return guard.Check(guarded) == nil && guard.WhyNoSurge(guarded) == "" && !p.Workload.Source.Paused
}

// surgeAway moves a pod whose eviction is refused as role-controller would, and reports whether that worked.
func (c *Cluster) surgeAway(p *Pod) (moved bool, err error) {
	if !c.surgesWhenDrained(p) {
		return false, nil
	}
	err = c.TryOrKeep(func() (bool, error) {
		released, err := c.Controllers.Release(p)
		if err != nil || c.QuotaRefusal(p) != "" {
			return false, err
		}
		if err := c.Place(p); err != nil || !p.Ready() || fault.IsDraining(c.Node(p.Node())) || c.Budgets.Refusal(released) != "" {
			return false, err
		}
		moved = true
		return true, c.Delete(released)
	})
	if moved {
		c.warn("the drain counts on role-controller to move these workloads' pods, as their policy mends Draining", p.Workload.String())
	}
	return moved, err
}

func (c *Cluster) evict(p *Pod) error {
	if w := p.Workload; p.Ready() && w.ready == 1 {
		set(c, &w.evictedWhole, true)
	}
	if cluster.IsReleased(p.Object) {
		// Its replacement is there already.
		return c.Delete(p)
	}
	if p.Identity.Kind == policy.KindPod {
		c.warn("these evicted pods are placed again here, but have no controller to recreate them", p.String())
	}
	if p.Workload.IsJob() {
		c.warn("these Jobs lose a pod, and are taken to replace it, though they may fail", p.Workload.String())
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
