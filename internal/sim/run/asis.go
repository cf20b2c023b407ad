package run

import (
	"cmp"
	"context"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// asIs is the one run of plan and diff: each pod goes to the scheduler that it names, and none is lifted.
const asIs = "as-is"

// AsIs builds the cluster as it is, with no what-if applied. The caller closes it.
// With adopted, every pod that has a role goes to role-scheduler.
func AsIs(ctx context.Context, snap *cluster.Snapshot, opts Options, adopted bool) (*Run, error) {
	if len(opts.Runs) > 0 || opts.All {
		return nil, errors.New("--runs and --all are for a replay; this command is about the cluster as it is")
	}
	opts.KeepBound = true
	s := &simulation{Given: InOneOrder(snap), Options: opts}
	s.progress.unfinished = []string{asIs}
	warnings := &message.Warnings{}
	if len(snap.TablePods) > 0 {
		warnings.Add("a table's pods are taken to go to role-scheduler if they have a role, and their Deployments to have the default strategy; " +
			"kubectl get -o yaml gives the truth")
	}
	scheduler := func(p *sim.Pod) engine.Side {
		if p.Object.Spec.SchedulerName == v1alpha1.SchedulerName || p.Role != nil && (adopted || p.FromTable) {
			return engine.Ours
		}
		return engine.Stock
	}
	r, err := s.newRun(ctx, asIs, scheduler, warnings)
	if err != nil {
		return nil, err
	}
	if adopted {
		r.ignored = []fault.Kind{fault.Unenforced}
	}
	s.nodeCount, s.podCount = len(r.Cluster.Nodes()), len(r.Cluster.Pods())
	return r, nil
}

// InOneOrder sorts a snapshot, so that the order of the input decides nothing. An idle CronJob makes no pod.
func InOneOrder(snap *cluster.Snapshot) *cluster.Snapshot {
	sorted := *snap
	sorted.Nodes, sorted.Pods, sorted.Workloads = sortedByName(snap.Nodes), sortedByName(snap.Pods), sortedByName(snap.Workloads)
	sorted.DisruptionBudgets, sorted.LimitRanges = sortedByName(snap.DisruptionBudgets), sortedByName(snap.LimitRanges)
	slices.SortStableFunc(sorted.Workloads, func(a, b *cluster.Manifest) int { return cmp.Compare(a.Kind, b.Kind) })
	for i, given := range sorted.Workloads {
		if given.Expands() {
			w := *given
			w.PodsBefore, w.HasPods = len(sorted.Pods), w.Idle
			sorted.Workloads[i] = &w
		}
	}
	return &sorted
}

func sortedByName[T metav1.Object](objects []T) []T {
	return slices.SortedStableFunc(slices.Values(objects), func(a, b T) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
}
