package replay

import (
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/sim"
)

func (r *run) report() (RunReport, error) {
	out := RunReport{Name: r.name, Latency: latencyOf(r.cycles), Pods: []Pod{}, Workloads: []Workload{}}
	for _, p := range r.Pods() {
		if p.NotCreated {
			continue
		}
		pod := r.describePod(p)
		out.Pods = append(out.Pods, pod)
		out.Summary.add(pod)
	}
	type pool struct {
		role      *policy.Role
		namespace string
	}
	zones, countedPools := sets.New[string](), sets.New[pool]()
	for _, node := range r.Nodes() {
		zones.Insert(node.Labels[corev1.LabelTopologyZone])
	}
	workloads, tally := r.workloadsInPodOrder(), r.ShareTally(r.Pods())
	for i, workload := range workloads {
		r.showProgress(r.name+": checking spread", i, len(workloads))
		w, err := r.describeWorkload(workload)
		if err != nil {
			return out, err
		}
		pods := workload.Pods()
		r.describeShares(tally, pods[0], &w)
		if err := r.warnOfZones(pods, w, len(zones)); err != nil {
			return out, err
		}
		if key := (pool{pods[0].Role, w.Namespace}); w.OffShare && !countedPools.Has(key) {
			out.Summary.OffShare++
			if key.role.PoolsReplicas() {
				countedPools.Insert(key)
			}
		}
		out.Workloads = append(out.Workloads, w)
		out.Summary.Uneven += oneIf(!w.Even)
		r.warnOfCrowding(pods[0], w)
	}
	out.BlockingBudgets, out.Preemptions = r.blockingBudgets, describePreemptions(r.Preemptions())
	out.Summary.Preempted = len(out.Preemptions)
	for _, p := range out.Preemptions {
		r.warnings.Add("in the "+r.name+" run, these pods are preempted by pods of higher priority", p.Namespace+"/"+p.Pod)
	}
	return out, nil
}

func describePreemptions(preemptions []sim.Preemption) []Preemption {
	var described []Preemption
	for _, p := range preemptions {
		victim := p.Victim
		entry := Preemption{
			Namespace: victim.Object.Namespace, Pod: victim.Object.Name, Workload: victim.Workload.Name,
			Node: p.Node, By: p.By.String(), Gone: victim.Deleted,
		}
		if victim.Role != nil {
			entry.Role = victim.Role.Name
		}
		if len(p.Budgets) > 0 {
			entry.Budgets = p.Budgets
		}
		if !victim.Deleted {
			entry.Successor = victim.Node()
		}
		described = append(described, entry)
	}
	return described
}

func (s *Summary) add(pod Pod) {
	s.Placed += oneIf(pod.Node != "")
	s.Pending += oneIf(pod.Node == "")
	s.Misplaced += oneIf(pod.Misplaced)
	s.Intruders += oneIf(pod.Intruder)
	s.Unenforced += oneIf(pod.Unenforced)
	s.Blocked += oneIf(pod.Blocked != "")
	s.Unchecked += oneIf(pod.Unchecked)
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func (r *run) describePod(p *sim.Pod) Pod {
	pod := Pod{Namespace: p.Object.Namespace, Name: p.Object.Name, Workload: p.Identity.Name, Node: p.Node(), Reason: p.Reason}
	if p.Deleted {
		pod.Node, pod.Reason = "", "the pod was preempted, and nothing recreates it"
	}
	if p.RecordedNode != pod.Node {
		pod.From, pod.New = p.RecordedNode, p.RecordedNode == ""
	}
	if p.Role != nil {
		pod.Role = p.Role.Name
	}
	pod.Blocked, pod.Unchecked = p.Blocked, !r.KnowsLabels(p.Node())
	// The checks of a pod do not fail.
	faults, _ := r.Assess([]*sim.Pod{p}, nil, fault.OffShare, fault.Uneven)
	for _, f := range faults {
		pod.Misplaced, pod.Intruder = pod.Misplaced || f.Kind == fault.Misplaced, pod.Intruder || f.Kind == fault.Intruder
		pod.Unenforced = pod.Unenforced || f.Kind == fault.Unenforced && !r.adopted && r.name != RunStockRendered
	}
	return pod
}

func (r *run) describeWorkload(workload *sim.Workload) (Workload, error) {
	w := Workload{Namespace: workload.Namespace, Name: workload.Name, Kind: workload.Kind, PerNode: map[string]int{}, PerZone: map[string]int{}}
	for _, p := range workload.Pods() {
		if p.NotCreated {
			w.NotCreated++
			r.warnings.Add("in the "+r.name+" run, these ordered StatefulSets stop at a pod that is not ready, and create none after it", workload.String())
		}
		if node := r.Node(p.Node()); node != nil {
			w.PerNode[node.Name]++
			if zone, ok := node.Labels[corev1.LabelTopologyZone]; ok {
				w.PerZone[zone]++
			}
		}
	}
	w.BlockingBudgets = r.blockingBudgetsOf(workload)
	faults, err := r.Assess(workload.Pods(), nil, fault.OffShare)
	w.Even = !slices.ContainsFunc(faults, func(f fault.Fault) bool { return f.Kind == fault.Uneven })
	if !w.Even {
		w.EmptyZones = r.emptyZones(workload.Pods()[0], w)
	}
	return w, err
}

func (r *run) blockingBudgetsOf(workload *sim.Workload) []string {
	var names []string
	for _, budget := range r.blockingBudgets {
		isBudget := func(pdb *policyv1.PodDisruptionBudget) bool { return pdb.Name == budget.Name }
		isCovered := func(p *sim.Pod) bool { return slices.ContainsFunc(r.Budgets.Of(p), isBudget) }
		if budget.Namespace == workload.Namespace && slices.ContainsFunc(workload.Pods(), isCovered) {
			names = append(names, budget.Name)
		}
	}
	return names
}

func latencyOf(cycles []time.Duration) Latency {
	if len(cycles) == 0 {
		return Latency{}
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
	return Latency{P50Ms: percentile(50), P99Ms: percentile(99), PodsPerSecond: math.Round(perSecond*10) / 10}
}
