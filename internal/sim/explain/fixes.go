package explain

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
	"github.com/role-scheduler/role-scheduler/internal/sim/run"
)

const (
	maxFixes = 5
	// maxDrops bounds those of them that drop a rule of the pod.
	maxDrops = 2
	// maxTrials bounds the fixes that are simulated, in a cluster where most do not work.
	maxTrials = 100
)

// trial is a fix with the node and the pod as they would be after it.
type trial struct {
	report.Fix
	// node is nil where only the pod changes, which may then land on any node.
	node *corev1.Node
	// model is set where node is a new one, like that.
	model string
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
func (t *trial) includes(fix report.Fix) bool { return sets.New(t.Changes...).HasAll(fix.Changes...) }

// findFixes drafts changes to each node, to the pod's own rules and to the number of nodes, and simulates the smallest.
func findFixes(r *run.Run, p *sim.Pod) ([]report.Fix, error) {
	var changed, added []*trial
	residents := podsByNode(r)
	err := r.Cluster.Probe(p, func(probe *engine.Probe) error {
		for _, node := range probe.Nodes {
			changed = append(changed, draftChange(r, p, node, residents[node.Node().Name]))
			added = append(added, draftAddition(r, p, node.Node()))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	// These two get their places first, or changes to the many nodes would crowd them out.
	drops, dropErr := smallest(r, p, draftDrops(p), maxDrops)
	additions, addErr := smallest(r, p, added, 1)
	changes, err := smallest(r, p, changed, maxFixes-len(drops)-len(additions))
	fixes := append([]report.Fix{}, slices.Concat(changes, drops, additions)...)
	slices.SortStableFunc(fixes, func(a, b report.Fix) int { return len(a.Changes) - len(b.Changes) })
	return fixes, errors.Join(dropErr, addErr, err)
}

// smallest returns the smallest trials that work, one of each kind. It passes over nil ones.
func smallest(r *run.Run, p *sim.Pod, trials []*trial, limit int) ([]report.Fix, error) {
	trials = slices.DeleteFunc(trials, func(t *trial) bool { return t == nil })
	slices.SortStableFunc(trials, func(a, b *trial) int {
		return cmp.Or(len(a.Changes)-len(b.Changes), cmp.Compare(a.size, b.size), cmp.Compare(a.Node, b.Node))
	})
	var fixes []report.Fix
	found, budget := sets.New[string](), maxTrials
	for _, t := range trials {
		kinds := strings.Join(t.kinds, ";")
		if found.Has(kinds) || t.node == nil && slices.ContainsFunc(fixes, t.includes) || len(fixes) == limit || budget == 0 {
			continue
		}
		budget--
		node, err := landsOn(r, p, t)
		if err != nil {
			return nil, err
		}
		if node != "" {
			found.Insert(kinds)
			fixes = append(fixes, report.Fix{Node: node, Changes: t.Changes})
		}
	}
	return fixes, nil
}

// belongsOn reports whether the policies allow the pod there. The stock scheduler would not ask.
func belongsOn(r *run.Run, p *sim.Pod, node *corev1.Node) bool {
	return r.Cluster.FaultOn(p, node) == ""
}

// landsOn makes the changes, asks the scheduler, and undoes the changes. It is empty if the pod would not be rightly placed.
func landsOn(r *run.Run, p *sim.Pod, t *trial) (landed string, err error) {
	err = r.Cluster.Try(func() error {
		if t.model != "" {
			if err := r.Cluster.AddEquipped(t.node, t.model); err != nil {
				return err
			}
		} else if t.node != nil {
			r.Cluster.EditNode(t.Node, func(node *corev1.Node) { *node = *t.node })
		}
		return r.Cluster.ProbeAs(r.Cluster.SchedulerOf(p), p, t.pod, func(probe *engine.Probe) error {
			feasible := slices.DeleteFunc(slices.Clone(probe.Nodes), func(node fwk.NodeInfo) bool {
				return t.node != nil && node.Node().Name != t.Node || !probe.Filter(node).IsSuccess()
			})
			if len(feasible) == 0 {
				return nil
			}
			ranked, err := rank(probe, r.Cluster.SchedulerOf(p), feasible, "")
			if err == nil && belongsOn(r, p, r.Cluster.Node(ranked[0].Node)) {
				landed = ranked[0].Node
			}
			return err
		})
	})
	return landed, err
}
