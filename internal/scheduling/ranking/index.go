// Package ranking orders nodes for a pod by every rule before the stock scores. It uses an incremental
// index of the scheduler's snapshot. Nothing here is safe for use outside the scheduling cycle.
package ranking

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
)

// Index mirrors a snapshot in a form that answers "where are the pods that match this?" without
// a walk over the cluster's pods. It caches nothing per selector, so its size depends only on the
// live pods and nodes.
type Index struct {
	// nodes is in the snapshot's order. A node's position is its slot.
	nodes []*nodeEntry
	// infos and generations are by slot too. They are separate slices because every cycle scans them.
	infos       []fwk.NodeInfo
	generations []int64

	byName map[string]*nodeEntry
	groups groupIndex
	facts  nodeFacts
	// images counts the nodes that have each image.
	images map[string]int
	// editedInPlace is true if the last cycle may have changed nodes without changing generations.
	editedInPlace bool
	// cursor is the slot at which the next search starts, so that samples rotate over the nodes.
	cursor int32
	// picked is the ranking of the last cycle that called Pick.
	picked *Ranking
}

type nodeEntry struct {
	info fwk.NodeInfo
	node *corev1.Node
	slot int32
	pods []indexedPod
}

type indexedPod struct {
	info  fwk.PodInfo
	group *group
}

// NewIndex returns an empty index.
func NewIndex() *Index {
	return &Index{byName: map[string]*nodeEntry{}, groups: newGroupIndex(), images: map[string]int{}}
}

// Sync brings the index up to date with the snapshot's nodes, looking only into those whose
// generation changed. Set inPlace for a cycle that edits the snapshot without changing
// generations, as a pod group's does.
func (x *Index) Sync(nodes []fwk.NodeInfo, inPlace bool) {
	if !slices.Equal(x.infos, nodes) {
		x.reassignSlots(nodes)
	}
	for slot, info := range nodes {
		if info.GetGeneration() != x.generations[slot] || inPlace || x.editedInPlace {
			x.syncEntry(x.nodes[slot])
		}
	}
	x.editedInPlace = inPlace
}

func (x *Index) syncEntry(entry *nodeEntry) {
	x.generations[entry.slot] = entry.info.GetGeneration()
	x.syncNode(entry)
	x.syncPods(entry, entry.info.GetPods())
}

// ChangesKey is where a cycle's state may hold Changes.
const ChangesKey fwk.StateKey = "RoleFitChanges"

// Changes spares Sync its look at every node. Only a caller that makes all changes itself, as the simulator does, can know them.
type Changes struct {
	// Hosts names the nodes whose pods have changed. It counts only while Complete is set.
	Hosts    []string
	Complete bool
}

// Clone implements fwk.StateData.
func (c *Changes) Clone() fwk.StateData { return c }

// SyncFor is Sync for a cycle. It uses up the cycle's Changes, if it has any.
func (x *Index) SyncFor(state fwk.CycleState, nodes []fwk.NodeInfo) {
	data, _ := state.Read(ChangesKey)
	changes, given := data.(*Changes)
	if given && changes.Complete && !slices.ContainsFunc(changes.Hosts, func(name string) bool { return x.byName[name] == nil }) {
		for _, name := range changes.Hosts {
			x.syncEntry(x.byName[name])
		}
	} else {
		x.Sync(nodes, state.IsPodGroupSchedulingCycle())
	}
	if given {
		changes.Hosts, changes.Complete = changes.Hosts[:0], true
	}
}

// reassignSlots handles nodes that were added, removed or reordered.
func (x *Index) reassignSlots(nodes []fwk.NodeInfo) {
	gone, oldGenerations := x.byName, x.generations
	x.infos, x.generations = slices.Clone(nodes), make([]int64, len(nodes))
	x.nodes, x.byName = make([]*nodeEntry, len(nodes)), make(map[string]*nodeEntry, len(nodes))
	x.facts, x.cursor = nodeFacts{}, 0
	for slot, info := range nodes {
		name := info.Node().Name
		entry := gone[name]
		if entry == nil {
			entry = &nodeEntry{node: info.Node()}
			x.countImages(entry.node, +1)
		}
		delete(gone, name)
		x.generations[slot] = -1 // Makes Sync read the node.
		if entry.info == info {
			x.generations[slot] = oldGenerations[entry.slot]
		}
		entry.info, entry.slot = info, int32(slot)
		x.nodes[slot], x.byName[name] = entry, entry
	}
	for _, entry := range gone {
		x.syncPods(entry, nil)
		x.countImages(entry.node, -1)
	}
}

func (x *Index) syncNode(entry *nodeEntry) {
	old, node := entry.node, entry.info.Node()
	if old == node {
		return
	}
	entry.node = node
	x.facts.update(entry.slot, old, node)
	x.countImages(node, +1)
	x.countImages(old, -1)
}

func (x *Index) countImages(node *corev1.Node, change int) {
	for _, image := range node.Status.Images {
		for _, name := range image.Names {
			x.images[name] += change
			if x.images[name] == 0 {
				delete(x.images, name)
			}
		}
	}
}

// syncPods compares pointers: the scheduler's cache makes a new PodInfo for every change of a pod.
func (x *Index) syncPods(entry *nodeEntry, pods []fwk.PodInfo) {
	same := 0
	for same < min(len(pods), len(entry.pods)) && entry.pods[same].info == pods[same] {
		same++
	}
	var gone map[fwk.PodInfo]*group
	if rest := entry.pods[same:]; len(rest) > 0 {
		gone = make(map[fwk.PodInfo]*group, len(rest))
		for _, pod := range rest {
			gone[pod.info] = pod.group
		}
		clear(rest)
	}
	entry.pods = slices.Grow(entry.pods[:same], len(pods)-same)
	for _, info := range pods[same:] {
		g, known := gone[info]
		if known {
			delete(gone, info)
		} else {
			g = x.groups.add(entry, info)
		}
		entry.pods = append(entry.pods, indexedPod{info: info, group: g})
	}
	for _, g := range gone {
		x.groups.remove(g, entry)
	}
}

// Size counts what the index holds.
type Size struct {
	Nodes, Pods int
	// Groups counts the sets of pods that are alike, and Keys the lookup keys that lead to them.
	Groups, Keys int
}

// Size returns the index's present size.
func (x *Index) Size() Size {
	g := &x.groups
	return Size{
		Nodes: len(x.nodes), Pods: g.pods, Groups: g.count,
		Keys: len(g.byHash) + len(g.byLabel) + len(g.byWorkload) + len(g.byTerm) + len(g.namespaces),
	}
}
