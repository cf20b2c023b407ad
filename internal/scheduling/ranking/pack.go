package ranking

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	resourcehelper "k8s.io/component-helpers/resource"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

const (
	// allFree is the cost of an empty node. The unit is fine enough for the smallest pod on the largest node.
	allFree = 1_000_000
	// noRoom ranks the full nodes last. Otherwise the search would run the filters on each of them first.
	noRoom = allFree + 1
)

// addPacking ranks nodes by what is free of the resource that the pod would take the largest part of.
func (c *Candidate) addPacking(r *Ranking) {
	if c.Role == nil || !c.Role.Pack {
		return
	}
	x, needs := c.index, framework.NewResource(resourcehelper.PodRequests(c.Pod, resourcehelper.PodResourcesOptions{}))
	table := x.scoreTable(fmt.Sprint("pack ", *needs))
	r.add(RulePack, "millionths that are free of what the pod needs most", func(slot int32) int64 {
		if x.editedInPlace {
			return freeFor(needs, x.infos[slot])
		}
		if table.generations[slot] != x.generations[slot] {
			table.scores[slot], table.generations[slot] = freeFor(needs, x.infos[slot]), x.generations[slot]
		}
		return table.scores[slot]
	})
}

// supply is one resource of a node, and what the pod needs of it.
type supply struct{ need, used, total int64 }

func (s supply) part() float64 { return float64(s.need) / float64(max(s.total, 1)) }

func (s supply) isShort() bool { return s.need > 0 && s.used+s.need > s.total }

func freeFor(needs *framework.Resource, node fwk.NodeInfo) int64 {
	used, total := node.GetRequested(), node.GetAllocatable()
	supplies := []supply{
		{needs.MilliCPU, used.GetMilliCPU(), total.GetMilliCPU()},
		{needs.Memory, used.GetMemory(), total.GetMemory()},
		{needs.EphemeralStorage, used.GetEphemeralStorage(), total.GetEphemeralStorage()},
	}
	for _, name := range slices.Sorted(maps.Keys(needs.ScalarResources)) {
		// A driver may give a node's devices without listing them here.
		if listed := total.GetScalarResources()[name]; listed > 0 {
			supplies = append(supplies, supply{needs.ScalarResources[name], used.GetScalarResources()[name], listed})
		}
	}
	places := supply{1, int64(len(node.GetPods())), int64(total.GetAllowedPodNumber())}
	if places.isShort() || slices.ContainsFunc(supplies, supply.isShort) {
		return noRoom
	}
	most := slices.MaxFunc(supplies, func(a, b supply) int { return cmp.Compare(a.part(), b.part()) })
	if most.need == 0 {
		most = places
	}
	return int64(allFree * float64(most.total-most.used) / float64(most.total))
}
