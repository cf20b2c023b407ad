package policy

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// replicasKey identifies pods that count together for shares.
type replicasKey struct {
	role                  *Role
	namespace, kind, name string
}

func keyOfReplicas(role *Role, namespace string, w Identity) replicasKey {
	if role.PoolsReplicas() {
		return replicasKey{role: role, namespace: namespace}
	}
	return replicasKey{role, namespace, w.Kind, w.Name}
}

// ShareTally judges the shares of a cluster's workloads, with no regard to room.
type ShareTally struct {
	nodes []*corev1.Node
	// sides holds the sides on which each role has a node.
	sides map[*Role][]side
	// replicas counts pods by revision, and then by side.
	replicas map[replicasKey]map[string]map[side]int
	// unknown holds the workloads with a replica on a node whose labels are not known.
	unknown sets.Set[replicasKey]
}

// NewShareTally returns an empty tally for a cluster of these nodes.
func NewShareTally(nodes []*corev1.Node) *ShareTally {
	return &ShareTally{
		nodes: nodes, sides: map[*Role][]side{}, replicas: map[replicasKey]map[string]map[side]int{}, unknown: sets.New[replicasKey](),
	}
}

// Add counts a pod that is bound and not terminating. role may be nil. node is nil where its labels are not known.
func (t *ShareTally) Add(role *Role, namespace string, w Identity, node *corev1.Node) {
	shares := role.SharesFor(w)
	if len(shares) == 0 {
		return
	}
	key, revision := keyOfReplicas(role, namespace, w), w.Revision
	if node == nil {
		t.unknown.Insert(key)
		return
	}
	if role.PoolsReplicas() {
		revision = ""
	}
	if t.replicas[key] == nil {
		t.replicas[key] = map[string]map[side]int{}
	}
	if t.replicas[key][revision] == nil {
		t.replicas[key][revision] = map[side]int{}
	}
	t.replicas[key][revision][sideOf(shares, node)]++
}

// ShareStatus tells how a workload stands with its role's shares.
type ShareStatus struct {
	Shares   []*Share
	Replicas int
	// Have is by share.
	Have []int
	// Off is set where a share does not hold, and no earlier one overrules it. It need have no node, and no room.
	Off bool
}

// Status returns false for a workload that no share serves, that has no replica, or that has one on
// a node whose labels are not known. Amid a rollout, it speaks of the revision with most replicas.
func (t *ShareTally) Status(role *Role, namespace string, w Identity) (ShareStatus, bool) {
	l := t.layoutOf(role, namespace, w)
	if l.replicas == 0 {
		return ShareStatus{}, false
	}
	return ShareStatus{Shares: l.shares, Replicas: l.replicas, Have: l.have, Off: l.isOff(t.allSidesOf(role))}, true
}

func (t *ShareTally) layoutOf(role *Role, namespace string, w Identity) (best layout) {
	shares, key := role.SharesFor(w), keyOfReplicas(role, namespace, w)
	if len(shares) == 0 || t.unknown.Has(key) {
		return best
	}
	for _, revision := range slices.Sorted(maps.Keys(t.replicas[key])) {
		if candidate := newLayout(shares, t.replicas[key][revision]); candidate.replicas > best.replicas {
			best = candidate
		}
	}
	return best
}

// ShareMoves tries out moves of one workload's replicas, to nodes that need not exist.
type ShareMoves struct {
	layout layout
	sides  []side
}

// Moves starts from the replicas that Status speaks of. It leaves the tally as it is.
func (t *ShareTally) Moves(role *Role, namespace string, w Identity) *ShareMoves {
	return &ShareMoves{t.layoutOf(role, namespace, w), t.allSidesOf(role)}
}

// After returns each share's miss after the best move of a replica from the node. Lower is better, as slices compare.
func (m *ShareMoves) After(from *corev1.Node) (misses []int, helps bool) {
	home := sideOf(m.layout.shares, from)
	if m.layout.bySide[home] == 0 {
		return m.layout.misses(), false
	}
	to, misses := m.layout.bestMoveFrom(home, m.sides)
	return misses, to != home
}

// Make counts that move as made.
func (m *ShareMoves) Make(from *corev1.Node) {
	home := sideOf(m.layout.shares, from)
	to, _ := m.layout.bestMoveFrom(home, m.sides)
	m.layout.add(home, -1)
	m.layout.add(to, +1)
}

// allSidesOf adds the sides of real nodes, as the search for possible ones is greedy.
func (t *ShareTally) allSidesOf(role *Role) []side {
	return sets.List(sets.New(role.possibleSides()...).Insert(t.sidesOf(role)...))
}

// CanHold reports whether that many replicas can be put on the role's nodes so that all its shares hold.
// It places them one by one and then moves them while that helps, which is all that a cluster will do.
func (t *ShareTally) CanHold(role *Role, replicas int) bool {
	sides := t.sidesOf(role)
	if len(sides) == 0 {
		return false
	}
	l := newLayout(role.shares, map[side]int{})
	for range replicas {
		l.add(slices.MinFunc(sides, func(a, b side) int { return slices.Compare(l.missesWith(a), l.missesWith(b)) }), +1)
	}
	for from, to, better := l.betterMove(sides); better; from, to, better = l.betterMove(sides) {
		l.add(from, -1)
		l.add(to, +1)
	}
	return slices.Max(l.misses()) == 0
}

func (t *ShareTally) sidesOf(role *Role) []side {
	if _, known := t.sides[role]; !known {
		found := sets.New[side]()
		for _, node := range t.nodes {
			if role.HasNode(node) {
				found.Insert(sideOf(role.shares, node))
			}
		}
		t.sides[role] = sets.List(found)
	}
	return t.sides[role]
}
