package replay

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/input/limits"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// nodeChanges records what the what-ifs did to nodes, which bears on their pods.
type nodeChanges struct {
	// copies maps a node to the added nodes that are copies of it.
	copies  map[string][]string
	drained sets.Set[string]
	// evicting holds, by node, the NoExecute taints that it was given.
	evicting map[string][]corev1.Taint
}

// changeNodes returns a snapshot with the what-ifs for nodes applied.
func changeNodes(original *cluster.Snapshot, opts *Options) (*cluster.Snapshot, nodeChanges, error) {
	changes := nodeChanges{copies: map[string][]string{}, drained: sets.New[string](), evicting: map[string][]corev1.Taint{}}
	snap := *original
	snap.Nodes, snap.UnlimitedNodes = slices.Clone(snap.Nodes), snap.UnlimitedNodes.Clone()
	for _, addition := range opts.AddNodes {
		if err := changes.add(&snap, addition); err != nil {
			return nil, changes, fmt.Errorf("--add-nodes: %w", err)
		}
	}
	for _, change := range opts.Labels {
		if err := editNodes(snap.Nodes, change.Nodes, change.apply); err != nil {
			return nil, changes, fmt.Errorf("--label: %w", err)
		}
	}
	for _, change := range opts.Taints {
		if err := editNodes(snap.Nodes, change.Nodes, func(node *corev1.Node) { changes.taint(node, change) }); err != nil {
			return nil, changes, fmt.Errorf("--taint: %w", err)
		}
	}
	for _, nodes := range opts.Drains {
		if err := editNodes(snap.Nodes, nodes, changes.drain); err != nil {
			return nil, changes, fmt.Errorf("--drain: %w", err)
		}
	}
	return &snap, changes, nil
}

func (c LabelChange) apply(node *corev1.Node) {
	if c.Remove {
		delete(node.Labels, c.Key)
	} else {
		metav1.SetMetaDataLabel(&node.ObjectMeta, c.Key, c.Value)
	}
}

func (c *nodeChanges) taint(node *corev1.Node, change TaintChange) {
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
		return taint.Key == change.Taint.Key && (change.Taint.Effect == "" || taint.Effect == change.Taint.Effect)
	})
	if change.Remove {
		return
	}
	node.Spec.Taints = append(node.Spec.Taints, change.Taint)
	if change.Taint.Effect == corev1.TaintEffectNoExecute {
		c.evicting[node.Name] = append(c.evicting[node.Name], change.Taint)
	}
}

func (c *nodeChanges) drain(node *corev1.Node) {
	node.Spec.Unschedulable = true
	c.drained.Insert(node.Name)
}

// evicts reports whether a what-if drives a pod off the node that the input has it on.
func (c *nodeChanges) evicts(e *entry) bool {
	if e.recordedNode == "" || e.workload.NodeBound() || e.written.DeletionTimestamp != nil {
		return false
	}
	return c.drained.Has(e.recordedNode) || slices.ContainsFunc(c.evicting[e.recordedNode], func(taint corev1.Taint) bool {
		lasting := slices.DeleteFunc(slices.Clone(e.written.Spec.Tolerations), func(t corev1.Toleration) bool { return t.TolerationSeconds != nil })
		return !policy.Tolerates(lasting, &taint)
	})
}

func nodeNames(nodes []*corev1.Node) []string {
	names := make([]string, len(nodes))
	for i, node := range nodes {
		names[i] = node.Name
	}
	return names
}

// editNodes replaces each picked node with an edited copy.
func editNodes(nodes []*corev1.Node, pick string, edit func(*corev1.Node)) error {
	picks := func(node *corev1.Node) bool { return policy.MatchGlob(pick, node.Name) }
	candidates := nodeNames(nodes)
	if strings.Contains(pick, "=") {
		selector, err := labels.Parse(pick)
		if err != nil {
			return fmt.Errorf("%q is no label selector: %w", pick, err)
		}
		picks, candidates = func(node *corev1.Node) bool { return selector.Matches(labels.Set(node.Labels)) }, labelTexts(nodes)
	}
	if !slices.ContainsFunc(nodes, picks) {
		return fmt.Errorf("%q matches no node%s", pick, message.Hint(pick, candidates))
	}
	for i, node := range nodes {
		if picks(node) {
			nodes[i] = node.DeepCopy()
			edit(nodes[i])
		}
	}
	return nil
}

func labelTexts(nodes []*corev1.Node) []string {
	texts := sets.New[string]()
	for _, node := range nodes {
		for key, value := range node.Labels {
			texts.Insert(key + "=" + value)
		}
	}
	return slices.Sorted(maps.Keys(texts))
}

func (c *nodeChanges) add(snap *cluster.Snapshot, addition NodeAddition) error {
	names, model := nodeNames(snap.Nodes), addition.Node
	if i := slices.Index(names, addition.Like); model == nil && i >= 0 {
		model = snap.Nodes[i]
	}
	switch {
	case model == nil:
		return fmt.Errorf("there is no node or file %q%s", addition.Like, message.Hint(addition.Like, names))
	case addition.Count < 0 || addition.Count > limits.Nodes-len(names):
		return fmt.Errorf("%d more nodes would not be within the limit of %d nodes", addition.Count, limits.Nodes)
	}
	taken := sets.New(names...)
	for number, added := 1, 0; added < addition.Count; number++ {
		name := fmt.Sprintf("%s-new-%d", model.Name, number)
		if taken.Has(name) {
			continue
		}
		added++
		snap.Nodes = append(snap.Nodes, freshCopy(model, name))
		c.copies[model.Name] = append(c.copies[model.Name], name)
		if snap.UnlimitedNodes.Has(model.Name) {
			snap.UnlimitedNodes.Insert(name)
		}
	}
	return nil
}

// freshCopy returns a node of the same make that has just joined: healthy, and with no images.
func freshCopy(model *corev1.Node, name string) *corev1.Node {
	node := &corev1.Node{ObjectMeta: *model.ObjectMeta.DeepCopy(), Status: model.Status}
	node.Name, node.UID, node.DeletionTimestamp = name, types.UID("node/"+name), nil
	metav1.SetMetaDataLabel(&node.ObjectMeta, corev1.LabelHostname, name)
	node.Spec.Taints = slices.DeleteFunc(slices.Clone(model.Spec.Taints), policy.IsConditionTaint)
	node.Status.Images, node.Status.Conditions = nil, []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	return node
}
