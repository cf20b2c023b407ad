package sim

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/utils/ptr"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
)

// Preemption is a pod that gave way to one of higher priority.
type Preemption struct {
	// Victim is its own successor by now, or is deleted if nothing recreates it.
	Victim *Pod
	Node   string
	By     *Pod
	// Budgets names the disruption budgets that allowed no eviction of the victim.
	Budgets []string
}

// Preemptions returns the preemptions so far, in order.
func (c *Cluster) Preemptions() []Preemption { return c.preemptions }

// preemptor does what the scheduler's preemption does to the cluster.
type preemptor struct{ cluster *Cluster }

// preempt makes room for a pod that a cycle has just refused, if lower priorities can give it.
// It returns the victims.
func (pr preemptor) preempt(p *Pod, refusal engine.Result) ([]*Pod, error) {
	c := pr.cluster
	if c.outranksNone(p) || p.orphaned() {
		return nil, nil
	}
	node, objects, err := c.engine.FindVictims(refusal, c.Budgets.withStatus, pr.startOf)
	if node == "" || err != nil {
		return nil, err
	}
	victims := slices.DeleteFunc(c.PodsOn(node), func(other *Pod) bool { return !slices.Contains(objects, other.Object) })
	for _, victim := range victims {
		if err := pr.giveWay(victim, p); err != nil {
			return nil, err
		}
	}
	// A controller makes the successors at once, before the next preemption can hold one back.
	for _, victim := range victims {
		if !victim.Deleted && victim.waitsFor() == nil {
			set(c, &victim.unborn, false)
		}
	}
	_, err = c.cycle(p, node, c.engine.Choose)
	return victims, err
}

func (c *Cluster) outranksNone(p *Pod) bool {
	return corev1helpers.PodPriority(p.Object) <= c.lowestPriority
}

func (pr preemptor) giveWay(victim, to *Pod) error {
	c := pr.cluster
	if victim.Terminating() {
		return c.Delete(victim)
	}
	broken := slices.DeleteFunc(c.Budgets.Of(victim), func(budget *policyv1.PodDisruptionBudget) bool {
		return c.Budgets.Status(budget).DisruptionsAllowed > 0
	})
	set(c, &c.preemptions, append(c.preemptions, Preemption{Victim: victim, Node: victim.Node(), By: to, Budgets: namesOf(broken)}))
	if kind := victim.Identity.Kind; kind == policy.KindPod || kind == policy.KindNode {
		return c.Delete(victim)
	}
	return c.Controllers.Replace(victim)
}

func (b Budgets) withStatus() []*policyv1.PodDisruptionBudget {
	var budgets []*policyv1.PodDisruptionBudget
	for _, budget := range b.cluster.Snapshot.DisruptionBudgets {
		counted := *budget
		counted.Status = b.Status(budget)
		budgets = append(budgets, &counted)
	}
	return budgets
}

// simulationStart is later than any pod of an input has started.
var simulationStart = time.Date(2200, time.January, 1, 0, 0, 0, 0, time.UTC)

func (c *Cluster) nextStart() int {
	set(c, &c.started, c.started+1)
	return c.started
}

// startOf gives each bound pod a start of its own, close to the recorded one if there is one.
// Preemption breaks its last tie by start time, and would otherwise go by chance.
func (pr preemptor) startOf(object *corev1.Pod) time.Time {
	c := pr.cluster
	start := ptr.Deref(object.Status.StartTime, metav1.Time{Time: simulationStart}).Time
	for p := range c.onNode[object.Spec.NodeName] {
		if p.Object == object {
			return start.Add(time.Duration(p.started))
		}
	}
	return start
}
