package run

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/report"
)

// progress lets one run at a time report, so that a progress line does not jump between them.
type progress struct {
	mutex      sync.Mutex
	unfinished []string
}

func (p *progress) finish(run string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.unfinished = slices.DeleteFunc(p.unfinished, func(name string) bool { return name == run })
}

// ShowProgress tells the caller how far a step is. total is 0 where it is not known.
func (r *Run) ShowProgress(step string, done, total int) {
	if r.Options.Progress == nil {
		return
	}
	r.progress.mutex.Lock()
	defer r.progress.mutex.Unlock()
	if r.ctx.Err() == nil && r.progress.unfinished[0] == r.Name {
		r.Options.Progress(Progress{Step: step, Done: done, Total: total})
	}
}

// Rough costs of one stock cycle on one thread, for each pod and node in the cluster.
const (
	stockCostPerPod  = 500 * time.Nanosecond
	stockCostPerNode = 3 * time.Microsecond
)

func (r *Run) announceStockRuns(runs []string) {
	pods := len(r.Waiting()) + len(r.Cluster.PodsOn(r.WhatIfs.Drained.UnsortedList()...))
	for _, w := range r.Cluster.Workloads() {
		if r.rollsOut(w) {
			pods += len(w.Replicas())
		}
	}
	stockRuns := sets.New(runs...).Intersection(sets.New(report.RunStock, report.RunStockRendered)).Len()
	r.AnnounceIfLong("the stock runs", stockRuns*pods, "--runs recorded,role-scheduler leaves them out")
}

// AnnounceIfLong warns beforehand where the stock scheduler's own cycles will take long.
func (r *Run) AnnounceIfLong(what string, cycles int, advice string) {
	perCycle := time.Duration(r.podCount)*stockCostPerPod + time.Duration(r.nodeCount)*stockCostPerNode
	estimate := time.Duration(cycles) * perCycle
	if estimate < 10*time.Second || r.Options.Notify == nil {
		return
	}
	length := message.Plural(int(estimate.Minutes())+1, "minute")
	if estimate > 2*time.Hour {
		length = fmt.Sprintf("%.0f hours", estimate.Hours())
	}
	r.Options.Notify(fmt.Sprintf("%s need %d cycles of the stock scheduler, which may take up to %s; %s", what, cycles, length, advice))
}
