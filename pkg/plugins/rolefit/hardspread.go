package rolefit

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/role-scheduler/role-scheduler/internal/scheduling/ranking"
)

const hardSpreadKey fwk.StateKey = "HardSpread"

// indexedSpread takes the place of PodTopologySpread among a cycle's filters. It reads the
// ranking.HardSpread that PreFilter wrote.
type indexedSpread struct{ stockPlugin }

func (indexedSpread) Filter(_ context.Context, state fwk.CycleState, _ *corev1.Pod, node fwk.NodeInfo) *fwk.Status {
	spread, missing := readState[*ranking.HardSpread](state, hardSpreadKey)
	if missing != nil {
		return missing
	}
	return spread.Filter(node)
}

func (s indexedSpread) PreFilterExtensions() fwk.PreFilterExtensions { return s }

func (indexedSpread) AddPod(_ context.Context, state fwk.CycleState, _ *corev1.Pod, other fwk.PodInfo, node fwk.NodeInfo) *fwk.Status {
	return countForSpread(state, other, node, +1)
}

func (indexedSpread) RemovePod(_ context.Context, state fwk.CycleState, _ *corev1.Pod, other fwk.PodInfo, node fwk.NodeInfo) *fwk.Status {
	return countForSpread(state, other, node, -1)
}

func countForSpread(state fwk.CycleState, other fwk.PodInfo, node fwk.NodeInfo, change int32) *fwk.Status {
	spread, missing := readState[*ranking.HardSpread](state, hardSpreadKey)
	if missing == nil {
		spread.Count(other.GetPod(), node, change)
	}
	return missing
}
