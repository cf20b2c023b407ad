package run

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// emptyZones leaves out the zones that the pod's rules keep it from, as those are not its to fill.
// A zone that is only full or cordoned counts.
func (r *Run) emptyZones(sample *sim.Pod, w report.WorkloadReport) []string {
	pod := policy.Effective(sample.Object, sample.Role)
	required, empty := nodeaffinity.GetRequiredNodeAffinity(pod), sets.New[string]()
	for _, node := range r.Cluster.Nodes() {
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

// warnOfZones points out a workload that would lose fewer replicas with a zone if spread by zone came first.
func (r *Run) warnOfZones(replicas []*sim.Pod, w report.WorkloadReport, allZones int) error {
	sample, spreadOver := replicas[0], v1alpha1.DefaultSpreadOver()
	if sample.Role != nil {
		spreadOver = sample.Role.SpreadOver
	}
	if r.Name != report.RunRoleScheduler || !r.Covers(sample) || !sample.Role.Spreads(sample.Identity) || sample.Role.PoolsReplicas() ||
		len(spreadOver) == 0 || spreadOver[0] == corev1.LabelTopologyZone || len(w.PerZone) == 0 || !w.Even {
		return nil
	}
	fullest, placed := "", 0
	for _, zone := range slices.Sorted(maps.Keys(w.PerZone)) {
		placed += w.PerZone[zone]
		if w.PerZone[zone] > w.PerZone[fullest] {
			fullest = zone
		}
	}
	evenShare := func(zones int) int { return (placed + zones - 1) / zones }
	i := slices.IndexFunc(replicas, func(p *sim.Pod) bool {
		return p.Node() != "" && p.Movable() && r.Cluster.Node(p.Node()).Labels[corev1.LabelTopologyZone] == fullest
	})
	if i < 0 || evenShare(allZones) >= w.PerZone[fullest] {
		return nil
	}
	open, err := r.Cluster.Ranker.OpenZones(replicas[i])
	if len(open) > 0 && evenShare(len(open)) < w.PerZone[fullest] {
		w.EmptyZones = r.emptyZones(sample, w)
		r.Warnings.Add("these workloads are even by node but not by zone; given room, a zone outage would take fewer replicas with spreadOver: ["+
			corev1.LabelTopologyZone+", "+corev1.LabelHostname+"]",
			fmt.Sprintf("%s (%s, but could have at most %d in a zone)", sample.Workload, w.ZonesText(), evenShare(len(open))))
	}
	return err
}
