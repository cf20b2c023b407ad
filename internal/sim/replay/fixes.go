package replay

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/scheduling/shortage"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
)

const (
	maxFixes = 5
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
	// before is nil where node is a new one.
	before, node *corev1.Node
	pod          *corev1.Pod
	// kinds tells fixes apart, whatever their node and amounts.
	kinds []string
	// size orders fixes with as many changes: the shares of the pod's requests that are missing.
	size float64
}

func (t *trial) change(kind, format string, args ...any) {
	t.kinds, t.Changes = append(t.kinds, kind), append(t.Changes, fmt.Sprintf(format, args...))
}

// fixes drafts changes for every node, and simulates the smallest of each kind.
func (r *run) fixes(p *sim.Pod) ([]Fix, error) {
	var trials []*trial
	err := r.Probe(p, func(probe *engine.Probe) error {
		for _, node := range probe.Nodes {
			trials = append(trials, r.draft(p, node))
		}
		return nil
	})
	trials = slices.DeleteFunc(trials, func(t *trial) bool { return t.node == nil })
	slices.SortFunc(trials, func(a, b *trial) int {
		return cmp.Or(len(a.Changes)-len(b.Changes), cmp.Compare(a.size, b.size), cmp.Compare(a.Node, b.Node))
	})
	fixes, found, budget := []Fix{}, map[string]bool{}, maxTrials
	for _, t := range trials {
		kinds := strings.Join(t.kinds, ";")
		if err != nil || found[kinds] || len(fixes) == maxFixes || budget == 0 {
			continue
		}
		budget--
		found[kinds], err = r.works(p, t)
		if found[kinds] {
			fixes = append(fixes, t.Fix)
		}
	}
	return fixes, err
}

// draft lists what stands between the pod and a node. Where that is only other pods' rules or
// ports, it proposes another node of the same make.
func (r *run) draft(p *sim.Pod, info fwk.NodeInfo) *trial {
	before := info.Node()
	node, pod := *before, engine.Unbound(p.Object)
	node.Labels, node.Status.Allocatable = maps.Collect(maps.All(before.Labels)), before.Status.Allocatable.DeepCopy()
	t := &trial{Fix: Fix{Node: node.Name}, before: before, node: &node, pod: pod}
	effective, holder := pod, "the pod"
	if r.SchedulerOf(p) == engine.Ours && p.Role != nil {
		effective, holder = policy.Effective(pod, p.Role), "role "+p.Role.Name
	}
	if !t.relabel(effective) {
		t.node = nil
		return t
	}
	if node.Spec.Unschedulable {
		node.Spec.Unschedulable = false
		t.change("uncordon", "uncordon node %s", node.Name)
		node.Spec.Taints = slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(taint corev1.Taint) bool { return taint.Key == corev1.TaintNodeUnschedulable })
	}
	for _, taint := range policy.BlockingTaints(&node, effective.Spec.Tolerations) {
		t.tolerate(taint, holder)
	}
	for _, short := range shortage.Of(pod, info) {
		allocatable := node.Status.Allocatable[short.Resource]
		allocatable.Add(*short.Amount)
		node.Status.Allocatable[short.Resource] = allocatable
		t.size += short.Share
		t.change("free "+string(short.Resource), "make room for %s more %s on node %s", short.Amount, short.Resource, node.Name)
	}
	if len(t.Changes) == 0 {
		t.before, t.node = nil, sim.NodeLike(before, before.Name+"-another")
		t.Node = t.node.Name
		t.change("add", "add a node like %s", before.Name)
	}
	return t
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

// relabel changes the fewest labels that make the node meet the pod's selector and affinity.
func (t *trial) relabel(pod *corev1.Pod) bool {
	var best map[string]string
	for _, term := range policy.RequiredNodeTerms(&pod.Spec) {
		candidate := *t.node
		candidate.Labels = maps.Clone(t.node.Labels)
		maps.Copy(candidate.Labels, pod.Spec.NodeSelector)
		for _, requirement := range term.MatchExpressions {
			meet(candidate.Labels, requirement)
		}
		match := policy.SelectsNode(&pod.Spec, &candidate)
		keepsName := candidate.Labels[corev1.LabelHostname] == t.node.Labels[corev1.LabelHostname]
		if match && keepsName && (best == nil || len(labelEdits(t.node.Labels, candidate.Labels)) < len(labelEdits(t.node.Labels, best))) {
			best = candidate.Labels
		}
	}
	if best == nil {
		return false
	}
	for _, edit := range labelEdits(t.node.Labels, best) {
		t.change("label "+edit, "label node %s %s", t.node.Name, edit)
	}
	t.node.Labels = best
	return true
}

// meet edits labels, if need be, so that they meet the requirement.
func meet(nodeLabels map[string]string, requirement corev1.NodeSelectorRequirement) {
	key := requirement.Key
	value, has := nodeLabels[key]
	listed := has && slices.Contains(requirement.Values, value)
	switch op := requirement.Operator; {
	case op == corev1.NodeSelectorOpExists && !has:
		nodeLabels[key] = "true"
	case op == corev1.NodeSelectorOpDoesNotExist, op == corev1.NodeSelectorOpNotIn && listed:
		delete(nodeLabels, key)
	case op == corev1.NodeSelectorOpIn && !listed && len(requirement.Values) > 0:
		nodeLabels[key] = requirement.Values[0]
	case (op == corev1.NodeSelectorOpGt || op == corev1.NodeSelectorOpLt) && len(requirement.Values) > 0:
		bound, _ := strconv.Atoi(requirement.Values[0])
		direction := 2*oneIf(op == corev1.NodeSelectorOpGt) - 1
		if number, err := strconv.Atoi(value); err != nil || cmp.Compare(number, bound) != direction {
			nodeLabels[key] = strconv.Itoa(bound + direction)
		}
	}
}

// labelEdits writes the difference as kubectl label takes it.
func labelEdits(before, after map[string]string) []string {
	var edits []string
	for key, value := range after {
		if old, had := before[key]; !had || old != value {
			edits = append(edits, key+"="+value)
		}
	}
	for key := range before {
		if _, kept := after[key]; !kept {
			edits = append(edits, key+"-")
		}
	}
	slices.Sort(edits)
	return edits
}

// works makes the changes, asks the scheduler's filters, and undoes the changes.
func (r *run) works(p *sim.Pod, t *trial) (fits bool, err error) {
	err = r.Try(func() error {
		if t.before == nil {
			r.AddNode(t.node)
		} else {
			r.EditNode(t.Node, func(node *corev1.Node) { *node = *t.node })
		}
		return r.ProbeAs(r.SchedulerOf(p), p, t.pod, func(probe *engine.Probe) error {
			fits = slices.ContainsFunc(probe.Nodes, func(node fwk.NodeInfo) bool { return node.Node().Name == t.Node && probe.Filter(node).IsSuccess() })
			return nil
		})
	})
	return fits, err
}
