package diff

import (
	"fmt"
	"slices"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/internal/sim/run"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// servingWorkloads returns those that have a ready pod. A Job serves nobody.
func servingWorkloads(c *sim.Cluster) []*sim.Workload {
	serving := slices.DeleteFunc(c.Workloads(), func(w *sim.Workload) bool { return w.Ready() == 0 || w.IsJob() })
	slices.SortFunc(serving, func(a, b *sim.Workload) int { return a.Compare(b.WorkloadID) })
	return serving
}

// addDowntime returns those of the workloads that had no ready pod at some moment of the change.
// It is a fault for those that an eviction took down, unless downtime is allowed.
func addDowntime(after *state, serving []*sim.Workload, allowed bool) []report.Downtime {
	down := []report.Downtime{}
	for _, w := range serving {
		if w.FewestReady() > 0 || !w.Exists() {
			continue
		}
		text := "its old pods go before a new one is ready"
		switch {
		case w.EvictedWhole():
			text = "its last ready pod is evicted before another is ready"
			accepts := func(p *sim.Pod) bool { return cluster.Says(v1alpha1.AllowDowntimeAnnotation, p.Object, w.Source) }
			if !allowed && !slices.ContainsFunc(w.Pods(), accepts) {
				after.add(fault.Down, w, 0, text+"; add a replica or a disruption budget, or allow downtime")
			}
		case len(w.Pods()) == 0:
			text = "it is left with no pod"
		}
		down = append(down, report.Downtime{Namespace: w.Namespace, Workload: w.Name, Message: text})
	}
	return down
}

// scaledDown finds the manifests whose replicas would undo an autoscaler's work. The change is yet to be made.
func scaledDown(r *run.Run, request Request) map[faultKey]amount {
	cuts := map[faultKey]amount{}
	for _, manifest := range request.Apply.Workloads {
		w := r.Cluster.Workload(cluster.IDOf(manifest))
		if w == nil || manifest.KeepsReplicas || !cluster.IsOutermost(manifest) {
			continue
		}
		have, want := w.Desired(), int(manifest.Replicas)
		scales := func(snap *cluster.Snapshot) bool {
			_, autoscaled := snap.Autoscaled[w.Key()]
			return autoscaled
		}
		if have > want && (scales(request.Apply) || scales(r.Given) && !scales(request.Delete)) {
			cuts[faultKey{kind: fault.ScaledDown, workload: w.WorkloadID}] = amount{
				have - want, fmt.Sprintf("the manifest cuts it from %d to %d replicas, whatever its autoscaler wants; leave replicas out", have, want),
			}
		}
	}
	return cuts
}
