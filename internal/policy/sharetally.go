package policy

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// A side is a set of a role's shares, as bits. The nodes that are in just those shares are alike to them.
type side uint32

func sideOf(shares []*Share, node *corev1.Node) side {
	var s side
	for i, share := range shares {
		if share.HasNode(node) {
			s |= 1 << i
		}
	}
	return s
}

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
	// Off is set where moving one replica within the role would bring it closer.
	Off bool
}

// Status returns false for a workload that no share serves, that has no replica, or that has one on
// a node whose labels are not known. Amid a rollout, it speaks of the revision with most replicas.
func (t *ShareTally) Status(role *Role, namespace string, w Identity) (ShareStatus, bool) {
	shares, key := role.SharesFor(w), keyOfReplicas(role, namespace, w)
	if len(shares) == 0 || t.unknown.Has(key) {
		return ShareStatus{}, false
	}
	revisions, best := t.replicas[key], layout{}
	for _, revision := range slices.Sorted(maps.Keys(revisions)) {
		if candidate := newLayout(shares, revisions[revision]); candidate.replicas > best.replicas {
			best = candidate
		}
	}
	_, _, off := best.betterMove(t.sidesOf(role))
	return ShareStatus{Shares: shares, Replicas: best.replicas, Have: best.have, Off: off}, best.replicas > 0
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

// layout is where a workload's replicas are, as far as shares can tell.
type layout struct {
	shares   []*Share
	bySide   map[side]int
	replicas int
	have     []int
}

func newLayout(shares []*Share, bySide map[side]int) layout {
	l := layout{shares: shares, bySide: map[side]int{}, have: make([]int, len(shares))}
	for s, replicas := range bySide {
		l.add(s, replicas)
	}
	return l
}

func (l *layout) add(s side, replicas int) {
	l.bySide[s] += replicas
	l.replicas += replicas
	for i := range l.have {
		l.have[i] += replicas * int(s>>i&1)
	}
}

// misses is by share. An earlier share wins a conflict, so two of these compare as slices do.
func (l *layout) misses() []int {
	misses := make([]int, len(l.shares))
	for i, share := range l.shares {
		misses[i] = share.Miss(l.have[i], l.replicas)
	}
	return misses
}

func (l *layout) missesWith(s side) []int {
	l.add(s, +1)
	defer l.add(s, -1)
	return l.misses()
}

// betterMove finds a move of one replica that brings the layout closer to its shares.
func (l *layout) betterMove(sides []side) (from, to side, found bool) {
	now := l.misses()
	for _, from := range slices.Sorted(maps.Keys(l.bySide)) {
		if l.bySide[from] == 0 {
			continue
		}
		l.add(from, -1)
		i := slices.IndexFunc(sides, func(to side) bool { return slices.Compare(l.missesWith(to), now) < 0 })
		l.add(from, +1)
		if i >= 0 {
			return from, sides[i], true
		}
	}
	return 0, 0, false
}
