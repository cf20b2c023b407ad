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

// TerseKey is where a cycle's state may hold Terse.
const TerseKey fwk.StateKey = "RoleFitTerse"

// Terse asks only whether the pod finds a node. Saying why it finds none takes a look at every node.
type Terse struct{}

// Clone implements fwk.StateData.
func (t Terse) Clone() fwk.StateData { return t }
