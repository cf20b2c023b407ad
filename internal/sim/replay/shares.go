package replay

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// describeShares fills in how the workload stands with its role's shares.
func (r *run) describeShares(tally *policy.ShareTally, sample *sim.Pod, w *Workload) {
	status, served := tally.Status(sample.Role, w.Namespace, sample.Identity)
	if !served {
		return
	}
	w.OffShare = status.Off
	if sample.Role.PoolsReplicas() {
		w.PooledBy = sample.Role.String()
	}
	missed := false
	for i, share := range status.Shares {
		w.Shares = append(w.Shares, Share{Share: share.String(), Have: status.Have[i], Want: share.Want(status.Replicas), Holds: share.Miss(status.Have[i], status.Replicas) == 0})
		missed = missed || !w.Shares[i].Holds
	}
	if missed && (r.name == RunRoleScheduler || r.name == runAsIs) && !tally.CanHold(sample.Role, status.Replicas) {
		r.warnings.Add("the shares of role "+sample.Role.String()+" cannot all hold on its nodes, and the earlier one wins, for these workloads",
			fmt.Sprintf("%s (%s)", sample.Workload, message.Plural(status.Replicas, "replica")))
	}
}

// warnOfZones points out a workload that would lose fewer replicas with a zone if spread by zone came first.
func (r *run) warnOfZones(replicas []*sim.Pod, w Workload, allZones int) error {
	sample, spreadOver := replicas[0], v1alpha1.DefaultSpreadOver()
	if sample.Role != nil {
		spreadOver = sample.Role.SpreadOver
	}
	if r.name != RunRoleScheduler || !r.covers(sample) || !sample.Role.Spreads(sample.Identity) || sample.Role.PoolsReplicas() ||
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
		return p.Node() != "" && p.Movable() && r.Node(p.Node()).Labels[corev1.LabelTopologyZone] == fullest
	})
	if i < 0 || evenShare(allZones) >= w.PerZone[fullest] {
		return nil
	}
	open, err := r.Ranker.OpenZones(replicas[i])
	if len(open) > 0 && evenShare(len(open)) < w.PerZone[fullest] {
		w.EmptyZones = r.emptyZones(sample, w)
		r.warnings.Add("these workloads are even by node but not by zone; given room, a zone outage would take fewer replicas with spreadOver: ["+
			corev1.LabelTopologyZone+", "+corev1.LabelHostname+"]",
			fmt.Sprintf("%s (%s, but could have at most %d in a zone)", sample.Workload, w.ZonesText(), evenShare(len(open))))
	}
	return err
}
