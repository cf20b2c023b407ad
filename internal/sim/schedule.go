package sim

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/cluster/workload"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// SchedulerOf returns the scheduler that places the pod.
func (c *Cluster) SchedulerOf(p *Pod) engine.Side {
	switch {
	case c.config.Scheduler != nil:
		return c.config.Scheduler(p)
	case p.Object.Spec.SchedulerName == v1alpha1.SchedulerName:
		return engine.Ours
	}
	return engine.Stock
}

// Schedule places those of the pods that are queued, by priority and then in order. It tries the
// refused ones again until a whole pass places none. The successors of preempted pods join the queue.
func (c *Cluster) Schedule(pods []*Pod) error {
	queue := queueOf(slices.Clone(pods))
	// refused spares a pod the cycle that its twin has just lost against the same cluster.
	refused := map[*Workload]*Pod{}
	for refusedInARow := 0; refusedInARow < len(queue); {
		p := queue[0]
		queue = queue[1:]
		victims, err := c.attempt(p, refused, c.mayBeTerse(p))
		if err != nil {
			return err
		}
		if p.Node() == "" {
			queue = append(queue, p)
			refusedInARow++
		}
		if p.Node() != "" || len(victims) > 0 {
			refusedInARow = 0
			clear(refused)
		}
		if len(victims) > 0 {
			queue = queueOf(append(queue, victims...))
		}
	}
	// Only a pod's last refusal needs its reason.
	clear(refused)
	for _, p := range queue {
		if !c.mayBeTerse(p) {
			continue
		}
		if _, err := c.attempt(p, refused, false); err != nil {
			return err
		}
	}
	return nil
}

// mayBeTerse is false for a pod that may preempt, and where cycles are watched.
func (c *Cluster) mayBeTerse(p *Pod) bool {
	return c.OnCycle == nil && c.SchedulerOf(p) == engine.Ours && c.outranksNone(p)
}

func queueOf(pods []*Pod) []*Pod {
	queue := slices.DeleteFunc(pods, func(p *Pod) bool { return !p.Queued() })
	slices.SortStableFunc(queue, func(a, b *Pod) int {
		return cmp.Compare(corev1helpers.PodPriority(b.Object), corev1helpers.PodPriority(a.Object))
	})
	return queue
}

// attempt gives a pod its turn, and returns the pods that it preempted.
func (c *Cluster) attempt(p *Pod, refused map[*Workload]*Pod, terse bool) ([]*Pod, error) {
	if earlier := p.waitsFor(); earlier != nil {
		next := *p
		next.NotCreated, next.Refused, next.Reason = true, false, "its StatefulSet does not create it until "+earlier.Object.Name+" is ready"
		return nil, c.update(p, next)
	}
	if refusal := c.QuotaRefusal(p); refusal != "" {
		next := *p
		next.NotCreated, next.Refused, next.Reason = true, true, refusal
		return nil, c.update(p, next)
	}
	if other := refused[p.Workload]; other != nil && (other == p || p.isTwinOf(other)) {
		return nil, c.record(p, engine.Result{Reason: other.Reason})
	}
	choose := c.engine.Choose
	if terse {
		choose = c.engine.ChooseTersely
	}
	result, err := c.cycle(p, "", choose)
	if err != nil || p.Node() != "" {
		return nil, err
	}
	refused[p.Workload] = p
	return preemptor{c}.preempt(p, result)
}

// isTwinOf reports whether no scheduler can tell two unbound pods of a workload apart.
func (p *Pod) isTwinOf(other *Pod) bool {
	a, b := p.Object, other.Object
	sameLabels := maps.Equal(a.Labels, b.Labels)
	if p.Identity.Kind == policy.KindStatefulSet {
		// They differ in the labels that name them.
		sameLabels = !p.replaced && !other.replaced && !p.FromInput() && !other.FromInput() && p.Identity == other.Identity
	}
	return sameLabels && p.Role == other.Role && reflect.DeepEqual(&a.Spec, &b.Spec) &&
		!slices.ContainsFunc(a.Spec.Volumes, func(v corev1.Volume) bool { return v.Ephemeral != nil })
}

// waitsFor returns the earlier pod that keeps an ordered StatefulSet from creating this one, or nil.
func (p *Pod) waitsFor() *Pod {
	if source := p.Workload.Source; !p.unborn || source == nil || !source.Ordered {
		return nil
	}
	for _, other := range p.Workload.pods {
		if !other.Deleted && !other.Ready() && workload.Ordinal(other.Object) < workload.Ordinal(p.Object) {
			return other
		}
	}
	return nil
}

// Place gives an unbound pod one scheduling cycle, whatever it waits for. It preempts nothing.
func (c *Cluster) Place(p *Pod) error {
	_, err := c.cycle(p, "", c.engine.Choose)
	return err
}

// cycle tries the nominated node first, if there is one.
func (c *Cluster) cycle(p *Pod, nominated string, choose func(engine.Side, *corev1.Pod) (engine.Result, error)) (engine.Result, error) {
	if cluster.IsInGang(p.Object) {
		c.warn("these gangs are not checked: their pods are placed one at a time, though all must fit or none starts", p.Workload.String())
	}
	if name := p.Object.Spec.SchedulerName; name != "" && name != corev1.DefaultSchedulerName && name != v1alpha1.SchedulerName {
		c.warn("these workloads name another scheduler, whose own rules are not known here", p.Workload.String())
	}
	pod := engine.Unbound(p.Object)
	pod.Status.NominatedNodeName = nominated
	result, err := choose(c.SchedulerOf(p), pod)
	if err == nil {
		err = c.record(p, result)
	}
	if err == nil && c.OnCycle != nil {
		err = c.OnCycle(p, result.Took)
	}
	return result, err
}

var readyConditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}

func (c *Cluster) record(p *Pod, result engine.Result) error {
	next := *p
	next.Reason, next.NotCreated, next.Refused, next.unborn = result.Reason, false, false, false
	if result.Pod != nil {
		next.Object, next.started = result.Pod, c.nextStart()
		next.Object.Labels = cluster.LabelsOn(c.Node(next.Node()), next.Object.Labels)
		next.Object.Status = corev1.PodStatus{Phase: corev1.PodRunning, Conditions: readyConditions}
		if p.Identity.Kind != policy.KindStatefulSet {
			// Other replicas may share the claim.
			c.Factory.WarnOfProvisionedVolumes(next.Object)
		}
	}
	return c.update(p, next)
}

// Probe holds a scheduling cycle for the pod open while inspect runs. The pod is off its node meanwhile.
func (c *Cluster) Probe(p *Pod, inspect func(*engine.Probe) error) error {
	return c.ProbeAs(c.SchedulerOf(p), p, p.Object, inspect)
}

// ProbeAs is Probe for any scheduler, and for another version of the pod.
func (c *Cluster) ProbeAs(side engine.Side, p *Pod, version *corev1.Pod, inspect func(*engine.Probe) error) error {
	return c.Try(func() error {
		if err := c.Delete(p); err != nil {
			return err
		}
		probe, err := c.engine.Probe(side, engine.Unbound(version))
		if err != nil {
			return err
		}
		return inspect(probe)
	})
}
