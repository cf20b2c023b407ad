package ranking

import (
	"fmt"
	"slices"

	fwk "k8s.io/kube-scheduler/framework"

	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// Ranking orders nodes for one pod in one cycle.
type Ranking struct {
	candidate *Candidate
	criteria  []Criterion
}

// Difference is the first criterion on which two nodes differ, with the cost of each.
type Difference struct {
	*Criterion
	A, B int64
}

func (d Difference) String() string {
	what := d.Measure
	if d.TopologyKey != "" {
		what += " by " + d.TopologyKey
	}
	return fmt.Sprintf("%s: %d against %d", what, d.A, d.B)
}

func (x *Index) slotOf(node fwk.NodeInfo) int32 { return x.byName[node.Node().Name].slot }

func (x *Index) infosAt(slots []int32) []fwk.NodeInfo {
	nodes := make([]fwk.NodeInfo, len(slots))
	for i, slot := range slots {
		nodes[i] = x.infos[slot]
	}
	return nodes
}

// Compare returns what decides between two nodes, or false if only the stock scores can.
func (r *Ranking) Compare(a, b fwk.NodeInfo) (Difference, bool) {
	return r.compare(r.candidate.index.slotOf(a), r.candidate.index.slotOf(b))
}

func (r *Ranking) compare(a, b int32) (Difference, bool) {
	for i := range r.criteria {
		criterion := &r.criteria[i]
		if costA, costB := criterion.cost(a), criterion.cost(b); costA != costB {
			return Difference{Criterion: criterion, A: costA, B: costB}, true
		}
	}
	return Difference{}, false
}

// Spreads reports whether the pod-affinity or spread rule can tell any nodes apart for this pod.
func (r *Ranking) Spreads() bool {
	return slices.ContainsFunc(r.criteria, func(c Criterion) bool { return c.Rule.Spreads() })
}

// SharePulls returns what each share of the pod's role asks of it.
func (r *Ranking) SharePulls() []policy.Pull { return r.candidate.SharePulls() }

// RoleNodeCount returns the number of nodes that have the pod's role.
func (r *Ranking) RoleNodeCount() int { return len(r.candidate.index.slotsOf(r.candidate.Role)) }

// Best returns those of the nodes that no other of them beats.
func (r *Ranking) Best(nodes []fwk.NodeInfo) []fwk.NodeInfo {
	var best []fwk.NodeInfo
	for _, node := range nodes {
		if len(best) > 0 {
			difference, differ := r.Compare(node, best[0])
			if difference.A > difference.B {
				continue
			}
			if differ {
				best = best[:0]
			}
		}
		best = append(best, node)
	}
	return best
}
