package rolefit

import (
	"fmt"

	"k8s.io/apimachinery/pkg/labels"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/scheduling/ranking"
)

// cycle is what PreFilter works out for the later extension points.
type cycle struct {
	*ranking.Candidate
	stock    *stockPlugins
	policies *policy.Set
	ranking  func() (*ranking.Ranking, error)
	// sharePulls is what each share of the role asks of the pod.
	sharePulls []policy.Pull
	// requestsNode is set for a replacement that waits for an autoscaler. Only such a pod has a pin before it has a node.
	requestsNode bool
	pin          policy.Pin
	// staleRule is a node rule from an earlier render that the role no longer has.
	staleRule string
	// filters are the stock plugins that did not skip this pod.
	filters []stockPlugin
	// stockState is separate from the framework's CycleState. The profile may run the same
	// plugins on the pod as written, and they would use the same keys.
	stockState fwk.CycleState
}

func (c *cycle) Clone() fwk.StateData {
	clone := *c
	clone.stockState = c.stockState.Clone()
	return &clone
}

func (c *cycle) Ranking() (*ranking.Ranking, error) { return c.ranking() }

// defaultSpread returns the pods among which the stock default spread applies to this one, or nil.
// It serves the pods that spreadOver does not.
func (c *cycle) defaultSpread() labels.Selector {
	turnedOff := c.Role != nil && len(c.Role.SpreadOver) == 0
	if turnedOff || c.Role.Spreads(c.Workload) || len(c.Pod.Spec.TopologySpreadConstraints) > 0 {
		return nil
	}
	if selector := c.stock.defaultSelector(c.Pod); !selector.Empty() {
		return selector
	}
	return nil
}

// isBound reports whether a claim of the pod's namespace has its volume.
func (c *cycle) isBound(name string) bool {
	claim, err := c.stock.claims.PersistentVolumeClaims(c.Pod.Namespace).Get(name)
	return err == nil && claim.Spec.VolumeName != ""
}

func readState[T fwk.StateData](state fwk.CycleState, key fwk.StateKey) (T, *fwk.Status) {
	data, err := state.Read(key)
	typed, ok := data.(T)
	if !ok {
		return typed, fwk.AsStatus(fmt.Errorf("the cycle state has no %s: %w", key, err))
	}
	return typed, nil
}

func cycleOf(state fwk.CycleState) (*cycle, *fwk.Status) {
	return readState[*cycle](state, ranking.StateKey)
}
