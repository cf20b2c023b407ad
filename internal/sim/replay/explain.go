package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/scheduling/ranking"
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
}

// NodeVerdict is what became of one node.
type NodeVerdict struct {
	Node    string `json:"node"`
	Verdict string `json:"verdict"`
	// Filter is the plugin that refused the node.
	Filter string `json:"filter,omitempty"`
	// Line is the ranking line on which the node lost.
	Line   int    `json:"line,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// Explain explains a pod. A workload's name stands for a pending pod of it, or else its first.
func Explain(ctx context.Context, snap *cluster.Snapshot, opts Options, name string) (*Explanation, error) {
	s, err := newScenario(snap, opts)
	if err != nil {
		return nil, err
	}
	isMeant, err := s.podPicker(name)
	if err != nil {
		return nil, err
	}
	// Only the cluster at a pod's turn explains its node, so the first pod is watched then.
	var watched *placement
	var verdicts []NodeVerdict
	s.onPlaced = func(r *run, p *placement) (err error) {
		if isMeant(p.entry) && (watched == nil || watched.deleted) {
			watched = p
			verdicts, err = r.verdicts(p, p.node())
		}
		return err
	}
	var out *Explanation
	err = s.playOne(ctx, func(r *run) (err error) {
		meant := slices.DeleteFunc(slices.Clone(r.live), func(p *placement) bool { return !isMeant(p.entry) })
		if len(meant) == 0 {
			return fmt.Errorf("%q has no pod at the end of the %s run", name, r.name)
		}
		p := meant[0]
		if i := slices.IndexFunc(meant, func(p *placement) bool { return p.node() == "" }); i >= 0 {
			p, verdicts = meant[i], nil
		} else if slices.Contains(meant, watched) {
			p = watched
		} else {
			verdicts = nil
		}
		out, err = r.explain(p, verdicts)
		return err
	})
	if err != nil {
		return nil, err
	}
	out.Input = s.input()
	return out, nil
}

func (s *scenario) podPicker(name string) (func(*entry) bool, error) {
	podID := func(e *entry) workloadID { return workloadID{e.written.Namespace, policy.KindPod, e.written.Name} }
	var pods []workloadID
	for _, e := range slices.Concat((&run{scenario: s}).daemonEntries(), s.pods) {
		pods = append(pods, podID(e))
	}
	candidates, identify := pods, podID
	if !slices.ContainsFunc(pods, func(id workloadID) bool { return id.matches(name) }) {
		candidates, identify = slices.Concat(s.workloadIDs(), pods), (*entry).workloadID
	}
	id, err := s.theOne(candidates, name, "pod or workload")
	return func(e *entry) bool { return identify(e) == id }, err
}

func (r *run) explain(p *placement, verdicts []NodeVerdict) (out *Explanation, err error) {
	out = &Explanation{
		TypeMeta: typeMeta("Explanation"), Run: r.name, Pod: r.describePod(p), Profile: string(r.side(p.entry)),
		Rule: r.policies.Why(p.written), Nodes: verdicts, Fixes: []Fix{},
	}
	if verdicts == nil {
		out.Stayed = p.node() != ""
		out.Nodes, err = r.verdicts(p, "")
	}
	if err == nil && p.queued() {
		out.Fixes, err = r.fixes(p)
	}
	return out, err
}

// probing runs inspect on a cycle for the pod, with the pod lifted off its node meanwhile.
func (r *run) probing(p *placement, inspect func(*engine.Probe) error) (err error) {
	if p.node() != "" {
		if err := r.engine.RemovePod(p.pod); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, r.engine.AddPod(p.pod)) }()
	}
	probe, err := r.engine.Probe(r.side(p.entry), engine.Unbound(p.pod))
	if err != nil {
		return err
	}
	return inspect(probe)
}

// verdicts judges every node against the chosen one, or against the best if none is given.
func (r *run) verdicts(p *placement, chosen string) ([]NodeVerdict, error) {
	verdicts := []NodeVerdict{}
	err := r.probing(p, func(probe *engine.Probe) (err error) {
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
			ranked, err = rank(probe, r.side(p.entry), feasible, chosen)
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
		if order, err = probe.Ranking(); err != nil {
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
			verdict.Line = ranking.RuleStockScores.Line()
			if difference, differ := order.Compare(feasible[i], feasible[winner]); differ {
				verdict.Line, verdict.Reason = difference.Rule.Line(), difference.String()
			}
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
