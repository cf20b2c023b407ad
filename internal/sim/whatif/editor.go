package whatif

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/internal/sim/lookup"
)

// Editor changes one cluster, and remembers what it did.
type Editor struct {
	// Applied holds the what-ifs so far.
	Applied []report.WhatIf
	// Drained names the nodes that were cordoned for a drain.
	Drained sets.Set[string]
	// Unlimited names the nodes whose size is not known, added ones included.
	Unlimited sets.Set[string]

	cluster *sim.Cluster
	// changedNodes holds the nodes of the what-if that is being applied.
	changedNodes []string
	// evicting holds, by node, the NoExecute taints that it was given.
	evicting map[string][]corev1.Taint
}

// NewEditor returns an editor that has changed nothing yet.
func NewEditor(c *sim.Cluster) *Editor {
	return &Editor{cluster: c, Drained: sets.New[string](), Unlimited: c.Snapshot.UnlimitedNodes.Clone(), evicting: map[string][]corev1.Taint{}}
}

// Apply makes the changes, and places no pod. It only cordons for a drain and only checks a rollout,
// as those come after placement. namespace settles a name that several namespaces have.
func (e *Editor) Apply(changes Changes, namespace string) error {
	asGiven := func(pattern string) string { return pattern }
	checkRollout := func(pattern string) error { return lookup.CheckRolls(e.cluster, pattern) }
	scale := func(change Scale) error {
		w, err := lookup.Scalable(e.cluster, namespace, change.Workload)
		if err != nil {
			return err
		}
		return e.cluster.Controllers.Scale(w, change.Replicas)
	}
	for _, step := range []func() error{
		forFlag(e, "--add-nodes", changes.AddNodes, NodeAddition.text, e.growPool),
		forFlag(e, "--label", changes.Labels, LabelChange.text, e.label),
		forFlag(e, "--taint", changes.Taints, TaintChange.text, e.taint),
		forFlag(e, "--cordon", changes.Cordons, asGiven, e.cordon),
		forFlag(e, "--drain", changes.Drains, asGiven, e.cordonToDrain),
		e.cluster.Controllers.SyncDaemonSets,
		e.cluster.Controllers.AddMissingReplicas,
		forFlag(e, "--scale", changes.Scales, Scale.text, scale),
		forFlag(e, "--rollout", changes.Rollouts, asGiven, checkRollout),
		e.evict,
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// forFlag returns the step that applies each value of a flag, and writes down the nodes that it changed.
func forFlag[T any](e *Editor, flag string, values []T, text func(T) string, apply func(T) error) func() error {
	return func() error {
		for _, value := range values {
			e.changedNodes = nil
			if err := apply(value); err != nil {
				return fmt.Errorf("%s: %w", flag, err)
			}
			e.Applied = append(e.Applied, report.WhatIf{Flag: flag, Value: text(value), Nodes: e.changedNodes})
		}
		return nil
	}
}

// NoteTaint has Apply evict the pods that a node's new taint drives off.
func (e *Editor) NoteTaint(node string, taint corev1.Taint) {
	if taint.Effect == corev1.TaintEffectNoExecute {
		e.evicting[node] = append(e.evicting[node], taint)
	}
}

// evict replaces the pods that a new NoExecute taint drives off their nodes.
func (e *Editor) evict() error {
	for _, node := range slices.Sorted(maps.Keys(e.evicting)) {
		if err := e.cluster.EvictForTaints(node, e.evicting[node]); err != nil {
			return err
		}
	}
	return nil
}
