package run

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/cluster/pool"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/sim"
)

// warnOfUnmodelled names the parts of the input that will act in ways that the simulation leaves out.
func (r *Run) warnOfUnmodelled() {
	for _, w := range r.Cluster.Workloads() {
		if _, autoscaled := r.Given.Autoscaled[w.Key()]; autoscaled {
			r.Warnings.Add("these workloads have an autoscaler, which may add replicas that are not counted here; --scale tries that", w.String())
		}
	}
	revisions := map[*sim.Workload]string{}
	for _, p := range r.Cluster.Pods() {
		if given := p.Given(); given == p.Object && !p.FromInput() || !p.Workload.Rolls() || given.DeletionTimestamp != nil || cluster.IsReleased(given) {
			continue
		}
		revision := policy.IdentityOf(p.Given()).Revision
		if revisions[p.Workload] = cmp.Or(revisions[p.Workload], revision); revisions[p.Workload] != revision {
			r.Warnings.Add("these workloads are in mid-rollout, which is not played on", p.Workload.String())
		}
	}
	for _, kind := range []string{"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"} {
		if r.Given.Skipped[kind] > 0 {
			r.Warnings.Add("no webhook is called, so a new pod may be changed or refused in ways not shown here", kind)
		}
	}
}

// warnOfRoomToCome is for a run that leaves pods pending.
func (r *Run) warnOfRoomToCome() {
	const text = "pending pods may get room that is not counted here"
	for _, w := range r.Cluster.Workloads() {
		if w.IsJob() && w.Ready() > 0 {
			r.Warnings.Add(text+", once these Jobs finish", w.String())
		}
		if strings.HasSuffix(w.Name, "cluster-autoscaler") {
			r.Warnings.Add(text+", from an autoscaler; --add-nodes tries that", "Cluster Autoscaler")
		}
	}
	if len(r.Given.NodePools) > 0 || slices.ContainsFunc(r.Cluster.Nodes(), func(node *corev1.Node) bool { return node.Labels[pool.KarpenterLabel] != "" }) {
		r.Warnings.Add(text+", from an autoscaler; --add-nodes tries that", "Karpenter")
	}
}

// WarnOfSharedDisk names a workload whose pods, on several nodes, have a volume that only one node can use.
func (r *Run) WarnOfSharedDisk(w *sim.Workload) {
	if r.Cluster.SharesADisk(w) {
		r.Warnings.Add("these workloads have a ReadWriteOnce volume and pods on several nodes, of which only one node's can start", w.String())
	}
}
