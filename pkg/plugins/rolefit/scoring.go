package rolefit

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
)

const (
	scoresKey fwk.StateKey = "PreScore" + Name
	// stockWeight is the weight that InterPodAffinity and PodTopologySpread have in the stock profile.
	stockWeight = 2
)

// scores holds the score of each of the best nodes. The others score 0.
type scores map[string]int64

func (s scores) Clone() fwk.StateData { return s }

// scoreWeights holds RoleFit's weight in the profile, and the sum of the other score plugins'.
type scoreWeights struct{ own, others int64 }

// score returns the score of one of the best nodes. After weighting, it is enough to beat the top
// scores of all other plugins together, plus points, rounded.
func (w scoreWeights) score(points int64) int64 {
	unbeatable := w.others*fwk.MaxScore/w.own + 1
	return min(unbeatable+(points+w.own/2)/w.own, fwk.MaxScore)
}

// PreScore finds the best nodes by the ranking. To break ties among them, it adds the stock
// scores of the plugins that RoleFit replaces.
func (p *roleFit) PreScore(ctx context.Context, state fwk.CycleState, _ *corev1.Pod, nodes []fwk.NodeInfo) *fwk.Status {
	c, status := cycleOf(state)
	if status != nil {
		return status
	}
	weights, err := p.weights()
	if err != nil {
		return fwk.AsStatus(err)
	}
	order, err := c.Ranking()
	if err != nil {
		return fwk.AsStatus(err)
	}
	best := order.Best(nodes)
	points := make([]int64, len(best))
	addOtherPodsAffinity(c, best, points)
	if status := p.addDefaultSpread(ctx, c, best, points); !status.IsSuccess() {
		return status
	}
	if len(best) == len(nodes) && (len(best) == 0 || slices.Min(points) == slices.Max(points)) {
		return fwk.NewStatus(fwk.Skip)
	}
	result := make(scores, len(best))
	for i, node := range best {
		result[node.Node().Name] = weights.score(points[i])
	}
	state.Write(scoresKey, result)
	return nil
}

// addOtherPodsAffinity scores other pods' terms that select this pod, scaled as InterPodAffinity scales them.
func addOtherPodsAffinity(c *cycle, nodes []fwk.NodeInfo, points []int64) {
	if len(nodes) < 2 {
		return
	}
	affinity := c.OtherPodsAffinity()
	if affinity == nil {
		return
	}
	sums := make([]int64, len(nodes))
	for i, node := range nodes {
		sums[i] = affinity(node)
	}
	if low, high := slices.Min(sums), slices.Max(sums); low < high {
		for i, sum := range sums {
			points[i] += stockWeight * fwk.MaxScore * (sum - low) / (high - low)
		}
	}
}

// addDefaultSpread runs the stock default spread for the pods that spreadOver does not apply to.
func (p *roleFit) addDefaultSpread(ctx context.Context, c *cycle, nodes []fwk.NodeInfo, points []int64) *fwk.Status {
	selector := c.defaultSpread()
	if selector == nil {
		return nil
	}
	view, spread := c.Matching(selector), p.stock.spread
	defer p.stock.snapshot.narrowTo(view)()
	switch status := spread.PreScore(ctx, c.stockState, c.Pod, nodes); {
	case status.IsSkip():
		return nil
	case !status.IsSuccess():
		return status
	}
	list := make(fwk.NodeScoreList, len(nodes))
	for i, node := range nodes {
		score, status := spread.Score(ctx, c.stockState, c.Pod, view.Node(node))
		if !status.IsSuccess() {
			return status
		}
		list[i] = fwk.NodeScore{Name: node.Node().Name, Score: score}
	}
	if status := spread.ScoreExtensions().NormalizeScore(ctx, c.stockState, c.Pod, list); !status.IsSuccess() {
		return status
	}
	for i := range list {
		points[i] += stockWeight * list[i].Score
	}
	return nil
}

// Score returns what PreScore worked out.
func (p *roleFit) Score(_ context.Context, state fwk.CycleState, _ *corev1.Pod, node fwk.NodeInfo) (int64, *fwk.Status) {
	result, status := readState[scores](state, scoresKey)
	return result[node.Node().Name], status
}

// ScoreExtensions implements fwk.ScorePlugin. The scores need no scaling.
func (p *roleFit) ScoreExtensions() fwk.ScoreExtensions { return nil }
