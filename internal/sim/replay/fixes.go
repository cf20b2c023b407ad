package replay

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	resourcehelper "k8s.io/component-helpers/resource"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/scheduling/shortage"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
)

const (
	maxFixes = 5
	// maxDrops bounds those of them that drop a rule of the pod.
	maxDrops = 2
	// maxTrials bounds the fixes that are simulated, in a cluster where most do not work.
	maxTrials = 100
)

// Fix is a set of changes, all of which together place a pending pod on a node.
type Fix struct {
	Node    string   `json:"node"`
	Changes []string `json:"changes"`
}

// trial is a fix with the node and the pod as they would be after it.
type trial struct {
	Fix
	// node is nil where only the pod changes, which may then land on any node.
	node *corev1.Node
	// added is set where node is a new one.
	added bool
	pod   *corev1.Pod
	// kinds tells fixes apart, whatever their node and amounts.
	kinds []string
	// size orders fixes with as many changes: the shares of the pod's requests that are missing.
	size float64
}

func (t *trial) change(kind, format string, args ...any) {
	t.kinds, t.Changes = append(t.kinds, kind), append(t.Changes, fmt.Sprintf(format, args...))
}

// includes reports whether the trial has all the changes of a fix.
func (t *trial) includes(fix Fix) bool { return sets.New(t.Changes...).HasAll(fix.Changes...) }

// fixes drafts changes to each node, to the pod's own rules and to the number of nodes, and simulates the smallest.
func (r *run) fixes(p *sim.Pod) ([]Fix, error) {
	var changed, added []*trial
	residents := r.residents()
	err := r.Probe(p, func(probe *engine.Probe) error {
		for _, node := range probe.Nodes {
			changed = append(changed, r.draftChange(p, node, residents[node.Node().Name]))
			added = append(added, r.draftAddition(p, node.Node()))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	// These two get their places first, or changes to the many nodes would crowd them out.
	drops, dropErr := r.smallest(p, draftDrops(p), maxDrops)
	additions, addErr := r.smallest(p, added, 1)
	changes, err := r.smallest(p, changed, maxFixes-len(drops)-len(additions))
	fixes := append([]Fix{}, slices.Concat(changes, drops, additions)...)
	slices.SortStableFunc(fixes, func(a, b Fix) int { return len(a.Changes) - len(b.Changes) })
	return fixes, errors.Join(dropErr, addErr, err)
}

// smallest returns the smallest trials that work, one of each kind. It passes over nil ones.
func (r *run) smallest(p *sim.Pod, trials []*trial, limit int) ([]Fix, error) {
	trials = slices.DeleteFunc(trials, func(t *trial) bool { return t == nil })
	slices.SortStableFunc(trials, func(a, b *trial) int {
		return cmp.Or(len(a.Changes)-len(b.Changes), cmp.Compare(a.size, b.size), cmp.Compare(a.Node, b.Node))
	})
	var fixes []Fix
	found, budget := sets.New[string](), maxTrials
	for _, t := range trials {
		kinds := strings.Join(t.kinds, ";")
		if found.Has(kinds) || t.node == nil && slices.ContainsFunc(fixes, t.includes) || len(fixes) == limit || budget == 0 {
			continue
		}
		budget--
		node, err := r.landsOn(p, t)
		if err != nil {
			return nil, err
		}
		if node != "" {
			found.Insert(kinds)
			fixes = append(fixes, Fix{Node: node, Changes: t.Changes})
		}
	}
	return fixes, nil
}

// asScheduled returns the pod as its scheduler sees it, and who should get a toleration that it lacks.
func (r *run) asScheduled(p *sim.Pod) (pod *corev1.Pod, holder string) {
	if r.SchedulerOf(p) == engine.Ours && p.Role != nil {
		return policy.Effective(p.Object, p.Role), "role " + p.Role.Name
	}
	return p.Object, "the pod"
}

// draftChange lists what stands between the pod and a node. It is nil where that is nothing that may be changed.
func (r *run) draftChange(p *sim.Pod, info fwk.NodeInfo, residents []*sim.Pod) *trial {
	before := info.Node()
	effective, holder := r.asScheduled(p)
	node := *before
	node.Labels, node.Status.Allocatable = labelsFor(effective, before), before.Status.Allocatable.DeepCopy()
	edits := labelEdits(before.Labels, node.Labels)
	if node.Labels == nil || len(edits) > 0 && !r.mayRelabel(before, &node, residents) {
		return nil
	}
	t := &trial{Fix: Fix{Node: node.Name}, node: &node, pod: engine.Unbound(p.Object)}
	for _, edit := range edits {
		t.change("label "+edit, "label node %s %s", node.Name, edit)
	}
	if node.Spec.Unschedulable {
		node.Spec.Unschedulable = false
		t.change("uncordon", "uncordon node %s", node.Name)
		node.Spec.Taints = slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(taint corev1.Taint) bool { return taint.Key == corev1.TaintNodeUnschedulable })
	}
	for _, taint := range policy.BlockingTaints(&node, effective.Spec.Tolerations) {
		t.tolerate(taint, holder)
	}
	for _, short := range shortage.Of(t.pod, info) {
		allocatable := node.Status.Allocatable[short.Resource]
		allocatable.Add(*short.Amount)
		node.Status.Allocatable[short.Resource] = allocatable
		t.size += short.Share
		t.change("free "+string(short.Resource), "make room for %s more %s on node %s", short.Amount, short.Resource, node.Name)
	}
	if len(t.Changes) == 0 || !r.belongsOn(p, &node) {
		return nil
	}
	return t
}

// draftAddition proposes a new node of the model's make, with the labels that the pod needs.
func (r *run) draftAddition(p *sim.Pod, model *corev1.Node) *trial {
	effective, holder := r.asScheduled(p)
	node := sim.NodeLike(model, model.Name+"-another")
	labels := labelsFor(effective, node)
	if labels == nil || r.Node(node.Name) != nil {
		return nil
	}
	edits := labelEdits(node.Labels, labels)
	node.Labels = labels
	if !r.belongsOn(p, node) || len(edits) > 0 && r.Policies.DedicatedTo(model) != nil {
		return nil
	}
	t := &trial{Fix: Fix{Node: node.Name}, node: node, added: true, pod: engine.Unbound(p.Object), size: float64(len(edits))}
	if len(edits) == 0 {
		t.change("add", "add a node like %s", model.Name)
	} else {
		t.change("add", "add a node like %s, but labelled %s", model.Name, strings.Join(edits, " "))
	}
	for _, taint := range policy.BlockingTaints(node, effective.Spec.Tolerations) {
		t.tolerate(taint, holder)
	}
	// The model's DaemonSet pods will be there first.
	node.Status.Allocatable = model.Status.Allocatable.DeepCopy()
	for _, daemon := range r.PodsOn(model.Name) {
		if daemon.Identity.Kind == policy.KindDaemonSet {
			takeRoom(node.Status.Allocatable, resourcehelper.PodRequests(daemon.Object, resourcehelper.PodResourcesOptions{}))
		}
	}
	// A trial costs far more than this check, and their number is bounded.
	empty := framework.NewNodeInfo()
	empty.SetNode(node)
	if len(shortage.Of(t.pod, empty)) > 0 {
		return nil
	}
	return t
}

func takeRoom(room, requests corev1.ResourceList) {
	for name, request := range requests {
		left := room[name]
		left.Sub(request)
		room[name] = left
	}
}

// belongsOn reports whether the policies allow the pod there. The stock scheduler would not ask.
func (r *run) belongsOn(p *sim.Pod, node *corev1.Node) bool {
	return r.FaultOn(p, node) == ""
}

func (t *trial) tolerate(taint corev1.Taint, holder string) {
	if policy.IsConditionTaint(taint) {
		t.node.Spec.Taints = slices.DeleteFunc(slices.Clone(t.node.Spec.Taints), func(other corev1.Taint) bool { return other.MatchTaint(&taint) })
		t.change("mend "+taint.Key, "mend node %s, which has the taint %s", t.node.Name, taint.ToString())
		return
	}
	t.pod.Spec.Tolerations = append(slices.Clip(t.pod.Spec.Tolerations), corev1.Toleration{Key: taint.Key, Value: taint.Value, Effect: taint.Effect})
	t.change("tolerate "+taint.ToString(), "give %s the toleration %s", holder, taint.ToString())
}

// landsOn makes the changes, asks the scheduler, and undoes the changes. It is empty if the pod would not be rightly placed.
func (r *run) landsOn(p *sim.Pod, t *trial) (landed string, err error) {
	err = r.Try(func() error {
		if t.added {
			r.AddNode(t.node)
		} else if t.node != nil {
			r.EditNode(t.Node, func(node *corev1.Node) { *node = *t.node })
		}
		return r.ProbeAs(r.SchedulerOf(p), p, t.pod, func(probe *engine.Probe) error {
			feasible := slices.DeleteFunc(slices.Clone(probe.Nodes), func(node fwk.NodeInfo) bool {
				return t.node != nil && node.Node().Name != t.Node || !probe.Filter(node).IsSuccess()
			})
			if len(feasible) == 0 {
				return nil
			}
			ranked, err := rank(probe, r.SchedulerOf(p), feasible, "")
			if err == nil && r.belongsOn(p, r.Node(ranked[0].Node)) {
				landed = ranked[0].Node
			}
			return err
		})
	})
	return landed, err
}
