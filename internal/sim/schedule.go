package sim

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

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
// refused ones again until a whole pass places none.
func (c *Cluster) Schedule(pods []*Pod) error {
	queue := slices.DeleteFunc(slices.Clone(pods), func(p *Pod) bool { return !p.Queued() })
	slices.SortStableFunc(queue, func(a, b *Pod) int {
		return cmp.Compare(corev1helpers.PodPriority(b.Object), corev1helpers.PodPriority(a.Object))
	})
	// refused spares a pod the cycle that its twin has just lost against the same cluster.
	refused := map[*workload.Revision]engine.Result{}
	for refusedInARow := 0; refusedInARow < len(queue); {
		p := queue[0]
		queue = queue[1:]
		result, isRepeat := refused[p.twins]
		var err error
		if isRepeat {
			err = c.record(p, result)
		} else {
			result, err = c.cycle(p)
		}
		if err != nil {
			return err
		}
		if p.Node() != "" {
			refusedInARow = 0
			clear(refused)
			continue
		}
		if p.twins != nil {
			refused[p.twins] = result
		}
		queue = append(queue, p)
		refusedInARow++
	}
	return nil
}

// Place gives an unbound pod one scheduling cycle, whatever it waits for.
func (c *Cluster) Place(p *Pod) error {
	_, err := c.cycle(p)
	return err
}

func (c *Cluster) cycle(p *Pod) (engine.Result, error) {
	result, err := c.engine.Choose(c.SchedulerOf(p), engine.Unbound(p.Object))
	if err == nil {
		err = c.record(p, result)
	}
	if err == nil && c.OnCycle != nil {
		err = c.OnCycle(p, result.Took)
	}
	return result, err
}

func (c *Cluster) record(p *Pod, result engine.Result) error {
	next := *p
	next.Object, next.Reason, next.Preemptable = cmp.Or(result.Pod, p.Object), result.Reason, result.Preemptable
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

// Breach tells how the pod's node breaks the policies, if it does.
func (c *Cluster) Breach(p *Pod) policy.Breach {
	node := c.Node(p.Node())
	if node == nil {
		return policy.Breach{}
	}
	return c.Policies.BreachOf(node, p.Role, p.Identity)
}

// IsEven reports whether no replica, taken off its node, would move because of anti-affinity or
// spread. It asks RoleFit, whichever scheduler placed the pods, so that all meet one measure.
func (c *Cluster) IsEven(w *Workload) (bool, error) {
	type seat struct{ node, revision string }
	asked, replicas := sets.New[seat](), w.Pods()
	for _, p := range replicas {
		at := seat{p.Node(), p.Identity.Revision}
		canSpread := len(replicas) > 1 && p.Identity.Replicated() || hasPodTerms(p.Object)
		if at.node == "" || !canSpread || !p.Movable() || asked.Has(at) {
			continue
		}
		asked.Insert(at)
		if c.Breach(p) != (policy.Breach{}) {
			// It would move because of its role.
			continue
		}
		moves := false
		err := c.ProbeAs(engine.Ours, p, p.Object, func(probe *engine.Probe) (err error) {
			moves, err = probe.SpreadsAwayFrom(at.node)
			return err
		})
		if moves || err != nil {
			return false, err
		}
	}
	return true, nil
}

func hasPodTerms(pod *corev1.Pod) bool {
	affinity := pod.Spec.Affinity
	return len(pod.Spec.TopologySpreadConstraints) > 0 || affinity != nil && (affinity.PodAffinity != nil || affinity.PodAntiAffinity != nil)
}
