package engine

import (
	"cmp"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/defaultpreemption"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
)

// failedCycle is what preemption needs of a cycle that found no node.
type failedCycle struct {
	profile framework.Framework
	state   fwk.CycleState
	unfit   *framework.FitError
}

// FindVictims asks upstream's preemption for a node and the pods that would have to leave it. The
// node is empty where preemption would not help. Nothing may change the engine after the refusal.
func (e *Engine) FindVictims(refusal Result, budgets func() []*policyv1.PodDisruptionBudget) (node string, victims []*corev1.Pod, err error) {
	cycle := refusal.failed
	if cycle == nil {
		return "", nil, nil
	}
	plugin, pod := postFilterOf[*defaultpreemption.DefaultPreemption](cycle.profile, names.DefaultPreemption), cycle.unfit.Pod
	if plugin == nil {
		return "", nil, nil
	}
	if eligible, _ := plugin.PodEligibleToPreemptOthers(e.ctx, pod, nil); !eligible {
		return "", nil, nil
	}
	nodes, err := cycle.unfit.Diagnosis.NodeToStatus.NodesForStatusCode(e.snapshot.NodeInfos(), fwk.Unschedulable)
	if len(nodes) == 0 || err != nil {
		return "", nil, err
	}
	// Upstream samples from a random node on. Starting at the first name makes it repeatable.
	nodes = slices.SortedFunc(slices.Values(nodes), func(a, b fwk.NodeInfo) int { return cmp.Compare(a.Node().Name, b.Node().Name) })
	_, sample := plugin.GetOffsetAndNumCandidates(int32(len(nodes)))

	// Budgets are slow to count, and only choose among candidates. So first see if there is any.
	candidates, _, err := plugin.Evaluator.DryRunPreemption(e.ctx, cycle.state, pod, nodes, nil, 0, 1)
	if len(candidates) > 0 {
		candidates, _, err = plugin.Evaluator.DryRunPreemption(e.ctx, cycle.state, pod, nodes, budgets(), 0, sample)
	}
	if len(candidates) == 0 {
		return "", nil, errors.Join(err, e.ctx.Err())
	}
	best := plugin.Evaluator.SelectCandidate(e.ctx, candidates)
	return best.Name(), best.Victims().Pods, nil
}

// postFilterOf is pluginOf for a plugin that the profile runs at PostFilter.
func postFilterOf[T fwk.Plugin](profile framework.Framework, name string) (found T) {
	for _, enabled := range profile.ListPlugins().PostFilter.Enabled {
		if enabled.Name == name {
			return pluginOf[T](profile, name)
		}
	}
	return found
}
