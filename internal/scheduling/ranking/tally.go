package ranking

// tally sums weights by the domains of one topology.
type tally struct {
	key      string
	topology *topology
	sums     []int64
}

// tallies sums weights over any number of topologies. A node's total is that of its domains.
type tallies []tally

// add adds weight, once for each of the group's pods on a node that counts (nil: every node), to
// that node's domain along key.
func (ts *tallies) add(x *Index, key string, g *group, weight int64, counts func(*nodeEntry) bool) {
	t := ts.along(x, key)
	for _, m := range g.members {
		if counts == nil || counts(m.node) {
			t.sums[t.topology.domainOf[m.node.slot]] += weight * m.pods
		}
	}
}

func (ts *tallies) along(x *Index, key string) tally {
	for _, t := range *ts {
		if t.key == key {
			return t
		}
	}
	topology := x.topology(key)
	t := tally{key: key, topology: topology, sums: make([]int64, topology.domains)}
	*ts = append(*ts, t)
	return t
}

func (ts tallies) at(slot int32) int64 {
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
