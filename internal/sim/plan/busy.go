package plan

import (
	"fmt"
	"slices"

	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/fault/guard"
	"github.com/role-scheduler/role-scheduler/internal/sim"
)

// guarded returns the pod as the list of guards sees it.
func (c *candidate) guarded() *guard.Pod {
	return c.Guarded(c.pod, c.Waivers)
}

func extraGuard(c *candidate) *guard.Obstacle {
	if c.ExtraGuard == nil {
		return nil
	}
	if kind, text := c.ExtraGuard(c.pod, c.reason); kind != "" {
		return guard.Because(kind, text, "")
	}
	return nil
}

func workloadIsBusy(c *candidate) *guard.Obstacle {
	w := c.pod.Workload
	replicas := w.Replicas()
	ready := 0
	for _, pod := range replicas {
		// The simulation may have found a node for a pod that is still Pending in the cluster.
		if c.Serves(pod) && !pod.WasPending() {
			ready++
		}
	}
	want := len(replicas)
	if w.Source != nil && w.Source.EarlierTemplate == nil {
		want = max(want, int(w.Source.Replicas))
	}
	switch {
	case w.Source != nil && w.Source.Paused:
		return guard.Because(fault.Busy, "its workload is paused", "resume it")
	case slices.ContainsFunc(w.Pods(), (*sim.Pod).InMidMove):
		return guard.Because(fault.Busy, "another pod of its workload is being moved", "let that move end")
	case c.Controllers.IsRollingOut(w):
		return guard.Because(fault.Busy, "its workload has pods of an earlier template", "let the rollout end")
	case ready < want:
		return guard.Because(fault.Busy, fmt.Sprintf("%d of its workload's %d replicas are ready", ready, want), "wait for the others, or mend them")
	}
	return nil
}
