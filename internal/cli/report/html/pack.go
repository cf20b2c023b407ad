package html

import (
	"maps"
	"slices"

	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/sim/replay"
)

// text is a position in packed.Texts. Zero is the empty text.
type text int

// state tells what became of a pod in one run. assets/model.js has the same bits.
type state int

const (
	alive state = 1 << iota
	moved
	misplaced
	intruder
	unenforced
	landed
)

// packed is a report that holds each text once, and each pod once for all runs.
type packed struct {
	Texts        []string     `json:"texts"`
	PodCount     int          `json:"podCount"`
	Skipped      int          `json:"skipped"`
	SkippedFiles int          `json:"skippedFiles"`
	Afresh       bool         `json:"afresh"`
	Warnings     []text       `json:"warnings"`
	Nodes        []packedNode `json:"nodes"`
	Pods         podColumns   `json:"pods"`
	Runs         []packedRun  `json:"runs"`
}

type packedNode struct {
	Name   text   `json:"name"`
	Pool   text   `json:"pool"`
	Zone   text   `json:"zone"`
	Roles  []text `json:"roles,omitempty"`
	Taints []text `json:"taints,omitempty"`
}

// podColumns is indexed by pod.
type podColumns struct {
	Namespace []text `json:"namespace,omitempty"`
	Name      []text `json:"name,omitempty"`
	Workload  []text `json:"workload,omitempty"`
	Role      []text `json:"role,omitempty"`
	From      []text `json:"from,omitempty"`
}

type packedRun struct {
	Name    text           `json:"name"`
	Latency replay.Latency `json:"latency"`
	Summary replay.Summary `json:"summary"`
	// State, Node and Reason are indexed by pod. They end before the pods that later runs bring.
	State     []state          `json:"state"`
	Node      []text           `json:"node"`
	Reason    map[int]text     `json:"reason"`
	Workloads []packedWorkload `json:"workloads,omitempty"`
	Budgets   []packedBudget   `json:"budgets,omitempty"`
}

type packedWorkload struct {
	Namespace text  `json:"namespace"`
	Name      text  `json:"name"`
	Kind      text  `json:"kind"`
	Uneven    bool  `json:"uneven,omitempty"`
	PerNode   []int `json:"perNode"`
	PerZone   []int `json:"perZone"`

	Shares   []packedShare `json:"shares,omitempty"`
	OffShare bool          `json:"offShare,omitempty"`
	PooledBy text          `json:"pooledBy,omitempty"`
}

type packedShare struct {
	Share text `json:"share"`
	Have  int  `json:"have"`
	Want  int  `json:"want"`
	Holds bool `json:"holds"`
}

type packedBudget struct {
	Namespace text `json:"namespace"`
	Name      text `json:"name"`
	Allowed   int  `json:"allowed"`
	Evicted   int  `json:"evicted"`
	ForGood   bool `json:"forGood"`
}

type podKey struct {
	namespace, name, workload, role text
	// namesakes counts the run's earlier pods that are alike in all the rest.
	namesakes int
}

type packer struct {
	packed
	texts map[string]text
	nodes map[text]bool
	pods  map[podKey]int
}

func pack(report *replay.Report) *packed {
	p := packer{texts: map[string]text{"": 0}, nodes: map[text]bool{}, pods: map[podKey]int{}}
	p.Texts, p.Nodes = []string{""}, []packedNode{}
	p.PodCount, p.SkippedFiles, p.Afresh = report.Input.Pods, report.Input.SkippedFiles, report.Afresh
	for _, n := range report.Input.Skipped {
		p.Skipped += n
	}
	// Nodes go first, as the lowest positions are the shortest to write.
	for _, node := range report.Nodes {
		p.addNode(node)
	}
	p.Warnings = p.internAll(report.Input.Warnings)
	for i := range report.Runs {
		p.addRun(&report.Runs[i])
	}
	return &p.packed
}

func (p *packer) intern(s string) text {
	t, known := p.texts[s]
	if !known {
		t = text(len(p.Texts))
		p.texts[s] = t
		p.Texts = append(p.Texts, message.Escape(s))
	}
	return t
}

func (p *packer) internAll(all []string) []text {
	texts := make([]text, len(all))
	for i, s := range all {
		texts[i] = p.intern(s)
	}
	return texts
}

func (p *packer) addNode(node replay.Node) {
	name := p.intern(node.Name)
	if name == 0 || p.nodes[name] {
		return
	}
	p.nodes[name] = true
	p.Nodes = append(p.Nodes, packedNode{
		Name: name, Pool: p.intern(node.Pool), Zone: p.intern(node.Zone),
		Roles: p.internAll(node.Roles), Taints: p.internAll(node.Taints),
	})
}

func (p *packer) addRun(run *replay.RunReport) {
	out := packedRun{
		Name: p.intern(run.Name), Latency: run.Latency, Summary: run.Summary,
		State: make([]state, len(p.pods)), Node: make([]text, len(p.pods)), Reason: map[int]text{},
	}
	for _, pod := range run.Pods {
		p.addPod(&out, pod)
	}
	for _, w := range run.Workloads {
		out.Workloads = append(out.Workloads, packedWorkload{
			Namespace: p.intern(w.Namespace), Name: p.intern(w.Name), Kind: p.intern(w.Kind),
			Uneven: !w.Even, PerNode: mostFirst(w.PerNode), PerZone: mostFirst(w.PerZone),
			Shares: p.packShares(w.Shares), OffShare: w.OffShare, PooledBy: p.intern(w.PooledBy),
		})
	}
	for _, b := range run.BlockingBudgets {
		out.Budgets = append(out.Budgets, packedBudget{
			Namespace: p.intern(b.Namespace), Name: p.intern(b.Name), Allowed: b.Allowed, Evicted: b.Evicted, ForGood: b.ForGood,
		})
	}
	p.Runs = append(p.Runs, out)
}

func (p *packer) packShares(shares []replay.Share) []packedShare {
	var out []packedShare
	for _, s := range shares {
		out = append(out, packedShare{Share: p.intern(s.Share), Have: s.Have, Want: s.Want, Holds: s.Holds})
	}
	return out
}

func (p *packer) addPod(run *packedRun, pod replay.Pod) {
	i := p.positionOf(run, pod)
	run.State[i], run.Node[i] = stateOf(pod), p.intern(pod.Node)
	// A pod may be bound to a node that the input lacks.
	p.addNode(replay.Node{Name: pod.Node})
	if pod.Reason != "" {
		run.Reason[i] = p.intern(pod.Reason)
	}
	if pod.From != "" {
		p.Pods.From[i] = p.intern(pod.From)
	}
}

// positionOf finds the pod among those of earlier runs, or adds it.
func (p *packer) positionOf(run *packedRun, pod replay.Pod) int {
	key := podKey{namespace: p.intern(pod.Namespace), name: p.intern(pod.Name), workload: p.intern(pod.Workload), role: p.intern(pod.Role)}
	for i, known := p.pods[key]; known; i, known = p.pods[key] {
		if run.State[i] == 0 {
			return i
		}
		key.namesakes++
	}
	i := len(p.pods)
	p.pods[key] = i
	p.Pods.Namespace = append(p.Pods.Namespace, key.namespace)
	p.Pods.Name = append(p.Pods.Name, key.name)
	p.Pods.Workload = append(p.Pods.Workload, key.workload)
	p.Pods.Role = append(p.Pods.Role, key.role)
	p.Pods.From = append(p.Pods.From, 0)
	run.State, run.Node = append(run.State, 0), append(run.Node, 0)
	return i
}

func stateOf(pod replay.Pod) state {
	bit := func(s state, holds bool) state {
		if holds {
			return s
		}
		return 0
	}
	return alive | bit(moved, pod.From != "") | bit(misplaced, pod.Misplaced) | bit(intruder, pod.Intruder) | bit(unenforced, pod.Unenforced) |
		bit(landed, pod.New)
}

func mostFirst(perDomain map[string]int) []int {
	counts := slices.AppendSeq([]int{}, maps.Values(perDomain))
	slices.Sort(counts)
	slices.Reverse(counts)
	return counts
}
