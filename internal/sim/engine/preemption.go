package engine

import (
	"cmp"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/defaultpreemption"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	"k8s.io/kubernetes/pkg/scheduler/framework/preemption"
)

// failedCycle is what preemption needs of a cycle that found no node.
type failedCycle struct {
	profile framework.Framework
	state   fwk.CycleState
	unfit   *framework.FitError
}

// FindVictims asks upstream's preemption for a node and the pods that would have to leave it. The
// node is empty where preemption would not help. Nothing may change the engine after the refusal.
// startOf takes the place of the pods' start times.
func (e *Engine) FindVictims(
	refusal Result, budgets func() []*policyv1.PodDisruptionBudget, startOf func(*corev1.Pod) time.Time,
) (node string, victims []*corev1.Pod, err error) {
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

	plugin.MoreImportantVictim = func(a, b preemption.Victim) bool {
		if a.Priority() != b.Priority() {
			return preemption.MoreImportantVictim(a, b)
		}
		return startOf(a.Pods()[0].GetPod()).Before(startOf(b.Pods()[0].GetPod()))
	}

	// Budgets are slow to count, and only choose among candidates. So first see if there is any.
	candidates, _, err := plugin.Evaluator.DryRunPreemption(e.ctx, cycle.state, pod, nodes, nil, 0, 1)
	if len(candidates) > 0 {
		candidates, _, err = plugin.Evaluator.DryRunPreemption(e.ctx, cycle.state, pod, nodes, budgets(), 0, sample)
	}
	if len(candidates) == 0 {
		return "", nil, errors.Join(err, e.ctx.Err())
	}
	victimsOn := map[string][]*corev1.Pod{}
	for _, candidate := range candidates {
		pods := candidate.Victims().Pods
		victimsOn[candidate.Name()] = slices.Clone(pods)
		for i, victim := range pods {
			pods[i] = new(*victim)
			pods[i].Status.StartTime = &metav1.Time{Time: startOf(victim)}
		}
	}
	node = plugin.Evaluator.SelectCandidate(e.ctx, candidates).Name()
	return node, victimsOn[node], nil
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
