package diff

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/internal/sim/run"
)

// unreplaceablePods returns the running pods whose successor would find no node, with the reason.
func unreplaceablePods(r *run.Run) (map[*sim.Pod]string, error) {
	found := map[*sim.Pod]string{}
	workloads := r.Cluster.Workloads()
	for i, w := range workloads {
		r.ShowProgress("trying successors", i, len(workloads))
		for _, p := range w.Replicas() {
			if p.Node() == "" || p.Identity.Kind == policy.KindPod || p.Identity.Kind == policy.KindNode || !r.Cluster.KnowsLabels(p.Node()) {
				continue
			}
			reason, elsewhere, err := r.Cluster.Controllers.IsReplaceable(p)
			if err != nil {
				return nil, err
			}
			if elsewhere && !hasHardTerms(p.Object) {
				// So would its siblings' successors.
				break
			}
			if reason != "" {
				found[p] = reason
			}
		}
	}
	return found, nil
}

// hasHardTerms reports whether other pods' places can keep the pod off a node.
func hasHardTerms(pod *corev1.Pod) bool {
	affinity := ptr.Deref(pod.Spec.Affinity, corev1.Affinity{})
	return affinity.PodAffinity != nil && len(affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0 ||
		affinity.PodAntiAffinity != nil && len(affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0 ||
		slices.ContainsFunc(pod.Spec.TopologySpreadConstraints, func(c corev1.TopologySpreadConstraint) bool { return c.WhenUnsatisfiable == corev1.DoNotSchedule })
}

// addUnreplaceable adds those of the pods that a successor could replace in the cluster as it is now.
func addUnreplaceable(r *run.Run, after *state, unreplaceable map[*sim.Pod]string) error {
	for _, p := range r.Cluster.Pods() {
		if unreplaceable[p] == "" {
			continue
		}
		reason, _, err := r.Cluster.Controllers.IsReplaceable(p)
		if err != nil {
			return err
		}
		if reason == "" {
			after.add(fault.Unreplaceable, p.Workload, 1, "a successor would find no node: "+unreplaceable[p])
		}
	}
	return nil
}
