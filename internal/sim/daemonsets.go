package sim

import (
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/sets"
	daemonutil "k8s.io/kubernetes/pkg/controller/daemon/util"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/cluster/workload"
	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// SyncDaemonSets does what the DaemonSet controller would: it deletes the pods of nodes that no longer
// match, and creates unbound ones for nodes that lack theirs. For a DaemonSet that runs in the input,
// it looks only at the nodes that are new or changed.
func (cs Controllers) SyncDaemonSets() error {
	type missing struct {
		revision *workload.Revision
		node     string
	}
	var todo []missing
	changed := cs.changedNodes()
	for _, w := range cs.cluster.inputOrder {
		if w.Kind != policy.KindDaemonSet || len(changed) == 0 && (w.Source == nil || !w.Source.Expands()) {
			continue
		}
		written := cs.daemonManifest(w, changed)
		if written == nil {
			continue
		}
		source := *written
		if cs.cluster.config.Render {
			source.Template = policy.Render(source.Template, cs.cluster.RoleOfTemplate(written), true)
		}
		occupied, err := cs.deleteStrayDaemons(w, &written.Template.Spec, changed)
		if err != nil {
			return err
		}
		injected := &source
		if lineage := cs.lineageOf(w); lineage.guide != nil && w.Source != nil {
			injected = lineage.origin.WithInjected(&source)
		}
		revision := cs.cluster.Factory.Revision(injected, w.generation)
		for _, node := range cs.cluster.nodes {
			before, isChanged := changed[node.Name]
			isNew := isChanged && before == nil
			// Without a manifest, copyDaemonPods serves new nodes.
			isDue := written.Expands() || isNew && w.Source != nil || before != nil && !daemonStarts(&written.Template.Spec, before)
			if isDue && !occupied.Has(node.Name) && daemonStarts(&source.Template.Spec, node) {
				todo = append(todo, missing{revision, node.Name})
			}
		}
		if err := cs.cluster.checkLimit(len(todo)); err != nil {
			return err
		}
	}
	for _, m := range todo {
		if err := cs.cluster.create(&Pod{unborn: true}, workload.PinTo(cs.newObject(m.revision, 0), m.node)); err != nil {
			return err
		}
	}
	return nil
}

// changedNodes returns, by name, the input's version of each node whose labels or taints are other
// by now, and nil for each new node. A cordon is no change to a DaemonSet.
func (cs Controllers) changedNodes() map[string]*corev1.Node {
	taintsOf := func(node *corev1.Node) []corev1.Taint {
		return slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeUnschedulable })
	}
	changed := map[string]*corev1.Node{}
	for i, node := range cs.cluster.nodes {
		if i >= len(cs.cluster.Snapshot.Nodes) {
			changed[node.Name] = nil
		} else if before := cs.cluster.Snapshot.Nodes[i]; !maps.Equal(before.Labels, node.Labels) || !equality.Semantic.DeepEqual(taintsOf(before), taintsOf(node)) {
			changed[node.Name] = before
		}
	}
	return changed
}

// daemonManifest returns the DaemonSet's manifest, or as much of it as its pods tell, or nil.
func (cs Controllers) daemonManifest(w *Workload, changed map[string]*corev1.Node) *cluster.Manifest {
	if w.Source != nil {
		return w.Source
	}
	for _, before := range changed {
		if before != nil {
			cs.cluster.warn("the input lacks these DaemonSets, so only a node selector or toleration in their pods tells how they take a changed label or taint", w.String())
		}
	}
	if len(w.pods) == 0 || w.pods[0].FromTable {
		return nil
	}
	inferred := cs.manifestOf(w)
	inferred.HasPods = true
	// The controller has replaced it by the name of the pod's node.
	if affinity := inferred.Template.Spec.Affinity; affinity != nil {
		affinity.NodeAffinity = nil
	}
	return inferred
}

func daemonStarts(spec *corev1.PodSpec, node *corev1.Node) bool {
	starts, _ := cluster.DaemonRunsOn(spec, node)
	return starts
}

// deleteStrayDaemons returns the nodes that still have a pod of the DaemonSet.
func (cs Controllers) deleteStrayDaemons(w *Workload, spec *corev1.PodSpec, changed map[string]*corev1.Node) (occupied sets.Set[string], err error) {
	occupied = sets.New[string]()
	for _, p := range w.Pods() {
		// A pod that names no node occupies none.
		node, _ := daemonutil.GetTargetNodeName(p.Object)
		if _, isChanged := changed[node]; isChanged && cs.cluster.KnowsLabels(node) {
			if _, keeps := cluster.DaemonRunsOn(spec, cs.cluster.Node(node)); !keeps {
				err = errors.Join(err, cs.cluster.Delete(p))
				continue
			}
		}
		occupied.Insert(node)
	}
	return occupied, err
}

// copyDaemonPods gives a new node the pods of its model whose DaemonSet the input lacks.
func (cs Controllers) copyDaemonPods(model, node string) error {
	for _, p := range cs.cluster.PodsOn(model) {
		if p.Identity.Kind != policy.KindDaemonSet || p.Workload.Source != nil {
			continue
		}
		pod := workload.PinTo(cs.newObject(cs.revisionOf(p.Workload), 0), node)
		pod.Spec.NodeName = node
		if err := errors.Join(cs.cluster.checkLimit(1), cs.cluster.create(&Pod{FromTable: p.FromTable, started: cs.cluster.nextStart()}, pod)); err != nil {
			return err
		}
	}
	return nil
}

// RoleOfTemplate returns the role that a workload's pods will have, or nil.
func (c *Cluster) RoleOfTemplate(w *cluster.Manifest) *policy.Role {
	// The error is that of a role label that names nothing, which the pods report themselves.
	role, _ := c.Policies.RoleOfTemplate(w.Kind, &w.ObjectMeta, &w.Template.ObjectMeta)
	return role
}
