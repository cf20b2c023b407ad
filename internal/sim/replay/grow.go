package replay

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// growPool adds nodes like those that a selector or a glob picks, and keeps their zones level as a
// cloud's node group does.
func (r *run) growPool(addition NodeAddition) error {
	if addition.Node != nil || addition.Count < 0 || !strings.ContainsAny(addition.Like, "=*") {
		return r.addNodes(addition)
	}
	picked, err := r.pickNodes(addition.Like)
	if err != nil {
		return err
	}
	nodesIn := map[string][]string{}
	for _, name := range picked {
		zone := r.Node(name).Labels[corev1.LabelTopologyZone]
		nodesIn[zone] = append(nodesIn[zone], name)
	}
	zones, added := slices.Sorted(maps.Keys(nodesIn)), map[string]int{}
	for range addition.Count {
		smallest := slices.MinFunc(zones, func(a, b string) int { return cmp.Compare(len(nodesIn[a])+added[a], len(nodesIn[b])+added[b]) })
		added[smallest]++
	}
	for _, zone := range zones {
		if err := r.addNodes(NodeAddition{Like: nodesIn[zone][0], Count: added[zone]}); err != nil {
			return err
		}
	}
	return nil
}
