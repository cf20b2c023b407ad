package replay

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/input/limits"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/sim"
)

// applyWhatIfs changes the cluster as the options ask, and takes off their nodes the pods that
// the run has to place again.
func (r *run) applyWhatIfs() error {
	for _, step := range []func() error{
		func() error { return forFlag(r, "--add-nodes", r.opts.AddNodes, additionText, r.growPool) },
		func() error { return forFlag(r, "--label", r.opts.Labels, labelText, r.label) },
		func() error { return forFlag(r, "--taint", r.opts.Taints, taintText, r.taint) },
		func() error { return forFlag(r, "--drain", r.opts.Drains, patternText, r.cordon) },
		r.Controllers.SyncDaemonSets,
		r.Controllers.AddHeldBackReplicas,
		func() error { return forFlag(r, "--scale", r.opts.Scales, scaleText, r.scale) },
		func() error { return forFlag(r, "--rollout", r.opts.Rollouts, patternText, r.checkRollout) },
		r.evict,
		r.liftCovered,
	} {
		if err := step(); err != nil {
			return err
		}
	}
	r.recordWhatIfs.Do(func() { r.whatIfs = r.applied })
	return nil
}

// forFlag applies each value of a flag, and writes down the nodes that it changed.
func forFlag[T any](r *run, flag string, values []T, text func(T) string, apply func(T) error) error {
	for _, value := range values {
		r.changedNodes = nil
		if err := apply(value); err != nil {
			return fmt.Errorf("%s: %w", flag, err)
		}
		r.applied = append(r.applied, WhatIf{Flag: flag, Value: text(value), Nodes: r.changedNodes})
	}
	return nil
}

func (r *run) addNodes(addition NodeAddition) error {
	model := cmp.Or(addition.Node, r.Node(addition.Like))
	switch {
	case model == nil:
		return fmt.Errorf("there is no node or file %q%s", addition.Like, message.Hint(addition.Like, nodeNames(r.Nodes())))
	case addition.Count < 0 || addition.Count > limits.Nodes-len(r.Nodes()):
		return fmt.Errorf("%d more nodes would not be within the limit of %d nodes", addition.Count, limits.Nodes)
	}
	for number, added := 1, 0; added < addition.Count; number++ {
		name := fmt.Sprintf("%s-new-%d", model.Name, number)
		if r.Node(name) != nil {
			continue
		}
		added++
		r.AddNode(sim.NodeLike(model, name))
		r.changedNodes = append(r.changedNodes, name)
		if r.unlimited.Has(model.Name) {
			r.unlimited.Insert(name)
		}
		if err := r.Controllers.CopyDaemonPods(model.Name, name); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) editNodes(pick string, edit func(*corev1.Node)) error {
	names, err := r.pickNodes(pick)
	for _, name := range names {
		r.EditNode(name, edit)
	}
	r.changedNodes = append(r.changedNodes, names...)
	return err
}

func (r *run) label(change LabelChange) error {
	var labelled []string
	// Whoever labels a node that the input only names is giving its labels.
	defer func() { r.TrustLabels(labelled...) }()
	return r.editNodes(change.Nodes, func(node *corev1.Node) {
		labelled = append(labelled, node.Name)
		if change.Remove {
			delete(node.Labels, change.Key)
		} else {
			metav1.SetMetaDataLabel(&node.ObjectMeta, change.Key, change.Value)
		}
	})
}

func (r *run) taint(change TaintChange) error {
	return r.editNodes(change.Nodes, func(node *corev1.Node) {
		isReplaced := func(taint corev1.Taint) bool {
			return taint.Key == change.Taint.Key && (change.Taint.Effect == "" || taint.Effect == change.Taint.Effect)
		}
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, isReplaced)
		r.evicting[node.Name] = slices.DeleteFunc(r.evicting[node.Name], isReplaced)
		if change.Remove {
			return
		}
		node.Spec.Taints = append(node.Spec.Taints, change.Taint)
		if change.Taint.Effect == corev1.TaintEffectNoExecute {
			r.evicting[node.Name] = append(r.evicting[node.Name], change.Taint)
		}
	})
}

func (r *run) scale(change Scale) error {
	w, err := r.scalable(change.Workload)
	if err != nil {
		return err
	}
	return r.Controllers.Scale(w, change.Replicas)
}

// checkRollout refuses a pattern that names nothing, before the run takes its time.
func (r *run) checkRollout(pattern string) error {
	rolling := slices.DeleteFunc(r.Workloads(), func(w *sim.Workload) bool { return !w.Rolls() })
	_, err := matching(idsOf(rolling), pattern, "Deployment or StatefulSet")
	return err
}

// evict replaces the pods that a new NoExecute taint drives off their nodes.
func (r *run) evict() error {
	for _, node := range slices.Sorted(maps.Keys(r.evicting)) {
		if err := r.EvictForTaints(node, r.evicting[node]); err != nil {
			return err
		}
	}
	return nil
}
