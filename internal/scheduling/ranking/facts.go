package ranking

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// maxCached bounds each cache of node facts, whose keys come from users' pods and policies.
const maxCached = 128

// unlabelled is the domain that the nodes without a topology key form together.
const unlabelled = 0

// nodeFacts caches, by slot, what follows from node labels and taints.
type nodeFacts struct {
	topologies map[string]*topology
	roleSlots  map[string][]int32
	// softTainted holds the nodes that have a PreferNoSchedule taint.
	softTainted []*nodeEntry
}

// topology divides the nodes into domains by the value of one label.
type topology struct {
	domainOf []int32
	domains  int
}

func (x *Index) nodeFacts() *nodeFacts {
	if x.facts == nil {
		x.facts = &nodeFacts{topologies: map[string]*topology{}, roleSlots: map[string][]int32{}}
		for _, entry := range x.nodes {
			if slices.ContainsFunc(entry.node.Spec.Taints, isSoft) {
				x.facts.softTainted = append(x.facts.softTainted, entry)
			}
		}
	}
	return x.facts
}

func isSoft(taint corev1.Taint) bool { return taint.Effect == corev1.TaintEffectPreferNoSchedule }

func cached[V any](cache map[string]V, key string, compute func() V) V {
	value, ok := cache[key]
	if !ok {
		if len(cache) >= maxCached {
			clear(cache)
		}
		value = compute()
		cache[key] = value
	}
	return value
}

func (x *Index) topology(key string) *topology {
	return cached(x.nodeFacts().topologies, key, func() *topology {
		t := &topology{domainOf: make([]int32, len(x.nodes))}
		ids := map[string]int32{}
		for slot, entry := range x.nodes {
			value, labelled := entry.node.Labels[key]
			if !labelled {
				continue
			}
			if ids[value] == unlabelled {
				ids[value] = int32(len(ids) + 1)
			}
			t.domainOf[slot] = ids[value]
		}
		t.domains = len(ids) + 1
		return t
	})
}

// slotsOf returns, in order, the slots of the nodes that have the role. No role means every node.
func (x *Index) slotsOf(role *policy.Role) []int32 {
	key := ""
	if role != nil {
		key = role.NodesKey
	}
	return cached(x.nodeFacts().roleSlots, key, func() []int32 {
		var slots []int32
		for _, entry := range x.nodes {
			if key == "" || role.HasNode(entry.node) {
				slots = append(slots, entry.slot)
			}
		}
		return slots
	})
}
