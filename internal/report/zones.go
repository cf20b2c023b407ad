package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// maxZonesShown keeps a row short where a cluster uses the zone label for racks.
const maxZonesShown = 12

// ZonesText returns the replicas in each zone by name, such as "a=0 b=6 c=6", or "" if there are no zones.
func (w WorkloadReport) ZonesText() string {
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
