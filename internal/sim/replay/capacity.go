package replay

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/noderesources"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/input/limits"
	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
)

// usualPodLimit is the kubelet's default. A node of unknown size that takes more has no limit that we can find.
const usualPodLimit = 110

// CapacityReport tells how many more replicas of a workload fit.
type CapacityReport struct {
	metav1.TypeMeta `json:",inline"`

	Input     Input  `json:"input"`
	Run       string `json:"run"`
	Namespace string `json:"namespace"`
	Workload  string `json:"workload"`
	// Placed and Pending count the replicas that the workload has already.
	Placed  int `json:"placed"`
	Pending int `json:"pending"`
	// More counts the further replicas that fit, and PerNode says where.
	More    int            `json:"more"`
	PerNode map[string]int `json:"perNode"`
	// Unbounded is set where the count was cut short, so that at least More fit.
	Unbounded bool `json:"unbounded"`
	// RunsOut names what ran out on most nodes. It is empty if no node ever was a candidate.
	RunsOut string `json:"runsOut"`
	// Refusals counts the nodes by why they refuse one more replica, shortages first.
	Refusals []Refusal `json:"refusals"`
}

// Refusal is a reason for which some nodes refuse a pod.
type Refusal struct {
	Reason string `json:"reason"`
	Nodes  int    `json:"nodes"`
	// Shortage is set where the node is right for the pod, but has no room.
	Shortage bool `json:"shortage"`
}

// Capacity adds replicas of a workload, after placement, until one finds no node.
func Capacity(ctx context.Context, snap *cluster.Snapshot, opts Options, workload string) (*CapacityReport, error) {
	s, err := newScenario(snap, opts)
	if err != nil {
		return nil, err
	}
	id, err := s.scalable(workload)
	if err != nil {
		return nil, err
	}
	if slices.Contains(opts.Runs, RunRecorded) {
		return nil, errors.New("--runs: the recorded run places nothing; for the cluster as it is, use --keep-bound")
	}
	report := &CapacityReport{
		TypeMeta: typeMeta("CapacityReport"), Namespace: id.namespace, Workload: id.name, PerNode: map[string]int{}, Refusals: []Refusal{},
	}
	if err := s.playOne(ctx, func(r *run) error { return r.fill(id, report) }); err != nil {
		return nil, err
	}
	report.Input = s.input()
	return report, nil
}

func (r *run) fill(id workloadID, report *CapacityReport) error {
	report.Run = r.name
	for _, p := range r.live {
		if p.workloadID() == id && p.pod.DeletionTimestamp == nil {
			report.Placed += oneIf(p.node() != "")
			report.Pending += oneIf(p.node() == "")
		}
	}
	for next := r.replicaMaker(id); !report.Unbounded; {
		r.opts.progress("adding replicas", report.More, 0)
		e := next()
		if e.written.Spec.NodeName != "" {
			return errors.New("the workload's template names its node, so no scheduler has a say in how many fit")
		}
		p, err := r.create(e)
		if err == nil {
			err = r.place(p)
		}
		if err != nil {
			return err
		}
		if p.node() == "" {
			return r.tallyRefusals(p, report)
		}
		report.More++
		report.PerNode[p.node()]++
		report.Unbounded = len(r.live) >= limits.Pods || r.snap.UnlimitedNodes.Has(p.node()) && report.PerNode[p.node()] > usualPodLimit
	}
	return nil
}

func (r *run) tallyRefusals(p *placement, report *CapacityReport) error {
	probe, err := r.engine.Probe(r.side(p.entry), engine.Unbound(p.pod))
	if err != nil {
		return err
	}
	nodes := map[Refusal]int{}
	for _, node := range probe.Nodes {
		status := probe.Filter(node)
		if status.IsSuccess() {
			continue
		}
		for _, reason := range status.Reasons() {
			nodes[Refusal{Reason: reason, Shortage: status.Code() == fwk.Unschedulable || status.Plugin() == noderesources.Name}]++
		}
	}
	for refusal, count := range nodes {
		refusal.Nodes = count
		report.Refusals = append(report.Refusals, refusal)
	}
	slices.SortFunc(report.Refusals, func(a, b Refusal) int {
		return cmp.Or(oneIf(b.Shortage)-oneIf(a.Shortage), b.Nodes-a.Nodes, cmp.Compare(a.Reason, b.Reason))
	})
	if len(report.Refusals) > 0 && report.Refusals[0].Shortage {
		report.RunsOut = strings.NewReplacer("Insufficient ", "", "Too many pods", "pods").Replace(report.Refusals[0].Reason)
	}
	return nil
}
