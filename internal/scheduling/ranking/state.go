package ranking

import (
	"fmt"

	fwk "k8s.io/kube-scheduler/framework"
)

// StateKey is where RoleFit keeps its Cycle in the CycleState, for the simulator.
const StateKey fwk.StateKey = "PreFilterRoleFit"

// Cycle is RoleFit's state for one scheduling cycle.
type Cycle interface {
	fwk.StateData
	// Ranking returns the pod's ranking, which is worked out on first use.
	Ranking() (*Ranking, error)
}

// CycleOf returns the Cycle that RoleFit's PreFilter wrote.
func CycleOf(state fwk.CycleState) (Cycle, error) {
	data, err := state.Read(StateKey)
	cycle, ok := data.(Cycle)
	if !ok {
		return nil, fmt.Errorf("the cycle state has no %s: %w", StateKey, err)
	}
	return cycle, nil
}
