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
	for _, p := range r.Cluster.PodsOn("") {
		if !p.Terminating() {
			waiting := r.DescribePod(p)
			waiting.From = ""
			outage.Stranded = append(outage.Stranded, waiting)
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
	described := map[*sim.Pod]report.Pod{}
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
		case isLost(p.Node()):
			pod.Reason = "the pod tolerates an unreachable node, and is placed on one again"
		}
		pod.Node, pod.Blocked, pod.Misplaced, pod.Intruder = "", "", false, false
		if pod.Stuck {
			stuck, described[p] = append(stuck, p), pod
		} else {
			outage.Stranded = append(outage.Stranded, pod)
		}
	}

	// What an operator would do next.
	for _, p := range stuck {
		err = errors.Join(err, r.Cluster.Controllers.Replace(p))
	}
	err = errors.Join(err, r.Cluster.Schedule(stuck))
	for _, p := range stuck {
		pod := described[p]
		if p.Node() == "" || isLost(p.Node()) {
			outage.Stranded = append(outage.Stranded, pod)
		} else {
			pod.AfterForce = p.Node()
			outage.Stuck = append(outage.Stuck, pod)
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
