package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// SurvivalReport tells what the loss of each domain of nodes would do.
type SurvivalReport struct {
	metav1.TypeMeta `json:",inline"`

	Input Input         `json:"input"`
	By    string        `json:"by"`
	Runs  []SurvivalRun `json:"runs"`
}

// SurvivalRun starts from the cluster at the end of one run.
type SurvivalRun struct {
	Name    string   `json:"name"`
	Outages []Outage `json:"outages"`
}

// Outage is the loss of one domain.
type Outage struct {
	// Domain is the label's value, and is empty for the nodes that have none.
	Domain string `json:"domain"`
	Nodes  int    `json:"nodes"`
	// Displaced counts the pods that need a new node.
	Displaced int `json:"displaced"`
	// Down names, as NAMESPACE/NAME, the workloads that lose every replica at once.
	Down []string `json:"down"`
	// SingleReplica and BadlySpread divide Down. No placement can save a workload that has one replica.
	// A badly spread one has several, and none of them is ready outside the domain.
	SingleReplica []string `json:"singleReplica"`
	BadlySpread   []string `json:"badlySpread"`
	// Stranded holds the pods that get no new node, and Moved those that do.
	Stranded []Pod `json:"stranded"`
	Moved    []Pod `json:"moved"`
	// Preemptions holds the pods that give way to displaced ones.
	Preemptions []Preemption `json:"preemptions,omitempty"`
}

// Survive takes away, in turn, the nodes that share a value of a label. Where no node has such a
// label, node, zone and pool stand for the usual ones.
func Survive(ctx context.Context, snap *cluster.Snapshot, opts Options, by string) (*SurvivalReport, error) {
	s := &simulation{snap: snap, opts: opts}
	var domains map[string][]string
	prepare := func(r *run) (err error) {
		// All runs go by the domains of the first, in which the what-ifs have set their labels.
		domains, err = r.domains(by)
		if err != nil {
			return fmt.Errorf("--by: %w", err)
		}
		r.announceStockOutages()
		return nil
	}
	runs, err := eachRun(ctx, s, []string{RunRecorded, RunRoleScheduler}, prepare, func(r *run) (SurvivalRun, error) {
		outages, err := r.allOutages(domains)
		return SurvivalRun{Name: r.name, Outages: outages}, err
	})
	if err != nil {
		return nil, err
	}
	return &SurvivalReport{TypeMeta: typeMeta("SurvivalReport"), Input: s.input(&s.warnings), By: by, Runs: runs}, nil
}

// domains returns the names of the nodes of each domain.
func (r *run) domains(by string) (map[string][]string, error) {
	byLabel, byWord := map[string][]string{}, map[string][]string{}
	for _, node := range r.describeNodes() {
		value, labelled := r.Node(node.Name).Labels[by]
		if labelled && value == "" {
			value = by
		}
		byLabel[value] = append(byLabel[value], node.Name)
		value = map[string]string{"node": node.Name, "zone": node.Zone, "pool": node.Pool}[by]
		byWord[value] = append(byWord[value], node.Name)
	}
	for _, domains := range []map[string][]string{byLabel, byWord} {
		if len(domains[""]) < len(r.Nodes()) {
			return domains, nil
		}
	}
	keys := []string{"node", "zone", "pool"}
	for _, text := range labelTexts(r.Nodes()) {
		key, _, _ := strings.Cut(text, "=")
		keys = append(keys, key)
	}
	keys = slices.DeleteFunc(slices.Compact(keys), func(key string) bool { return key == by })
	return nil, fmt.Errorf("no node has the label %q%s", by, message.Hint(by, keys))
}

// announceStockOutages counts the pods that the stock scheduler would have to place again.
func (r *run) announceStockOutages() {
	picks := func(name string, byDefault bool) bool {
		return slices.Contains(r.opts.Runs, name) || byDefault && len(r.opts.Runs) == 0
	}
	cycles := 0
	for _, p := range r.Pods() {
		if !p.Identity.NodeBound() {
			cycles += oneIf(picks(RunRecorded, true) && p.RecordedNode != "" && p.Object.Spec.SchedulerName != v1alpha1.SchedulerName) +
				oneIf(picks(RunRoleScheduler, true) && !r.covers(p)) + oneIf(picks(RunStock, false)) + oneIf(picks(RunStockRendered, false))
		}
	}
	r.announceIfLong("the outages", cycles, "--all --runs role-scheduler uses only role-scheduler")
}

// minSplitOutages is the number of outages from which a second copy of the cluster is worth building.
const minSplitOutages = 64

// allOutages plays the run and its outages. Where no other run would use the second core for long,
// a copy of the run takes half of the outages.
func (r *run) allOutages(domains map[string][]string) ([]Outage, error) {
	names := slices.Sorted(maps.Keys(domains))
	if len(names) < minSplitOutages || r.name != RunRecorded && len(r.opts.Runs) != 1 {
		return r.outages(domains, names)
	}
	var later []Outage
	var twin *run
	var group errgroup.Group
	half := len(names) / 2
	group.Go(func() (err error) {
		silent := &simulation{snap: r.snap, opts: r.opts}
		silent.opts.Progress = nil
		twin, err = silent.start(r.ctx, r.name)
		if err != nil {
			return err
		}
		defer twin.Close()
		later, err = twin.outages(domains, names[half:])
		return err
	})
	earlier, err := r.outages(domains, names[:half])
	if err := cmp.Or(group.Wait(), err); err != nil {
		return nil, err
	}
	r.warnings.Merge(twin.warnings)
	return append(earlier, later...), nil
}

func (r *run) outages(domains map[string][]string, names []string) ([]Outage, error) {
	if err := r.play(); err != nil {
		return nil, err
	}
	// What follows is no part of the run.
	r.OnCycle = nil
	outages := []Outage{}
	for i, domain := range names {
		r.showProgress(r.name+": taking nodes away", i, len(names))
		nodes := slices.DeleteFunc(slices.Clone(domains[domain]), func(name string) bool { return r.Node(name) == nil })
		if len(nodes) == 0 {
			continue
		}
		outage := Outage{Domain: domain, Nodes: len(nodes), SingleReplica: []string{}, BadlySpread: []string{}, Stranded: []Pod{}, Moved: []Pod{}}
		if err := r.Try(func() error { return r.lose(nodes, &outage) }); err != nil {
			return nil, err
		}
		outages = append(outages, outage)
	}
	return outages, nil
}

// lose makes some nodes unreachable, and writes down the harm.
func (r *run) lose(nodes []string, outage *Outage) error {
	from, earlierPreemptions := map[*sim.Pod]string{}, len(r.Preemptions())
	// The count comes first, as a lost pod that is terminating is no replica.
	replicas := map[*sim.Workload]int{}
	for _, p := range r.PodsOn(nodes...) {
		from[p] = p.Node()
		if _, counted := replicas[p.Workload]; !counted {
			replicas[p.Workload] = len(p.Workload.Replicas())
		}
	}
	displaced, err := r.Lose(nodes...)
	if err != nil {
		return err
	}
	outage.Displaced, outage.Down = len(displaced), workloadsDown(displaced)
	for _, w := range withNoReadyReplica(displaced) {
		if replicas[w] > 1 {
			outage.BadlySpread = append(outage.BadlySpread, w.String())
		} else {
			outage.SingleReplica = append(outage.SingleReplica, w.String())
		}
	}
	if err := r.Schedule(displaced); err != nil {
		return err
	}
	outage.Preemptions = describePreemptions(r.Preemptions()[earlierPreemptions:])

	isLost := sets.New(nodes...).Has
	var stuck []*sim.Pod
	stuckAt := map[*sim.Pod]int{}
	for _, p := range displaced {
		pod := r.describePod(p)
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
		err = errors.Join(err, r.Controllers.Replace(p))
	}
	err = errors.Join(err, r.Schedule(stuck))
	for _, p := range stuck {
		if !isLost(p.Node()) {
			outage.Stranded[stuckAt[p]].AfterForce = p.Node()
		}
	}
	return err
}

// workloadsDown names the workloads of the displaced pods that have no ready replica left.
func workloadsDown(displaced []*sim.Pod) []string {
	names := []string{}
	for _, w := range withNoReadyReplica(displaced) {
		names = append(names, w.String())
	}
	return names
}

func withNoReadyReplica(displaced []*sim.Pod) []*sim.Workload {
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
