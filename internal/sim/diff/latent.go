package diff

import (
	"slices"

	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/internal/sim/run"
)

// latentFault does no harm until the next eviction, rollout or drain.
type latentFault struct {
	kind     fault.Kind
	workload *sim.Workload
	// pod is set for a pod whose successor would find no node.
	pod     *sim.Pod
	message string
}

func findLatent(r *run.Run, workloads []*sim.Workload) ([]latentFault, error) {
	var found []latentFault
	for i, w := range workloads {
		r.ShowProgress("trying successors", i, len(workloads))
		stuck, hasRoom, err := unreplaceablePods(r.Cluster, w)
		if err != nil {
			return nil, err
		}
		found = append(found, stuck...)
		if !hasRoom || r.Cluster.Controllers.MayStall(w) {
			why, err := r.Cluster.Controllers.WhyUnrollable(w)
			if err != nil {
				return nil, err
			}
			if why != "" {
				found = append(found, latentFault{kind: fault.Unrollable, workload: w, message: "its next rollout would stall: " + why})
			}
		}
		if why := r.Cluster.WhyUndrainable(w); why != "" {
			found = append(found, latentFault{kind: fault.Undrainable, workload: w, message: "a drain of its node would never end: " + why})
		}
	}
	return found, nil
}

// unreplaceablePods returns the running pods whose successor would find no node. hasRoom is set where
// any successor would find one even with the pod still there.
func unreplaceablePods(c *sim.Cluster, w *sim.Workload) (found []latentFault, hasRoom bool, err error) {
	for _, p := range w.Replicas() {
		if p.Node() == "" || p.Identity.Kind == policy.KindPod || p.Identity.Kind == policy.KindNode || !c.KnowsLabels(p.Node()) {
			continue
		}
		reason, elsewhere, err := c.Controllers.IsReplaceable(p)
		if err != nil || elsewhere && !sim.HasHardTerms(p.Object) {
			return found, true, err
		}
		if reason != "" {
			found = append(found, latentFault{fault.Unreplaceable, w, p, "a successor would find no node: " + reason})
		}
	}
	return found, false, nil
}

// shortOfPods holds the faults that say enough of a workload.
var shortOfPods = []fault.Kind{fault.Pending, fault.Refused, fault.Stalled, fault.Blocked, fault.Unreplaceable}

// addLatent adds those of the faults that the cluster, as it is now, does not have.
func addLatent(r *run.Run, before, after *state, latent []latentFault) (err error) {
	c := r.Cluster
	for _, f := range latent {
		isReported := func(kind fault.Kind) bool {
			return after.exceeds(before, faultKey{kind: kind, workload: f.workload.WorkloadID})
		}
		earlier, pods := "", 0
		switch {
		case f.pod != nil && f.pod.Deleted:
			// The change made it.
			continue
		case f.pod != nil:
			pods = 1
			earlier, _, err = c.Controllers.IsReplaceable(f.pod)
		case slices.ContainsFunc(shortOfPods, isReported):
			continue
		case f.kind == fault.Unrollable:
			earlier, err = c.Controllers.WhyUnrollable(f.workload)
		default:
			earlier = c.WhyUndrainable(f.workload)
		}
		if err != nil {
			return err
		}
		if earlier == "" {
			after.add(f.kind, f.workload, pods, f.message)
		}
	}
	return nil
}
