package survive

import (
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/internal/sim/run"
)

// lose makes some nodes unreachable, and writes down the harm.
func lose(r *run.Run, nodes []string, outage *report.Outage) error {
	from, earlierPreemptions := map[*sim.Pod]string{}, len(r.Cluster.Preemptions())
	// The count comes first, as a lost pod that is terminating is no replica.
	replicas := map[*sim.Workload]int{}
	for _, p := range r.Cluster.PodsOn(nodes...) {
		from[p] = p.Node()
		if _, counted := replicas[p.Workload]; !counted {
			replicas[p.Workload] = len(p.Workload.Replicas())
		}
	}
	displaced, err := r.Cluster.Lose(nodes...)
	if err != nil {
		return err
	}
	outage.Displaced, outage.Down = len(displaced), []string{}
	for _, w := range WorkloadsDown(displaced) {
		outage.Down = append(outage.Down, w.String())
		if replicas[w] > 1 {
			outage.BadlySpread = append(outage.BadlySpread, w.String())
		} else {
			outage.SingleReplica = append(outage.SingleReplica, w.String())
		}
	}
	if err := r.Cluster.Schedule(displaced); err != nil {
		return err
	}
	outage.Preemptions = run.DescribePreemptions(r.Cluster.Preemptions()[earlierPreemptions:])

	isLost := sets.New(nodes...).Has
	var stuck []*sim.Pod
	stuckAt := map[*sim.Pod]int{}
	for _, p := range displaced {
		pod := r.DescribePod(p)
		pod.From, pod.New = from[p], false
		if p.Node() != "" && !isLost(p.Node()) {
			outage.Moved = append(outage.Moved, pod)
			continue
		}
		switch {
		case isLost(p.Node()) && p.Blocked != "":
			pod.Stuck, pod.Reason = true, p.Blocked
			stuck, stuckAt[p] = append(stuck, p), len(outage.Stranded)
		case isLost(p.Node()):
			pod.Reason = "the pod tolerates an unreachable node, and is placed on one again"
		}
		pod.Node, pod.Blocked, pod.Misplaced, pod.Intruder = "", "", false, false
		outage.Stranded = append(outage.Stranded, pod)
	}

	// What an operator would do next.
	for _, p := range stuck {
		err = errors.Join(err, r.Cluster.Controllers.Replace(p))
	}
	err = errors.Join(err, r.Cluster.Schedule(stuck))
	for _, p := range stuck {
		if !isLost(p.Node()) {
			outage.Stranded[stuckAt[p]].AfterForce = p.Node()
		}
	}
	return err
}

// WorkloadsDown returns the workloads of the displaced pods that have no ready replica left.
func WorkloadsDown(displaced []*sim.Pod) []*sim.Workload {
	var down []*sim.Workload
	seen := sets.New[*sim.Workload]()
	for _, p := range displaced {
		if !seen.Has(p.Workload) && !slices.ContainsFunc(p.Workload.Pods(), (*sim.Pod).Ready) {
			down = append(down, p.Workload)
		}
		seen.Insert(p.Workload)
	}
	return down
}
