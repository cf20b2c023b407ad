// Package plan finds the fewest moves that mend a cluster's placement. Each move is made in the
// simulated cluster before it is listed.
package plan

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/fault/guard"
	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/internal/sim"
)

// Options says what may be done.
type Options struct {
	// Fix holds the reasons to mend.
	Fix []fault.Kind
	guard.Waivers
	// RequestNodes adds moves whose replacement waits for an autoscaler.
	RequestNodes bool
	// MaxMoves ends the plan before it gets longer. 0 sets no limit.
	MaxMoves int
	// Only, if set, holds the workloads whose pods may move. Those that pool their replicas must come together.
	Only []*sim.Workload
	// ExtraGuard, if set, may name an obstacle that the simulated cluster does not know of.
	ExtraGuard func(*sim.Pod, fault.Kind) (kind fault.Obstacle, message string)
	// Progress, if set, is called often.
	Progress func(done, total int)
}

// Step is one move of a plan: a pod that goes to another node.
type Step struct {
	Workload *sim.Workload
	// Pod is the pod before the move.
	Pod *corev1.Pod
	// To is empty where no node can take the replacement yet.
	To     string
	Reason fault.Kind
	How    report.How
}

// RequestsNode reports whether the replacement has to wait for an autoscaler.
func (s Step) RequestsNode() bool { return s.To == "" }

// Blocked is a pod that has a fault and stays.
type Blocked struct {
	Workload *sim.Workload
	Pod      *corev1.Pod
	Reason   fault.Kind
	Obstacle fault.Obstacle
	// Message says what stands in the way, and what would unblock the pod.
	Message string
}

// Plan lists moves in the order in which to make them.
type Plan struct {
	Moves   []Step
	Blocked []Blocked
	// More is set where planning again on the result would give further moves: the limit was
	// reached, or a pod would have to move twice.
	More bool
}

const (
	// chaseMoves is the number of moves beyond which a pod is taken to be in a chase.
	chaseMoves = 3
	// maxDrafts bounds the search for an order in which no pod moves twice.
	maxDrafts = 8
)

// Make plans for a cluster whose pending pods have had their turn. It leaves the cluster as it was,
// but first calls inspect with the plan carried out.
//
// A draft moves pods until none has a better node. If a pod moved twice, the next draft lets it wait
// for a later round, when the room that it went for the second time is there. If no such order is
// found, the last draft lets no pod wait, and stops each after one move.
func Make(c *sim.Cluster, opts Options, inspect func() error) (*Plan, error) {
	if opts.Only == nil {
		opts.Only = c.Workloads()
	}
	earlier := c.Asked
	defer func() { c.Asked = earlier }()
	c.Asked = func(*sim.Pod) []fault.Kind { return opts.Fix }
	groups, rounds, fewestLeft := groupsOf(opts.Only), map[*sim.Pod]int{}, math.MaxInt
	var result *Plan
	for draft := 1; result == nil; draft++ {
		p := &planner{Cluster: c, Options: opts, groups: groups, moved: map[*sim.Pod]*history{}, mayRepeat: draft < maxDrafts}
		if p.mayRepeat {
			p.rounds = rounds
		}
		err := c.Try(func() error {
			if err := p.run(); err != nil {
				return err
			}
			fewestLeft = min(fewestLeft, p.breachesLeft())
			if p.mayRepeat && p.breachesLeft() > fewestLeft && len(rounds) > 0 {
				// Waiting has cost a pod the room in its role.
				draft = maxDrafts - 1
				return nil
			}
			if p.learn() {
				return nil
			}
			if err := p.requestNodes(); err != nil {
				return err
			}
			result = &p.plan
			return inspect()
		})
		if err != nil {
			return nil, err
		}
	}
	return result, nil
}

// group holds workloads whose pods are replicas of each other. Most hold one.
type group struct {
	workloads []*sim.Workload
	unstable  bool
}

func groupsOf(workloads []*sim.Workload) []*group {
	var groups []*group
	pools := map[fault.Pool]*group{}
	for _, w := range slices.SortedFunc(slices.Values(workloads), func(a, b *sim.Workload) int { return a.Compare(b.WorkloadID) }) {
		pods := w.Replicas()
		if len(pods) == 0 {
			continue
		}
		key := fault.PoolOf(pods[0].Role, w.Namespace)
		g := pools[key]
		if g == nil {
			g = &group{}
			groups = append(groups, g)
		}
		g.workloads = append(g.workloads, w)
		if key != (fault.Pool{}) {
			pools[key] = g
		}
	}
	return groups
}

func (g *group) pods() []*sim.Pod {
	var pods []*sim.Pod
	for _, w := range g.workloads {
		pods = append(pods, w.Replicas()...)
	}
	return pods
}
