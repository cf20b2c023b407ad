// Package survive tells what the loss of each node, zone or pool would do.
package survive

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/internal/sim/lookup"
	"github.com/role-scheduler/role-scheduler/internal/sim/run"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

var defaultRuns = []string{report.RunRecorded, report.RunRoleScheduler}

// maxPodsAfresh is the most pods that are placed afresh unless that is asked for.
const maxPodsAfresh = 5000

// Outages takes away, in turn, the nodes that share a value of a label. Where no node has such a
// label, node, zone and pool stand for the usual ones.
func Outages(ctx context.Context, snap *cluster.Snapshot, opts run.Options, by string) (*report.SurvivalReport, error) {
	var domains map[string][]string
	isLarge := len(opts.Runs) == 0 && len(snap.Pods) > maxPodsAfresh && recordedRunWillDo(snap, opts)
	if isLarge {
		opts.Runs = []string{report.RunRecorded}
	}
	prepare := func(r *run.Run) (err error) {
		// All runs go by the domains of the first, in which the what-ifs have set their labels.
		domains, err = Domains(r, by)
		if err != nil {
			return fmt.Errorf("--by: %w", err)
		}
		if isLarge {
			r.Warnings.Add("the role-scheduler run is left out, as it would place every pod afresh; --runs recorded,role-scheduler makes it")
		}
		announceStockOutages(r)
		return nil
	}
	runs, input, err := run.Each(ctx, snap, opts, defaultRuns, prepare, func(r *run.Run) (report.SurvivalRun, error) {
		outages, err := allOutages(r, domains)
		return report.SurvivalRun{Name: r.Name, Outages: outages}, err
	})
	if err != nil {
		return nil, err
	}
	return &report.SurvivalReport{TypeMeta: report.TypeMeta("SurvivalReport"), Input: input, By: by, Runs: runs}, nil
}

// recordedRunWillDo is false where something shows only in the role-scheduler run, or where a gate judges that run.
func recordedRunWillDo(snap *cluster.Snapshot, opts run.Options) bool {
	isNew := func(m *cluster.Manifest) bool {
		return cluster.IsOutermost(m) && !m.HasPods && m.Replicas > 0 && m.Kind != policy.KindJob && m.Kind != policy.KindCronJob
	}
	return opts.LiftsPods() && !opts.HasWhatIfs() && !opts.All && !opts.Gates && run.HasBoundPods(snap) && !slices.ContainsFunc(snap.Workloads, isNew)
}

// Domains returns the names of the nodes of each domain.
func Domains(r *run.Run, by string) (map[string][]string, error) {
	byLabel, byWord := map[string][]string{}, map[string][]string{}
	for _, node := range r.DescribeNodes() {
		value, labelled := r.Cluster.Node(node.Name).Labels[by]
		if labelled && value == "" {
			value = by
		}
		byLabel[value] = append(byLabel[value], node.Name)
		value = map[string]string{"node": node.Name, "zone": node.Zone, "pool": node.Pool}[by]
		byWord[value] = append(byWord[value], node.Name)
	}
	for _, domains := range []map[string][]string{byLabel, byWord} {
		if len(domains[""]) < len(r.Cluster.Nodes()) {
			return domains, nil
		}
	}
	keys := []string{"node", "zone", "pool"}
	for _, text := range lookup.LabelTexts(r.Cluster.Nodes()) {
		key, _, _ := strings.Cut(text, "=")
		keys = append(keys, key)
	}
	keys = slices.DeleteFunc(slices.Compact(keys), func(key string) bool { return key == by })
	return nil, fmt.Errorf("no node has the label %q%s", by, message.Hint(by, keys))
}

// announceStockOutages counts the pods that the stock scheduler would have to place again.
func announceStockOutages(r *run.Run) {
	runs := r.Options.Runs
	if len(runs) == 0 {
		runs = defaultRuns
	}
	cycles := 0
	for name := range sets.New(runs...) {
		for _, p := range r.Cluster.Pods() {
			if !p.Identity.NodeBound() && goesToStock(r, name, p) {
				cycles++
			}
		}
	}
	r.AnnounceIfLong("the outages", cycles, "--all --runs role-scheduler uses only role-scheduler")
}

func goesToStock(r *run.Run, runName string, p *sim.Pod) bool {
	switch runName {
	case report.RunRecorded:
		return p.RecordedNode != "" && p.Object.Spec.SchedulerName != v1alpha1.SchedulerName
	case report.RunRoleScheduler:
		return !r.Covers(p)
	}
	return true
}

// minSplitOutages is the number of outages from which a second copy of the cluster is worth building.
const minSplitOutages = 64

// allOutages plays the run and its outages. Where no other run would use the second core for long,
// a copy of the run takes half of the outages.
func allOutages(r *run.Run, domains map[string][]string) ([]report.Outage, error) {
	names := slices.Sorted(maps.Keys(domains))
	if len(names) < minSplitOutages || r.Name != report.RunRecorded && len(r.Options.Runs) != 1 {
		return loseInTurn(r, domains, names)
	}
	var later []report.Outage
	var twin *run.Run
	var group errgroup.Group
	half := len(names) / 2
	group.Go(func() (err error) {
		twin, err = r.Twin()
		if err != nil {
			return err
		}
		defer twin.Cluster.Close()
		later, err = loseInTurn(twin, domains, names[half:])
		return err
	})
	earlier, err := loseInTurn(r, domains, names[:half])
	if err := cmp.Or(group.Wait(), err); err != nil {
		return nil, err
	}
	r.Warnings.Merge(twin.Warnings)
	return append(earlier, later...), nil
}

func loseInTurn(r *run.Run, domains map[string][]string, names []string) ([]report.Outage, error) {
	if err := r.Play(); err != nil {
		return nil, err
	}
	outages := []report.Outage{}
	for i, domain := range names {
		r.ShowProgress(r.Name+": taking nodes away", i, len(names))
		nodes := slices.DeleteFunc(slices.Clone(domains[domain]), func(name string) bool { return r.Cluster.Node(name) == nil })
		if len(nodes) == 0 {
			continue
		}
		outage := report.Outage{Domain: domain, Nodes: len(nodes), SingleReplica: []string{}, BadlySpread: []string{}, Stranded: []report.Pod{}, Stuck: []report.Pod{}, Moved: []report.Pod{}}
		if err := r.Cluster.Try(func() error { return lose(r, nodes, &outage) }); err != nil {
			return nil, err
		}
		outages = append(outages, outage)
	}
	return outages, nil
}
