package replay

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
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
	// Stranded holds the pods that find no new node.
	Stranded []Pod `json:"stranded"`
}

// Survive takes away, in turn, the nodes that share a value of a label. Where no node has such a
// label, node, zone and pool stand for the usual ones.
func Survive(ctx context.Context, snap *cluster.Snapshot, opts Options, by string) (*SurvivalReport, error) {
	s, err := newScenario(snap, opts)
	if err != nil {
		return nil, err
	}
	domainOf, err := s.domains(by)
	if err != nil {
		return nil, err
	}
	report := &SurvivalReport{TypeMeta: typeMeta("SurvivalReport"), By: by}
	err = s.playAll(ctx, []string{RunRecorded, RunRoleScheduler}, func(r *run) error {
		outages, err := r.outages(domainOf)
		report.Runs = append(report.Runs, SurvivalRun{Name: r.name, Outages: outages})
		return err
	})
	if err != nil {
		return nil, err
	}
	report.Input = s.input()
	return report, nil
}

// domains maps each node's name to its domain.
func (s *scenario) domains(by string) (map[string]string, error) {
	byLabel, byWord := map[string]string{}, map[string]string{}
	for _, node := range s.describeNodes() {
		byLabel[node.Name] = s.nodeByName[node.Name].Labels[by]
		byWord[node.Name] = map[string]string{"node": node.Name, "zone": node.Zone, "pool": node.Pool}[by]
		if value, labelled := s.nodeByName[node.Name].Labels[by]; labelled && value == "" {
			byLabel[node.Name] = by
		}
	}
	for _, domainOf := range []map[string]string{byLabel, byWord} {
		if slices.ContainsFunc(s.snap.Nodes, func(node *corev1.Node) bool { return domainOf[node.Name] != "" }) {
			return domainOf, nil
		}
	}
	keys := []string{"node", "zone", "pool"}
	for _, text := range labelTexts(s.snap.Nodes) {
		key, _, _ := strings.Cut(text, "=")
		keys = append(keys, key)
	}
	keys = slices.DeleteFunc(slices.Compact(keys), func(key string) bool { return key == by })
	return nil, fmt.Errorf("--by: no node has the label %q%s", by, message.Hint(by, keys))
}

func (r *run) outages(domainOf map[string]string) ([]Outage, error) {
	nodes, pods, running := map[string][]*corev1.Node{}, map[string][]*placement{}, map[workloadID]int{}
	for _, node := range r.snap.Nodes {
		nodes[domainOf[node.Name]] = append(nodes[domainOf[node.Name]], node)
	}
	for _, p := range r.live {
		if p.node() != "" {
			pods[domainOf[p.node()]] = append(pods[domainOf[p.node()]], p)
			running[p.workloadID()] += oneIf(p.pod.DeletionTimestamp == nil)
		}
	}
	outages := []Outage{}
	for i, domain := range slices.Sorted(maps.Keys(nodes)) {
		r.opts.progress(r.name+": taking nodes away", i, len(nodes))
		displaced, err := r.without(nodes[domain], pods[domain])
		if err != nil {
			return nil, err
		}
		outage := Outage{Domain: domain, Nodes: len(nodes[domain]), Displaced: len(displaced), Down: []string{}, Stranded: []Pod{}}
		lost := map[workloadID]int{}
		for _, p := range displaced {
			if lost[p.workloadID()]++; lost[p.workloadID()] == running[p.workloadID()] {
				outage.Down = append(outage.Down, p.workloadID().String())
			}
			if p.node() == "" {
				outage.Stranded = append(outage.Stranded, r.describePod(p))
			}
		}
		outages = append(outages, outage)
	}
	return outages, nil
}

// without places the pods of some nodes elsewhere, puts the cluster back as it was, and returns
// where they went.
func (r *run) without(nodes []*corev1.Node, pods []*placement) (displaced []*placement, err error) {
	for _, p := range pods {
		err = errors.Join(err, r.engine.RemovePod(p.pod))
		if !p.workload.NodeBound() && p.pod.DeletionTimestamp == nil {
			pod := engine.Unbound(r.factory.Displaced(p.pod, r.nodeByName[p.node()]))
			// Its twins may be held to other zones.
			alone := *p.entry
			alone.twins = nil
			displaced = append(displaced, &placement{entry: &alone, pod: pod, reason: "the pod's template names its node"})
		}
	}
	for _, node := range nodes {
		err = errors.Join(err, r.engine.RemoveNode(node))
	}
	if err = errors.Join(err, r.settle(displaced)); err != nil {
		return nil, err
	}
	for _, p := range displaced {
		if p.node() != "" {
			err = errors.Join(err, r.engine.RemovePod(p.pod))
		}
	}
	for _, node := range nodes {
		r.engine.AddNode(node)
	}
	for _, p := range pods {
		err = errors.Join(err, r.engine.AddPod(p.pod))
	}
	return displaced, err
}
