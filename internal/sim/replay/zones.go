package replay

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/sim"
)

// maxZonesShown keeps a row short where a cluster uses the zone label for racks.
const maxZonesShown = 12

// emptyZones leaves out the zones that the pod's rules keep it from, as those are not its to fill.
// A zone that is only full or cordoned counts.
func (r *run) emptyZones(sample *sim.Pod, w Workload) []string {
	pod := policy.Effective(sample.Object, sample.Role)
	required, empty := nodeaffinity.GetRequiredNodeAffinity(pod), sets.New[string]()
	for _, node := range r.Nodes() {
		zone, labelled := node.Labels[corev1.LabelTopologyZone]
		if !labelled || w.PerZone[zone] > 0 || empty.Has(zone) {
			continue
		}
		// As in the scheduler, a term that does not parse matches no node.
		selected, _ := required.Match(node)
		if selected && len(slices.DeleteFunc(policy.BlockingTaints(node, pod.Spec.Tolerations), policy.IsConditionTaint)) == 0 {
			empty.Insert(zone)
		}
	}
	return sets.List(empty)
}

// ZonesText returns the replicas in each zone by name, such as "a=0 b=6 c=6", or "" if there are no zones.
func (w Workload) ZonesText() string {
	zones := slices.AppendSeq(slices.Clone(w.EmptyZones), maps.Keys(w.PerZone))
	if len(zones) == 0 {
		return ""
	}
	slices.Sort(zones)
	var parts []string
	for _, zone := range zones[:min(len(zones), maxZonesShown)] {
		parts = append(parts, fmt.Sprintf("%s=%d", zone, w.PerZone[zone]))
	}
	if len(zones) > maxZonesShown {
		parts = append(parts, fmt.Sprintf("and %d more", len(zones)-maxZonesShown))
	}
	if zoneless := sum(w.PerNode) - sum(w.PerZone); zoneless > 0 {
		parts = append(parts, fmt.Sprintf("(none)=%d", zoneless))
	}
	return strings.Join(parts, " ")
}

func sum(counts map[string]int) (total int) {
	for _, n := range counts {
		total += n
	}
	return total
}
