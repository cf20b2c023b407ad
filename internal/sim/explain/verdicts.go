package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	fwk "k8s.io/kube-scheduler/framework"

	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/internal/scheduling/ranking"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
	"github.com/role-scheduler/role-scheduler/internal/sim/run"
)

// judgeNodes judges every node against the chosen one, or against the best if none is given.
func judgeNodes(r *run.Run, p *sim.Pod, chosen string) ([]report.NodeVerdict, error) {
	verdicts := []report.NodeVerdict{}
	err := r.Cluster.Probe(p, func(probe *engine.Probe) (err error) {
		var feasible []fwk.NodeInfo
		var refused []report.NodeVerdict
		for _, node := range probe.Nodes {
			if status := probe.Filter(node); status.IsSuccess() {
				feasible = append(feasible, node)
			} else {
				refused = append(refused, report.NodeVerdict{Node: node.Node().Name, Verdict: report.VerdictRefused, Filter: status.Plugin(), Reason: status.Message()})
			}
		}
		var ranked []report.NodeVerdict
		if len(feasible) > 0 {
			ranked, err = rank(probe, r.Cluster.SchedulerOf(p), feasible, chosen)
		}
		slices.SortFunc(refused, func(a, b report.NodeVerdict) int {
			return cmp.Or(cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Node, b.Node))
		})
		verdicts = append(append(verdicts, ranked...), refused...)
		return err
	})
	return verdicts, err
}

func rank(probe *engine.Probe, side engine.Side, feasible []fwk.NodeInfo, chosen string) ([]report.NodeVerdict, error) {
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
		return cmp.Or(cmp.Compare(scores[b].TotalScore, scores[a].TotalScore), cmp.Compare(scores[a].Name, scores[b].Name))
	})
	first := max(0, slices.IndexFunc(positions, func(i int) bool { return scores[i].Name == chosen }))
	winner := positions[first]
	verdicts := []report.NodeVerdict{{Node: scores[winner].Name, Verdict: report.VerdictChosen}}
	for _, i := range slices.Delete(positions, first, first+1) {
		verdict := report.NodeVerdict{Node: scores[i].Name, Verdict: report.VerdictLost, Reason: scoreGap(scores[i], scores[winner])}
		if order != nil {
			rule := ranking.RuleStockScores
			if difference, differ := order.Compare(feasible[i], feasible[winner]); differ {
				rule, verdict.Reason = difference.Rule, difference.String()
			}
			verdict.Rule = rule.String()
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
