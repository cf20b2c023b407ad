package sim

import (
	"errors"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	daemonutil "k8s.io/kubernetes/pkg/controller/daemon/util"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/cluster/workload"
	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// SyncDaemonSets gives each DaemonSet whose manifest is known its unbound pods for the nodes that
// lack one. Where the input shows a running DaemonSet, only new and changed nodes can lack one.
func (c *Cluster) SyncDaemonSets() error {
	type missing struct {
		revision *workload.Revision
		node     string
	}
	var todo []missing
	for _, w := range c.inputOrder {
		if w.Kind != policy.KindDaemonSet || w.Source == nil {
			continue
		}
		source := *w.Source
		if c.config.Render {
			source.Template = policy.Render(source.Template, c.RoleOfTemplate(w.Source), true)
		}
		revision := c.Factory.Revision(&source, 0)
		for _, node := range c.nodesWithoutDaemon(w, &source.Template.Spec) {
			todo = append(todo, missing{revision, node})
		}
		if err := c.checkLimit(len(todo)); err != nil {
			return err
		}
	}
	for _, m := range todo {
		if err := c.create(&Pod{}, m.revision.DaemonPod(m.node)); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) nodesWithoutDaemon(w *Workload, spec *corev1.PodSpec) []string {
	occupied := sets.New[string]()
	for _, p := range w.Pods() {
		// A pod that names no node occupies none.
		node, _ := daemonutil.GetTargetNodeName(p.Object)
		occupied.Insert(node)
	}
	starts := func(spec *corev1.PodSpec, node *corev1.Node) bool {
		starts, _ := cluster.DaemonRunsOn(spec, node)
		return starts
	}
	var names []string
	for i, node := range c.nodes {
		if !w.Source.Expands() && i < len(c.Snapshot.Nodes) {
			recorded := c.Snapshot.Nodes[i]
			if recorded == node || starts(&w.Source.Template.Spec, recorded) {
				continue
			}
		}
		if !occupied.Has(node.Name) && starts(spec, node) {
			names = append(names, node.Name)
		}
	}
	return names
}

// CopyDaemonPods gives a new node the pods of its model whose DaemonSet the input lacks.
func (c *Cluster) CopyDaemonPods(model, node string) error {
	for _, p := range c.PodsOn(model) {
		if p.Identity.Kind != policy.KindDaemonSet || p.Workload.Source != nil {
			continue
		}
		pod := c.revisionOf(p.Workload).DaemonPod(node)
		pod.Spec.NodeName = node
		if err := errors.Join(c.checkLimit(1), c.create(&Pod{FromTable: p.FromTable}, pod)); err != nil {
			return err
		}
	}
	return nil
}

// RoleOfTemplate returns the role that a workload's pods will have, or nil.
func (c *Cluster) RoleOfTemplate(w *cluster.Workload) *policy.Role {
	// The error is that of a role label that names nothing, which the pods report themselves.
	role, _ := c.Policies.RoleOfTemplate(w.Kind, &w.ObjectMeta, &w.Template.ObjectMeta)
	return role
}
