package run

import (
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/internal/sim"
)

// Finding is a fault, with who has it.
type Finding struct {
	fault.Fault
	Workload *sim.Workload
	// Pod is nil for a fault of the whole workload.
	Pod *sim.Pod
}

// Report describes the cluster as it is now. It also returns the faults that the report was made from.
func (r *Run) Report() (report.RunReport, []Finding, error) {
	out := report.RunReport{
		Name: r.Name, Latency: latencyOf(r.cycles), Pods: []report.Pod{}, Workloads: []report.WorkloadReport{},
		BlockingBudgets: r.blockingBudgets, Preemptions: DescribePreemptions(r.Cluster.Preemptions()),
	}
	zones := sets.New[string]()
	for _, node := range r.Cluster.Nodes() {
		zones.Insert(node.Labels[corev1.LabelTopologyZone])
	}
	var findings []Finding
	faultsOf := map[*sim.Pod][]fault.Fault{}
	workloads, shares := r.workloadsInPodOrder(), r.Cluster.ShareTally(r.Cluster.Pods())
	for i, workload := range workloads {
		r.ShowProgress(r.Name+": checking spread", i, len(workloads))
		pods := workload.Pods()
		faults, err := r.Cluster.Assess(pods, shares, r.ignored...)
		if err != nil {
			return out, nil, err
		}
		for _, f := range faults {
			finding := Finding{Fault: f, Workload: workload}
			if f.Pod != fault.WholeWorkload {
				finding.Pod = pods[f.Pod]
				faultsOf[finding.Pod] = append(faultsOf[finding.Pod], f)
			}
			findings = append(findings, finding)
		}
		w := r.describeWorkload(workload, faults)
		r.describeShares(shares, pods[0], &w)
		if err := r.warnOfZones(pods, w, len(zones)); err != nil {
			return out, nil, err
		}
		r.warnOfCrowding(pods[0], w)
		r.WarnOfSharedDisk(workload)
		out.Workloads = append(out.Workloads, w)
	}
	for _, p := range r.Cluster.Pods() {
		if !p.NotCreated {
			out.Pods = append(out.Pods, r.podWithFaults(p, faultsOf[p]))
		}
	}
	for _, p := range out.Preemptions {
		r.Warnings.Add("in the "+r.Name+" run, these pods are preempted by pods of higher priority", p.Namespace+"/"+p.Pod)
	}
	if out.Summary = summarise(&out, findings); out.Summary.Pending > 0 {
		r.warnOfRoomToCome()
	}
	return out, findings, nil
}

func summarise(out *report.RunReport, findings []Finding) report.Summary {
	var tally fault.Tally
	for _, f := range findings {
		if f.Pod == nil || !f.Pod.NotCreated || f.Kind == fault.Refused {
			tally.Add(f.Fault)
		}
	}
	summary := report.Summary{
		Placed: len(out.Pods) - tally.Of(fault.Pending), Pending: tally.Of(fault.Pending),
		Misplaced: tally.Of(fault.Misplaced), Intruders: tally.Of(fault.Intruder), Unenforced: tally.Of(fault.Unenforced),
		Uneven: tally.Of(fault.Uneven), OffShare: tally.Of(fault.OffShare), Refused: tally.Of(fault.Refused), Preempted: len(out.Preemptions),
	}
	for _, pod := range out.Pods {
		if pod.Blocked != "" {
			summary.Blocked++
		}
		if pod.Unchecked {
			summary.Unchecked++
		}
	}
	return summary
}

func has(faults []fault.Fault, kind fault.Kind) bool {
	return slices.ContainsFunc(faults, func(f fault.Fault) bool { return f.Kind == kind })
}

func latencyOf(cycles []time.Duration) report.Latency {
	if len(cycles) == 0 {
		return report.Latency{}
	}
	sorted := slices.Sorted(slices.Values(cycles))
	percentile := func(p int) float64 {
		return float64(sorted[(len(sorted)*p+99)/100-1].Microseconds()) / 1000
	}
	var total time.Duration
	for _, took := range cycles {
		total += took
	}
	perSecond := float64(len(cycles)) / max(total, time.Microsecond).Seconds()
	return report.Latency{P50Ms: percentile(50), P99Ms: percentile(99), PodsPerSecond: math.Round(perSecond*10) / 10}
}
