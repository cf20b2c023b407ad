package rolefit

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/metrics"
	"k8s.io/utils/ptr"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/scheduling/ranking"
)

const (
	// minSample is the smallest number of nodes that upstream lets the score plugins choose among.
	minSample = 100
	// minParallelBatch is the number of nodes from which filtering or scoring is worth starting goroutines for.
	minParallelBatch = 64
)

// sampleSize returns how many of the best nodes to score for a pod with no shape. If no rule spreads the pod, only the
// stock scores keep nodes in balance, so they need about as many nodes as upstream gives them.
func sampleSize(order *ranking.Ranking) int {
	if order.Spreads() {
		return minSample
	}
	// Score 20% fewer nodes than upstream, to offset the time spent updating the index.
	return max(minSample, ranking.UpstreamSample(order.RoleNodeCount())*4/5)
}

// EnableSearch makes the scheduler's RoleFit profiles look at the best nodes first and stop
// early, instead of filtering and scoring every node. Call it before the scheduler runs.
//
// A cycle in which the search finds no node takes upstream's path over all nodes, so
// Pending reasons, preemption, nominated nodes and extenders work as they do without it.
func EnableSearch(sched *scheduler.Scheduler) {
	// searching holds the shapeWeights of each profile that has RoleFit.
	searching := map[string]map[string]int64{}
	for name, profile := range sched.Profiles {
		if plugins := profile.ListPlugins(); enables(plugins.Filter, Name) {
			searching[name] = shapeWeights(plugins)
		}
	}
	upstream := sched.SchedulePod
	sched.SchedulePod = func(ctx context.Context, profile framework.Framework, state fwk.CycleState, podInfo *framework.QueuedPodInfo) (scheduler.ScheduleResult, error) {
		weights, searches := searching[profile.ProfileName()]
		if !searches {
			return upstream(ctx, profile, state, podInfo)
		}
		pod := podInfo.Pod
		if len(sched.Extenders) > 0 || pod.Status.NominatedNodeName != "" || state.IsPodGroupSchedulingCycle() {
			return upstream(ctx, unsampled{profile}, state, podInfo)
		}
		done := preFiltered{Framework: unsampled{profile}}
		done.result, done.status, done.plugins = profile.RunPreFilterPlugins(ctx, state, pod)
		// A pod that names one node, as a DaemonSet's does, needs no search.
		if done.status.IsSuccess() && (done.result.AllNodes() || len(done.result.NodeNames) > 1) {
			s := &nodeSearch{profile: profile, state: state, pod: pod, named: done.result, weights: weights}
			if result, err := s.run(ctx); result.SuggestedHost != "" || err != nil {
				return result, err
			}
			if _, missing := state.Read(ranking.TerseKey); missing == nil && s.exhausted {
				return scheduler.ScheduleResult{}, scheduler.ErrNoNodesAvailable
			}
		}
		result, err := upstream(ctx, done, state, podInfo)
		if errors.Is(err, scheduler.ErrNoNodesAvailable) && (isGated(pod) || policy.WrittenPin(pod) != "") {
			// Only this error leads to PostFilter, which shows an autoscaler what the first node is for.
			err = &framework.FitError{Pod: pod, Diagnosis: framework.Diagnosis{NodeToStatus: framework.NewDefaultNodeToStatus()}}
		}
		return result, err
	}
}

// nodeSearch is one cycle's search, after PreFilter.
type nodeSearch struct {
	profile framework.Framework
	state   fwk.CycleState
	pod     *corev1.Pod
	named   *fwk.PreFilterResult
	weights map[string]int64

	evaluated int
	// exhausted is set if no node is feasible.
	exhausted bool
	// failed is set once a filter has returned an error.
	failed atomic.Bool
}

// run suggests no host where it finds no node, or where a plugin fails before the nodes are
// chosen. Upstream's path then runs, meets the same and reports it.
func (s *nodeSearch) run(ctx context.Context) (result scheduler.ScheduleResult, err error) {
	c, missing := cycleOf(s.state)
	if missing != nil {
		return result, nil
	}
	order, err := c.Ranking()
	if err != nil {
		return result, nil //nolint:nilerr // Upstream's path reports it, unless only one node fits.
	}
	filter := func(batch []fwk.NodeInfo) []bool { return s.filter(ctx, batch) }
	if shape, hasShape := shapeOf(c); hasShape && s.weights != nil {
		scorer := &shapeScorer{profile: s.profile, state: s.state, pod: s.pod, weights: s.weights, noImages: hasNoImageAnywhere(c)}
		node, decided := order.Pick(ranking.StockScores{Shape: shape, Of: func(nodes []fwk.NodeInfo) []int64 { return scorer.score(ctx, nodes) }}, filter)
		switch {
		case scorer.failed.Load():
			order.ForgetScores()
			return result, nil
		case s.failed.Load(), decided && node == nil:
			s.exhausted = !s.failed.Load()
			return result, nil
		case decided:
			return scheduler.ScheduleResult{SuggestedHost: node.Node().Name, EvaluatedNodes: s.evaluated, FeasibleNodes: 1}, nil
		}
	}
	nodes := order.Search(sampleSize(order), filter)
	if len(nodes) == 0 || s.failed.Load() {
		s.exhausted = !s.failed.Load()
		return result, nil
	}
	host, err := pickNode(ctx, s.profile, s.state, s.pod, nodes)
	return scheduler.ScheduleResult{SuggestedHost: host, EvaluatedNodes: s.evaluated, FeasibleNodes: len(nodes)}, err
}

func (s *nodeSearch) filter(ctx context.Context, batch []fwk.NodeInfo) []bool {
	s.evaluated += len(batch)
	results := make([]bool, len(batch))
	check := func(i int) {
		if s.named.AllNodes() || s.named.NodeNames.Has(batch[i].Node().Name) {
			status := s.profile.RunFilterPluginsWithNominatedPods(ctx, s.state, s.pod, batch[i])
			results[i] = status.IsSuccess()
			if !status.IsSuccess() && !status.IsRejected() {
				s.failed.Store(true)
			}
		}
	}
	forEach(ctx, s.profile, len(batch), metrics.Filter, check)
	return results
}

func forEach(ctx context.Context, profile framework.Framework, nodes int, operation string, do func(int)) {
	if nodes >= minParallelBatch {
		profile.Parallelizer().Until(ctx, nodes, do, operation)
		return
	}
	for i := range nodes {
		do(i)
	}
}

// pickNode lets the score plugins choose. Ties go by name, so that the choice does not depend on
// the order in which the scheduler learned of the nodes, and simulate can predict it.
func pickNode(ctx context.Context, profile framework.Framework, state fwk.CycleState, pod *corev1.Pod, nodes []fwk.NodeInfo) (string, error) {
	if len(nodes) == 1 {
		return nodes[0].Node().Name, nil
	}
	if status := profile.RunPreScorePlugins(ctx, state, pod, nodes); !status.IsSuccess() {
		return "", status.AsError()
	}
	totals, status := profile.RunScorePlugins(ctx, state, pod, nodes)
	if !status.IsSuccess() {
		return "", status.AsError()
	}
	return slices.MaxFunc(totals, func(a, b fwk.NodePluginScores) int {
		return cmp.Or(cmp.Compare(a.TotalScore, b.TotalScore), cmp.Compare(b.Name, a.Name))
	}).Name, nil
}

// unsampled makes upstream's path look at every node.
type unsampled struct{ framework.Framework }

func (unsampled) PercentageOfNodesToScore() *int32 { return ptr.To[int32](everyNode) }

// preFiltered hands upstream's path the outcome of a PreFilter phase that has already run.
type preFiltered struct {
	framework.Framework
	result  *fwk.PreFilterResult
	status  *fwk.Status
	plugins sets.Set[string]
}

func (f preFiltered) RunPreFilterPlugins(context.Context, fwk.CycleState, *corev1.Pod) (*fwk.PreFilterResult, *fwk.Status, sets.Set[string]) {
	return f.result, f.status, f.plugins
}
