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
	"github.com/role-scheduler/role-scheduler/internal/sim"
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
func Capacity(ctx context.Context, snap *cluster.Snapshot, opts Options, name string) (*CapacityReport, error) {
	if slices.Contains(opts.Runs, RunRecorded) {
		return nil, errors.New("--runs: the recorded run places nothing; for the cluster as it is, use --keep-bound")
	}
	return oneRun(ctx, &simulation{snap: snap, opts: opts}, func(r *run) (*CapacityReport, error) {
		w, err := r.scalable(name)
		if err != nil {
			return nil, err
		}
		if w.Source != nil && w.Source.Template.Spec.NodeName != "" {
			return nil, errors.New("the workload's template names its node, so no scheduler has a say in how many fit")
		}
		if err := r.play(); err != nil {
			return nil, err
		}
		report := &CapacityReport{
			TypeMeta: typeMeta("CapacityReport"), Run: r.name, Namespace: w.Namespace, Workload: w.Name, PerNode: map[string]int{}, Refusals: []Refusal{},
		}
		err = r.fill(w, report)
		report.Input = r.input(r.warnings)
		return report, err
	})
}

func (r *run) fill(w *sim.Workload, report *CapacityReport) error {
	for _, p := range w.Replicas() {
		report.Placed += oneIf(p.Node() != "")
		report.Pending += oneIf(p.Node() == "")
	}
	belowLimit := limits.Pods - len(r.Pods())
	for p, err := range r.Controllers.NewReplicas(w) {
		r.showProgress("adding replicas", report.More, 0)
		if err == nil {
			err = r.Place(p)
		}
		if err != nil {
			return err
		}
		if p.Node() == "" {
			return r.Probe(p, report.countRefusals)
		}
		report.More++
		report.PerNode[p.Node()]++
		if report.More >= belowLimit || r.unlimited.Has(p.Node()) && report.PerNode[p.Node()] > usualPodLimit {
			break
		}
	}
	report.Unbounded = true
	return nil
}

func (report *CapacityReport) countRefusals(probe *engine.Probe) error {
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
