package rolefit

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/metrics"
	"k8s.io/utils/ptr"

	"github.com/role-scheduler/role-scheduler/internal/scheduling/ranking"
)

const (
	// minSample is the smallest number of nodes that upstream lets the score plugins choose among.
	minSample = 100
	// minParallelBatch is the number of nodes from which filtering is worth starting goroutines for.
	minParallelBatch = 64
)

// sampleSize returns how many of the best nodes to score. If no rule spreads the pod, only the
// stock scores keep nodes in balance, so they need about as many nodes as upstream gives them.
func sampleSize(order *ranking.Ranking) int {
	if order.Spreads() {
		return minSample
	}
	nodes := order.RoleNodeCount()
	upstreamSample := nodes * max(50-nodes/125, 5) / 100
	// Score 20% fewer nodes than upstream, to offset the time spent updating the index.
	return max(minSample, upstreamSample*4/5)
}

// EnableSearch makes the scheduler's RoleFit profiles look at the best nodes first and stop
// early, instead of filtering and scoring every node. Call it before the scheduler runs.
//
// A cycle in which the search finds no node takes upstream's path over all nodes, so
// Pending reasons, preemption, nominated nodes and extenders work as they do without it.
func EnableSearch(sched *scheduler.Scheduler) {
	searching := sets.New[string]()
	for name, profile := range sched.Profiles {
		if enables(profile.ListPlugins().Filter, Name) {
			searching.Insert(name)
		}
	}
	upstream := sched.SchedulePod
	sched.SchedulePod = func(ctx context.Context, profile framework.Framework, state fwk.CycleState, podInfo *framework.QueuedPodInfo) (scheduler.ScheduleResult, error) {
		if !searching.Has(profile.ProfileName()) {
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
			if nodes, evaluated := searchNodes(ctx, profile, state, pod, done.result); len(nodes) > 0 {
				host, err := pickNode(ctx, profile, state, pod, nodes)
				return scheduler.ScheduleResult{SuggestedHost: host, EvaluatedNodes: evaluated, FeasibleNodes: len(nodes)}, err
			}
		}
		return upstream(ctx, done, state, podInfo)
	}
}

// searchNodes returns a sample of the best feasible nodes. On an error it returns none, so
// that upstream's path runs, gets the same error and reports it.
func searchNodes(ctx context.Context, profile framework.Framework, state fwk.CycleState, pod *corev1.Pod, named *fwk.PreFilterResult) (nodes []fwk.NodeInfo, evaluated int) {
	c, missing := cycleOf(state)
	if missing != nil {
		return nil, 0
	}
	order, err := c.Ranking()
	if err != nil {
		return nil, 0
	}
	var failed atomic.Bool
	fits := func(node fwk.NodeInfo) bool {
		if !named.AllNodes() && !named.NodeNames.Has(node.Node().Name) {
			return false
		}
		status := profile.RunFilterPluginsWithNominatedPods(ctx, state, pod, node)
		if !status.IsSuccess() && !status.IsRejected() {
			failed.Store(true)
		}
		return status.IsSuccess()
	}
	nodes = order.Search(sampleSize(order), func(batch []fwk.NodeInfo) []bool {
		evaluated += len(batch)
		if len(batch) < minParallelBatch {
			return ranking.OneByOne(fits)(batch)
		}
		results := make([]bool, len(batch))
		profile.Parallelizer().Until(ctx, len(batch), func(i int) { results[i] = fits(batch[i]) }, metrics.Filter)
		return results
	})
	if failed.Load() {
		return nil, evaluated
	}
	return nodes, evaluated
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
