package replay

import (
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// byWorkload groups the live pods by workload, in input order.
func (r *run) byWorkload() [][]*placement {
	var groups [][]*placement
	position := map[workloadID]int{}
	for _, p := range r.live {
		i, seen := position[p.workloadID()]
		if !seen {
			i, position[p.workloadID()], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], p)
	}
	return groups
}

func (r *run) report() (RunReport, error) {
	out := RunReport{Name: r.name, Latency: latencyOf(r.cycles), Pods: make([]Pod, 0, len(r.live)), Workloads: []Workload{}}
	for _, p := range r.live {
		pod := r.describePod(p)
		out.Pods = append(out.Pods, pod)
		out.Summary.add(pod)
	}
	workloads := r.byWorkload()
	for i, replicas := range workloads {
		r.opts.progress(r.name+": checking spread", i, len(workloads))
		w, err := r.describeWorkload(replicas)
		if err != nil {
			return out, err
		}
		out.Workloads = append(out.Workloads, w)
		out.Summary.Uneven += oneIf(!w.Even)
		r.noteCrowding(replicas[0], w)
	}
	r.notePreemption()
	var err error
	out.BlockingBudgets, err = r.blockingBudgets()
	return out, err
}

func (s *Summary) add(pod Pod) {
	s.Placed += oneIf(pod.Node != "")
	s.Pending += oneIf(pod.Node == "")
	s.Misplaced += oneIf(pod.Misplaced)
	s.Intruders += oneIf(pod.Intruder)
	s.Unenforced += oneIf(pod.Unenforced)
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func (r *run) describePod(p *placement) Pod {
	pod := Pod{Namespace: p.pod.Namespace, Name: p.pod.Name, Workload: p.workload.Name, Node: p.node(), Reason: p.reason}
	if p.recordedNode != p.node() {
		pod.From, pod.New = p.recordedNode, p.recordedNode == ""
	}
	if p.role != nil {
		pod.Role = p.role.Name
		pod.Unenforced = !p.fromTable && r.name != RunStockRendered &&
			!p.role.EnforcedOn(p.pod, p.workload.Kind, r.sources[p.workloadID()].PodTemplate())
	}
	if node := r.nodeByName[p.node()]; node != nil {
		breach := r.policies.BreachOf(node, p.role, p.workload)
		pod.Misplaced, pod.Intruder = breach.Misplaced, breach.IntrudesOn != nil
	}
	return pod
}

func (r *run) describeWorkload(replicas []*placement) (Workload, error) {
	id := replicas[0].workloadID()
	w := Workload{Namespace: id.namespace, Name: id.name, Kind: id.kind, PerNode: map[string]int{}, PerZone: map[string]int{}}
	for _, p := range replicas {
		if node := r.nodeByName[p.node()]; node != nil {
			w.PerNode[node.Name]++
			if zone, ok := node.Labels[corev1.LabelTopologyZone]; ok {
				w.PerZone[zone]++
			}
		}
	}
	var err error
	w.Even, err = r.isEven(replicas)
	return w, err
}

// isEven asks RoleFit, whichever scheduler placed the pods, so that all runs meet one measure.
func (r *run) isEven(replicas []*placement) (bool, error) {
	type seat struct{ node, revision string }
	asked := sets.New[seat]()
	for _, p := range replicas {
		node, at := r.nodeByName[p.node()], seat{p.node(), p.workload.Revision}
		canSpread := len(replicas) > 1 && p.workload.Replicated() || hasSoftTerms(p.pod)
		if node == nil || !canSpread || !p.movable() || asked.Has(at) {
			continue
		}
		asked.Insert(at)
		if breach := r.policies.BreachOf(node, p.role, p.workload); breach.Misplaced || breach.IntrudesOn != nil {
			// It would move for the sake of its role.
			continue
		}
		if moves, err := r.engine.WouldSpread(p.pod); moves || err != nil {
			return false, err
		}
	}
	return true, nil
}

func hasSoftTerms(pod *corev1.Pod) bool {
	affinity := pod.Spec.Affinity
	return len(pod.Spec.TopologySpreadConstraints) > 0 || affinity != nil && (affinity.PodAffinity != nil || affinity.PodAntiAffinity != nil)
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
