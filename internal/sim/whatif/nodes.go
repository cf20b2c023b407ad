package whatif

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/cluster/pool"
	"github.com/role-scheduler/role-scheduler/internal/input/limits"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/internal/sim/lookup"
)

// growPool adds nodes like those that a selector or a glob picks, and keeps their zones level as a
// cloud's node group does.
func (e *Editor) growPool(addition NodeAddition) error {
	if addition.Node == nil && strings.Count(addition.Like, "/") == 2 && !strings.Contains(addition.Like, "=") {
		return e.addOffer(addition)
	}
	if addition.Node != nil || addition.Count < 0 || !strings.ContainsAny(addition.Like, "=*") {
		return e.addNodes(addition)
	}
	picked, err := lookup.Nodes(e.cluster, addition.Like)
	if err != nil {
		return err
	}
	nodesIn := map[string][]string{}
	for _, name := range picked {
		zone := e.cluster.Node(name).Labels[corev1.LabelTopologyZone]
		nodesIn[zone] = append(nodesIn[zone], name)
	}
	zones, added := slices.Sorted(maps.Keys(nodesIn)), map[string]int{}
	for range addition.Count {
		smallest := slices.MinFunc(zones, func(a, b string) int { return cmp.Compare(len(nodesIn[a])+added[a], len(nodesIn[b])+added[b]) })
		added[smallest]++
	}
	for _, zone := range zones {
		if err := e.addNodes(NodeAddition{Like: nodesIn[zone][0], Count: added[zone]}); err != nil {
			return err
		}
	}
	return nil
}

// addOffer takes POOL/TYPE/ZONE.
func (e *Editor) addOffer(addition NodeAddition) error {
	var names []string
	for _, offer := range pool.Offers(e.cluster.Snapshot) {
		if offer.Name == addition.Like {
			return e.addCopies(offer.Model, offer.Node, addition.Count)
		}
		names = append(names, offer.Name)
	}
	return fmt.Errorf("there is no file %q, and --types gives no such POOL/TYPE/ZONE%s", addition.Like, message.Hint(addition.Like, names))
}

func (e *Editor) addNodes(addition NodeAddition) error {
	model := cmp.Or(addition.Node, e.cluster.Node(addition.Like))
	if model == nil {
		return fmt.Errorf("there is no node or file %q%s", addition.Like, message.Hint(addition.Like, lookup.NodeNames(e.cluster.Nodes())))
	}
	return e.addCopies(model.Name, model, addition.Count)
}

func (e *Editor) addCopies(model string, node *corev1.Node, count int) error {
	if count < 0 || count > limits.Nodes-len(e.cluster.Nodes()) {
		return fmt.Errorf("%d more nodes would not be within the limit of %d nodes", count, limits.Nodes)
	}
	names, err := e.cluster.AddCopies(model, node, count)
	e.changedNodes = append(e.changedNodes, names...)
	if e.Unlimited.Has(node.Name) {
		e.Unlimited.Insert(names...)
	}
	return err
}

func (e *Editor) editNodes(pick string, edit func(*corev1.Node)) error {
	names, err := lookup.Nodes(e.cluster, pick)
	for _, name := range names {
		e.cluster.EditNode(name, edit)
	}
	e.changedNodes = append(e.changedNodes, names...)
	return err
}

func (e *Editor) label(change LabelChange) error {
	var labelled []string
	// Whoever labels a node that the input only names is giving its labels.
	defer func() { e.cluster.TrustLabels(labelled...) }()
	return e.editNodes(change.Nodes, func(node *corev1.Node) {
		labelled = append(labelled, node.Name)
		if change.Remove {
			delete(node.Labels, change.Key)
		} else {
			metav1.SetMetaDataLabel(&node.ObjectMeta, change.Key, change.Value)
		}
	})
}

func (e *Editor) taint(change TaintChange) error {
	return e.editNodes(change.Nodes, func(node *corev1.Node) {
		isReplaced := func(taint corev1.Taint) bool {
			return taint.Key == change.Taint.Key && (change.Taint.Effect == "" || taint.Effect == change.Taint.Effect)
		}
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, isReplaced)
		e.evicting[node.Name] = slices.DeleteFunc(e.evicting[node.Name], isReplaced)
		if !change.Remove {
			node.Spec.Taints = append(node.Spec.Taints, change.Taint)
			e.NoteTaint(node.Name, change.Taint)
		}
	})
}

func (e *Editor) cordon(pick string) error { return e.editNodes(pick, sim.Cordon) }

func (e *Editor) cordonToDrain(pick string) error {
	return e.editNodes(pick, func(node *corev1.Node) {
		sim.Cordon(node)
		e.Drained.Insert(node.Name)
	})
}
