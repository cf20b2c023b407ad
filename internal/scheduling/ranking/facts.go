package ranking

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// maxCached bounds each cache of node facts, whose keys come from users' pods and policies.
const maxCached = 128

// bounded is a cache that drops its oldest entry when it is full. The zero value is empty.
type bounded[V any] struct {
	values map[string]V
	keys   []string
}

func (c *bounded[V]) get(key string, compute func() V) V {
	if value, ok := c.values[key]; ok {
		return value
	}
	if c.values == nil {
		c.values = map[string]V{}
	}
	if len(c.keys) == maxCached {
		delete(c.values, c.keys[0])
		c.keys = c.keys[1:]
	}
	c.values[key], c.keys = compute(), append(c.keys, key)
	return c.values[key]
}

// nodeFacts holds, by slot, what is known of the nodes. It starts anew when the slots change.
type nodeFacts struct {
	topologies bounded[*topology]
	sets       bounded[*nodeSet]
	scores     bounded[*scoreTable]
	// nameOrder is each node's place in the order of names.
	nameOrder []int32
}

// update follows a change of one node's labels or taints.
func (f *nodeFacts) update(slot int32, old, node *corev1.Node) {
	if !maps.Equal(old.Labels, node.Labels) {
		f.topologies = bounded[*topology]{}
	} else if slices.Equal(old.Spec.Taints, node.Spec.Taints) {
		return
	}
	for _, set := range f.sets.values {
		set.update(slot, node)
	}
}

// unlabelled is the domain that the nodes without a topology key form together.
const unlabelled = 0

// topology divides the nodes into domains by the value of one label.
type topology struct {
	domainOf []int32
	domains  int
	// spare holds zeroed sums, as making one for each host in every cycle costs more than the ranking does.
	spare [][]int64
}

func (x *Index) topology(key string) *topology {
	return x.facts.topologies.get(key, func() *topology {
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

func (x *Index) nameOrder() []int32 {
	if x.facts.nameOrder == nil {
		x.facts.nameOrder = make([]int32, len(x.nodes))
		byName := slices.SortedFunc(slices.Values(x.nodes), func(a, b *nodeEntry) int { return cmp.Compare(a.node.Name, b.node.Name) })
		for place, entry := range byName {
			x.facts.nameOrder[entry.slot] = int32(place)
		}
	}
	return x.facts.nameOrder
}
