package replay

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/scheduling/ranking"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
)

// What became of a node in a pod's cycle.
const (
	VerdictChosen  = "chosen"
	VerdictLost    = "lost"
	VerdictRefused = "refused"
)

// Explanation tells why a pod is where it is.
type Explanation struct {
	metav1.TypeMeta `json:",inline"`

	Input Input  `json:"input"`
	Run   string `json:"run"`
	Pod   Pod    `json:"pod"`
	// RunsOn is the node that the input has the pod on, whatever the run did with it.
	RunsOn string `json:"runsOn,omitempty"`
	// RunsOnFault says how that node breaks the policies, if it does.
	RunsOnFault string `json:"runsOnFault,omitempty"`
	// ExcludedBy names the pod's own rule that no node of its role meets.
	ExcludedBy string `json:"excludedBy,omitempty"`
	// Rule says what gave the pod its role, or why it has none.
	Rule string `json:"rule"`
	// Profile is the scheduler that Nodes speak for.
	Profile string `json:"profile"`
	// Stayed is set for a pod that the run left on its node. Nodes then tell where it would go
	// if it were created again.
	Stayed bool `json:"stayed"`
	// Nodes is the cluster at the pod's turn, best first.
	Nodes []NodeVerdict `json:"nodes"`
	// Fixes holds the smallest sets of changes that place a pending pod. Each was simulated.
	Fixes []Fix `json:"fixes"`
	// Preemptions holds those in which the pod displaced another, or was displaced.
	Preemptions []Preemption `json:"preemptions,omitempty"`
}

// NodeVerdict is what became of one node.
type NodeVerdict struct {
	Node    string `json:"node"`
	Verdict string `json:"verdict"`
	// Filter is the plugin that refused the node.
	Filter string `json:"filter,omitempty"`
	// Rule names the ranking's rule by which the node lost, and Line gives its number.
	Rule   string `json:"rule,omitempty"`
	Line   int    `json:"line,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// Explain explains a pod. A workload's name stands for a pending pod of it, or else its first.
func Explain(ctx context.Context, snap *cluster.Snapshot, opts Options, name string) (*Explanation, error) {
	return oneRun(ctx, &simulation{snap: snap, opts: opts}, func(r *run) (*Explanation, error) {
		isMeant, err := r.podPicker(name)
		if err != nil {
			return nil, err
		}
		// Only the cluster at a pod's turn explains its node, so the first pod is watched then.
		var watched *sim.Pod
		var verdicts []NodeVerdict
		r.onPlaced = func(p *sim.Pod) (err error) {
			if isMeant(p) && (watched == nil || watched == p || watched.Deleted) {
				watched = p
				verdicts, err = r.verdicts(p, p.Node())
			}
			return err
		}
		if err := r.play(); err != nil {
			return nil, err
		}
		meant := slices.DeleteFunc(r.Pods(), func(p *sim.Pod) bool { return !isMeant(p) })
		pending := slices.IndexFunc(meant, func(p *sim.Pod) bool { return p.Node() == "" })
		gone := slices.IndexFunc(r.Preemptions(), func(p sim.Preemption) bool { return isMeant(p.Victim) })
		switch {
		case len(meant) == 0 && gone >= 0:
			return r.explain(r.Preemptions()[gone].Victim, nil)
		case len(meant) == 0:
			return nil, fmt.Errorf("%q has no pod at the end of the %s run", name, r.name)
		case pending >= 0:
			return r.explain(meant[pending], nil)
		case slices.Contains(meant, watched):
			return r.explain(watched, verdicts)
		}
		return r.explain(meant[0], nil)
	})
}

func (r *run) explain(p *sim.Pod, verdicts []NodeVerdict) (out *Explanation, err error) {
	out = &Explanation{
		TypeMeta: typeMeta("Explanation"), Run: r.name, Pod: r.describePod(p), Profile: string(r.SchedulerOf(p)),
		Rule: r.Policies.Why(p.Object), Nodes: verdicts, Fixes: []Fix{},
		RunsOn: p.RecordedNode, RunsOnFault: r.recordedFault(p), ExcludedBy: r.Snapshot.ExcludesRole(p.Object, p.Role, r.Nodes()),
	}
	if verdicts == nil {
		out.Stayed = p.Node() != "" && !p.Deleted
		out.Nodes, err = r.verdicts(p, "")
	}
	if err == nil && p.Queued() && !p.NotCreated {
		out.Fixes, err = r.fixes(p)
	}
	out.Preemptions = describePreemptions(slices.DeleteFunc(slices.Clone(r.Preemptions()), func(other sim.Preemption) bool {
		return other.Victim != p && other.By != p
	}))
	out.Input = r.input(r.warnings)
	return out, err
}

// recordedFault judges the pod's node as the input has it, with no what-if applied.
func (r *run) recordedFault(p *sim.Pod) string {
	i := slices.IndexFunc(r.snap.Nodes, func(node *corev1.Node) bool { return node.Name == p.RecordedNode })
	if i < 0 || r.snap.UnlabelledNodes.Has(p.RecordedNode) {
		return ""
	}
	switch node := r.snap.Nodes[i]; r.FaultOn(p, node) {
	case fault.Misplaced:
		return "lacks role " + p.Role.Name
	case fault.Intruder:
		return "is dedicated to role " + r.Policies.DedicatedTo(node).Name
	}
	return ""
}

// verdicts judges every node against the chosen one, or against the best if none is given.
func (r *run) verdicts(p *sim.Pod, chosen string) ([]NodeVerdict, error) {
	verdicts := []NodeVerdict{}
	err := r.Probe(p, func(probe *engine.Probe) (err error) {
		var feasible []fwk.NodeInfo
		var refused []NodeVerdict
		for _, node := range probe.Nodes {
			if status := probe.Filter(node); status.IsSuccess() {
				feasible = append(feasible, node)
			} else {
				refused = append(refused, NodeVerdict{Node: node.Node().Name, Verdict: VerdictRefused, Filter: status.Plugin(), Reason: status.Message()})
			}
		}
		var ranked []NodeVerdict
		if len(feasible) > 0 {
			ranked, err = rank(probe, r.SchedulerOf(p), feasible, chosen)
		}
		slices.SortFunc(refused, func(a, b NodeVerdict) int {
			return cmp.Or(cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Node, b.Node))
		})
		verdicts = append(append(verdicts, ranked...), refused...)
		return err
	})
	return verdicts, err
}

func rank(probe *engine.Probe, side engine.Side, feasible []fwk.NodeInfo, chosen string) ([]NodeVerdict, error) {
	scores, err := probe.Scores(feasible)
	if err != nil {
		return nil, err
	}
	var order *ranking.Ranking
	if side == engine.Ours {
		order, err = probe.Ranking()
		if err != nil {
			return nil, err
		}
	}
	positions := make([]int, len(feasible))
	for i := range positions {
		positions[i] = i
	}
	slices.SortFunc(positions, func(a, b int) int {
		return cmp.Or(oneIf(scores[b].Name == chosen)-oneIf(scores[a].Name == chosen),
			cmp.Compare(scores[b].TotalScore, scores[a].TotalScore), cmp.Compare(scores[a].Name, scores[b].Name))
	})
	winner := positions[0]
	verdicts := []NodeVerdict{{Node: scores[winner].Name, Verdict: VerdictChosen}}
	for _, i := range positions[1:] {
		verdict := NodeVerdict{Node: scores[i].Name, Verdict: VerdictLost, Reason: scoreGap(scores[i], scores[winner])}
		if order != nil {
			rule := ranking.RuleStockScores
			if difference, differ := order.Compare(feasible[i], feasible[winner]); differ {
				rule, verdict.Reason = difference.Rule, difference.String()
			}
			verdict.Rule, verdict.Line = rule.String(), rule.Line()
		}
		verdicts = append(verdicts, verdict)
	}
	return verdicts, nil
}

func scoreGap(loser, winner fwk.NodePluginScores) string {
	switch gap := winner.TotalScore - loser.TotalScore; {
	case gap == 0:
		return "tied on every score"
	case gap < 0:
		return "not among the nodes that were sampled"
	}
	var behind []string
	for i, score := range loser.Scores {
		if score.Score < winner.Scores[i].Score {
			behind = append(behind, fmt.Sprintf("%s %d against %d", score.Name, score.Score, winner.Scores[i].Score))
		}
	}
	return "lower scores: " + strings.Join(behind, ", ")
}
