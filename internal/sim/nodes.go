package sim

import (
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// Nodes returns the nodes in input order. The caller must not change them.
func (c *Cluster) Nodes() []*corev1.Node { return c.nodes }

// Node returns the node of that name, or nil.
func (c *Cluster) Node(name string) *corev1.Node {
	if i, ok := c.nodeIndex[name]; ok {
		return c.nodes[i]
	}
	return nil
}

// AddNode adds an empty node, under a name that no node has.
func (c *Cluster) AddNode(node *corev1.Node) {
	c.forgetSpread()
	c.engine.AddNode(node)
	c.nodeIndex[node.Name] = len(c.nodes)
	c.nodes = append(c.nodes, node)
	c.engine.OnUndo(func() error {
		delete(c.nodeIndex, node.Name)
		c.nodes = c.nodes[:len(c.nodes)-1]
		return nil
	})
}

// AddEquipped adds an empty node with the attach limits and the devices of the node called model.
func (c *Cluster) AddEquipped(node *corev1.Node, model string) error {
	c.AddNode(node)
	return c.engine.Equip(node.Name, model)
}

// AddCopies adds nodes like the given one, and returns their names. They get the attach limits, devices and
// DaemonSet pods of the node called model, if any. The pods of DaemonSets that the input has wait for SyncDaemonSets.
func (c *Cluster) AddCopies(model string, like *corev1.Node, count int) (names []string, err error) {
	for number := 1; len(names) < count && err == nil; number++ {
		name := fmt.Sprintf("%s-new-%d", like.Name, number)
		if c.Node(name) != nil {
			continue
		}
		names = append(names, name)
		if err = c.AddEquipped(NodeLike(like, name), model); err == nil && model != "" {
			err = c.Controllers.copyDaemonPods(model, name)
		}
	}
	return names, err
}

// Retire deletes the pods of a node, and leaves it with no label and no room. It is then as good as gone,
// but keeps its place in the order by which schedulers break ties.
func (c *Cluster) Retire(name string) (err error) {
	for _, p := range c.PodsOn(name) {
		err = errors.Join(err, c.Delete(p))
	}
	c.EditNode(name, func(node *corev1.Node) {
		Cordon(node)
		node.Labels, node.Status.Allocatable = nil, nil
	})
	return err
}

// EditNode replaces a node with an edited copy. It does nothing to the node's pods.
func (c *Cluster) EditNode(name string, edit func(*corev1.Node)) {
	i := c.nodeIndex[name]
	before, after := c.nodes[i], c.nodes[i].DeepCopy()
	edit(after)
	c.forgetSpread()
	c.engine.UpdateNode(before, after)
	c.nodes[i] = after
	c.engine.OnUndo(func() error {
		c.nodes[i] = before
		return nil
	})
}

// Requested returns what the pods of a node request.
func (c *Cluster) Requested(node string) (fwk.Resource, error) { return c.engine.Requested(node) }

// KnowsLabels reports whether the input gives the node's labels.
func (c *Cluster) KnowsLabels(node string) bool { return !c.unlabelled.Has(node) }

// TrustLabels takes the labels that the nodes have now for all of their labels.
func (c *Cluster) TrustLabels(nodes ...string) {
	c.forgetSpread()
	set(c, &c.unlabelled, c.unlabelled.Clone().Delete(nodes...))
}

// NodeLike returns a node of the same make that has just joined: healthy, and with no images.
func NodeLike(model *corev1.Node, name string) *corev1.Node {
	node := &corev1.Node{ObjectMeta: *model.ObjectMeta.DeepCopy(), Status: model.Status}
	node.Name, node.UID, node.DeletionTimestamp = name, types.UID("node/"+name), nil
	metav1.SetMetaDataLabel(&node.ObjectMeta, corev1.LabelHostname, name)
	node.Spec.Taints = slices.DeleteFunc(slices.Clone(model.Spec.Taints), policy.IsConditionTaint)
	node.Status.Images, node.Status.Conditions = nil, []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	return node
}
