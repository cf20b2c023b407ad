package ranking

// topologySums sums weights by the domains of one topology.
type topologySums struct {
	key      string
	topology *topology
	sums     []int64
	// own lists what a pod like the candidate adds to the sum of its own domain.
	own    []ownWeight
	lowest lowestCost
}

// ownWeight applies on the nodes for which counts is true, or on all if it is nil.
type ownWeight struct {
	weight int64
	counts func(slot int32) bool
}

func (t *topologySums) at(slot int32) int64 { return t.sums[t.topology.domainOf[slot]] }

func (t *topologySums) ownAt(slot int32) int64 {
	var total int64
	for _, own := range t.own {
		if own.counts == nil || own.counts(slot) {
			total += own.weight
		}
	}
	return total
}

// domainSums sums weights over any number of topologies. A node's total is that of its domains.
type domainSums []topologySums

// add adds weight for each pod of the members to the domain of the pod's node. If counts is not nil,
// it skips the nodes for which counts is false.
func (ts *domainSums) add(x *Index, key string, members []member, weight int64, counts func(*nodeEntry) bool) {
	t := ts.forKey(x, key)
	for _, m := range members {
		if counts == nil || counts(m.node) {
			t.sums[t.topology.domainOf[m.node.slot]] += weight * m.pods
		}
	}
}

func (ts *domainSums) forKey(x *Index, key string) topologySums {
	for _, t := range *ts {
		if t.key == key {
			return t
		}
	}
	topology := x.topology(key)
	t := topologySums{key: key, topology: topology, sums: topology.newSums()}
	*ts = append(*ts, t)
	return t
}

// addOwn notes that the sums along a key count pods like the candidate.
func (ts domainSums) addOwn(key string, own ownWeight) {
	for i := range ts {
		if ts[i].key == key {
			ts[i].own = append(ts[i].own, own)
		}
	}
}

func (ts domainSums) at(slot int32) int64 {
	var total int64
	for i := range ts {
		total += ts[i].sums[ts[i].topology.domainOf[slot]]
	}
	return total
}

// labelledWith counts only the nodes that have the topology key.
func (x *Index) labelledWith(key string) func(*nodeEntry) bool {
	domainOf := x.topology(key).domainOf
	return func(entry *nodeEntry) bool { return domainOf[entry.slot] != unlabelled }
}

func (t *topology) newSums() []int64 {
	last := len(t.spare) - 1
	if last < 0 {
		return make([]int64, t.domains)
	}
	sums := t.spare[last]
	t.spare = t.spare[:last]
	return sums
}

// recycle is for sums that nothing reads any more.
func (ts domainSums) recycle() {
	for i := range ts {
		t := &ts[i]
		clear(t.sums)
		t.topology.spare, t.sums = append(t.topology.spare, t.sums), nil
	}
}
