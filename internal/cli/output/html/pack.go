package html

import (
	"cmp"
	"maps"
	"slices"

	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/report"
)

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

func pack(result *report.Report) *packed {
	p := packer{texts: map[string]text{"": 0}, nodes: map[text]bool{}, pods: map[podKey]int{}}
	p.Texts, p.Nodes = []string{""}, []packedNode{}
	p.PodCount, p.SkippedFiles, p.Afresh = result.Input.Pods, result.Input.SkippedFiles, result.Afresh
	for _, n := range result.Input.Skipped {
		p.Skipped += n
	}
	// Nodes go first, as the lowest positions are the shortest to write.
	for _, node := range result.Nodes {
		p.addNode(node)
	}
	p.Warnings = p.internAll(result.Input.Warnings)
	for _, whatIf := range result.Input.WhatIfs {
		p.WhatIfs = append(p.WhatIfs, packedWhatIf{Words: p.intern(whatIf.String()), Drain: whatIf.Flag == "--drain", Nodes: p.internAll(whatIf.Nodes)})
	}
	for i := range result.Runs {
		p.addRun(&result.Runs[i])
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

func (p *packer) addNode(node report.Node) {
	name := p.intern(node.Name)
	if name == 0 || p.nodes[name] {
		return
	}
	p.nodes[name] = true
	p.Nodes = append(p.Nodes, p.packNode(node))
}

func (p *packer) packNode(node report.Node) packedNode {
	return packedNode{
		Name: p.intern(node.Name), Pool: p.intern(node.Pool), Zone: p.intern(node.Zone), CapacityType: p.intern(node.CapacityType),
		Roles: p.internAll(node.Roles), Taints: p.internAll(node.Taints),
	}
}

func (p *packer) addRun(run *report.RunReport) {
	out := packedRun{
		Name: p.intern(run.Name), Latency: run.Latency,
		State: make([]state, len(p.pods)), Node: make([]text, len(p.pods)), Reason: map[int]text{},
	}
	for _, load := range run.Nodes {
		p.addNode(load.Node)
		out.Nodes = append(out.Nodes, packedLoad{
			packedNode: p.packNode(load.Node), CPU: load.CPUMillis, Memory: load.MemoryBytes, Pods: load.Pods, UnknownRequests: load.UnknownRequests,
		})
	}
	for _, pod := range run.Pods {
		p.addPod(&out, pod)
	}
	for _, preemption := range run.Preemptions {
		p.addPreemption(&out, preemption)
	}
	for _, w := range run.Workloads {
		out.Workloads = append(out.Workloads, packedWorkload{
			Namespace: p.intern(w.Namespace), Name: p.intern(w.Name), Kind: p.intern(w.Kind),
			Uneven: !w.Even, PerNode: mostFirst(w.PerNode), PerZone: mostFirst(w.PerZone),
			Shares: p.packShares(w.Shares), OffShare: w.OffShare, PooledBy: p.intern(w.PooledBy),
			Refused: w.Refused, Refusal: p.intern(w.Refusal),
			Zones: p.intern(w.ZonesText()), Budgets: p.internAll(w.BlockingBudgets),
		})
	}
	for _, b := range run.BlockingBudgets {
		out.Budgets = append(out.Budgets, packedBudget{
			Namespace: p.intern(b.Namespace), Name: p.intern(b.Name), Allowed: b.Allowed, Evicted: b.Evicted, ForGood: b.ForGood, Overlaps: b.Overlaps,
		})
	}
	p.Runs = append(p.Runs, out)
}

func (p *packer) packShares(shares []report.Share) []packedShare {
	var out []packedShare
	for _, s := range shares {
		out = append(out, packedShare{Share: p.intern(s.Share), Have: s.Have, Want: s.Want, Holds: s.Holds})
	}
	return out
}

func (p *packer) addPod(run *packedRun, pod report.Pod) {
	i := p.positionOf(run, pod)
	run.State[i], run.Node[i] = stateOf(pod), p.intern(pod.Node)
	// A pod may be bound to a node that the input lacks.
	p.addNode(report.Node{Name: pod.Node})
	if reason := cmp.Or(pod.Blocked, pod.Reason); reason != "" {
		run.Reason[i] = p.intern(reason)
	}
	if pod.From != "" {
		p.Pods.From[i] = p.intern(pod.From)
	}
}

// addPreemption gives a position even to a victim that no run has alive, so that the filters can find it.
func (p *packer) addPreemption(run *packedRun, preemption report.Preemption) {
	victim := report.Pod{Namespace: preemption.Namespace, Name: preemption.Pod, Workload: preemption.Workload, Role: preemption.Role}
	i, known := p.pods[p.keyOf(victim)]
	if !known {
		i = p.positionOf(run, victim)
	}
	run.Preemptions = append(run.Preemptions, packedPreemption{
		Pod: i, Node: p.intern(preemption.Node), By: p.intern(preemption.By), Budgets: p.internAll(preemption.Budgets),
		Successor: p.intern(preemption.Successor), Gone: preemption.Gone,
	})
}

func (p *packer) keyOf(pod report.Pod) podKey {
	return podKey{namespace: p.intern(pod.Namespace), name: p.intern(pod.Name), workload: p.intern(pod.Workload), role: p.intern(pod.Role)}
}

// positionOf finds the pod among those of earlier runs, or adds it.
func (p *packer) positionOf(run *packedRun, pod report.Pod) int {
	key := p.keyOf(pod)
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

func stateOf(pod report.Pod) state {
	bit := func(s state, holds bool) state {
		if holds {
			return s
		}
		return 0
	}
	return alive | bit(moved, pod.From != "" && pod.Node != "") | bit(misplaced, pod.Misplaced) | bit(intruder, pod.Intruder) | bit(unenforced, pod.Unenforced) |
		bit(landed, pod.New) | bit(blocked, pod.Blocked != "") | bit(unchecked, pod.Unchecked) | bit(evicted, pod.From != "" && pod.Node == "")
}

func mostFirst(perDomain map[string]int) []int {
	counts := slices.AppendSeq([]int{}, maps.Values(perDomain))
	slices.Sort(counts)
	slices.Reverse(counts)
	return counts
}
