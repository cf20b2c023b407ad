package explain

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/internal/scheduling/shortage"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
	"github.com/role-scheduler/role-scheduler/internal/sim/run"
)

// asScheduled returns the pod as its scheduler sees it, and who should get a toleration that it lacks.
func asScheduled(r *run.Run, p *sim.Pod) (pod *corev1.Pod, holder string) {
	if r.Cluster.SchedulerOf(p) == engine.Ours && p.Role != nil {
		return policy.Effective(p.Object, p.Role), "role " + p.Role.Name
	}
	return p.Object, "the pod"
}

// draftChange lists what stands between the pod and a node. It is nil where that is nothing that may be changed.
func draftChange(r *run.Run, p *sim.Pod, info fwk.NodeInfo, residents []*sim.Pod) *trial {
	before := info.Node()
	effective, holder := asScheduled(r, p)
	node := *before
	node.Labels, node.Status.Allocatable = labelsFor(effective, before), before.Status.Allocatable.DeepCopy()
	edits := labelEdits(before.Labels, node.Labels)
	if node.Labels == nil || len(edits) > 0 && !mayRelabel(r, before, &node, residents) {
		return nil
	}
	t := &trial{Fix: report.Fix{Node: node.Name}, node: &node, pod: engine.Unbound(p.Object)}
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
	if len(t.Changes) == 0 || !belongsOn(r, p, &node) {
		return nil
	}
	return t
}

// draftAddition proposes a new node of the model's make, with the labels that the pod needs.
func draftAddition(r *run.Run, p *sim.Pod, model *corev1.Node) *trial {
	effective, holder := asScheduled(r, p)
	node := sim.NodeLike(model, model.Name+"-another")
	labels := labelsFor(effective, node)
	if labels == nil || r.Cluster.Node(node.Name) != nil {
		return nil
	}
	edits := labelEdits(node.Labels, labels)
	node.Labels = labels
	if !belongsOn(r, p, node) || len(edits) > 0 && r.Cluster.Policies.DedicatedTo(model) != nil {
		return nil
	}
	t := &trial{Fix: report.Fix{Node: node.Name}, node: node, model: model.Name, pod: engine.Unbound(p.Object), size: float64(len(edits))}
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
	for _, daemon := range r.Cluster.PodsOn(model.Name) {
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

func (t *trial) tolerate(taint corev1.Taint, holder string) {
	if policy.IsConditionTaint(taint) {
		t.node.Spec.Taints = slices.DeleteFunc(slices.Clone(t.node.Spec.Taints), func(other corev1.Taint) bool { return other.MatchTaint(&taint) })
		t.change("mend "+taint.Key, "mend node %s, which has the taint %s", t.node.Name, taint.ToString())
		return
	}
	t.pod.Spec.Tolerations = append(slices.Clip(t.pod.Spec.Tolerations), corev1.Toleration{Key: taint.Key, Value: taint.Value, Effect: taint.Effect})
	t.change("tolerate "+taint.ToString(), "give %s the toleration %s", holder, taint.ToString())
}
