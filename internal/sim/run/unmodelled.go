package run

import (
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
		if _, listed := r.Given.MinReplicas[w.Key()]; listed || w.Source != nil && w.Source.Autoscaled {
			r.Warnings.Add("these workloads have an autoscaler, which may add replicas that are not counted here; --scale tries that", w.String())
		}
		if replicas := w.Replicas(); w.Rolls() && slices.ContainsFunc(replicas, func(p *sim.Pod) bool {
			return p.FromInput() && replicas[0].FromInput() && p.Identity.Revision != replicas[0].Identity.Revision
		}) {
			r.Warnings.Add("these workloads are in mid-rollout, which is not played on", w.String())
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

// warnOfSharedDisks names a workload whose replicas, on several nodes, have a volume that only one node can use.
func (r *Run) warnOfSharedDisks(sample *sim.Pod, nodes int) {
	if nodes < 2 || sample.Identity.Kind == policy.KindStatefulSet {
		return
	}
	snap, namespace := r.Cluster.Snapshot, sample.Object.Namespace
	for _, v := range sample.Object.Spec.Volumes {
		if claim := snap.ClaimOf(namespace, v); claim != nil && !cluster.IsForManyNodes(claim) && cluster.IsAttached(snap.VolumeOf(namespace, v)) {
			r.Warnings.Add("these workloads have a ReadWriteOnce volume and pods on several nodes, of which only one node's can start", sample.Workload.String())
		}
	}
}
