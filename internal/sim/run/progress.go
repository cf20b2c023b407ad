package run

import (
	"fmt"
	"slices"
	"strings"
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

// long is the estimate from which the stock scheduler's cycles are worth a word.
const long = 10 * time.Second

func (r *Run) estimate(cycles int) time.Duration {
	return time.Duration(cycles) * (time.Duration(r.podCount)*stockCostPerPod + time.Duration(r.nodeCount)*stockCostPerNode)
}

// leavesOutStockRuns goes by the size of the input, and not by the clock. Runs that were asked for are only announced.
func (r *Run) leavesOutStockRuns(runs []string) bool {
	pods := len(r.Waiting()) + len(r.Cluster.PodsOn(r.WhatIfs.Drained.UnsortedList()...))
	for _, w := range r.Cluster.Workloads() {
		if r.rollsOut(w) {
			pods += len(w.Replicas())
		}
	}
	stockRuns := sets.New(runs...).Intersection(sets.New(report.RunStock, report.RunStockRendered)).Len()
	if len(r.Options.Runs) == 0 && r.estimate(stockRuns*pods) >= long {
		r.Warnings.Add("the stock runs are left out, as they would take long at this size; --runs " + strings.Join(runs, ",") + " makes them")
		return true
	}
	r.AnnounceIfLong("the stock runs", stockRuns*pods, "--runs recorded,role-scheduler leaves them out")
	return false
}

// AnnounceIfLong warns beforehand where the stock scheduler's own cycles will take long.
func (r *Run) AnnounceIfLong(what string, cycles int, advice string) {
	estimate := r.estimate(cycles)
	if estimate < long || r.Options.Notify == nil {
		return
	}
	length := message.Plural(int(estimate.Minutes())+1, "minute")
	if estimate > 2*time.Hour {
		length = fmt.Sprintf("%.0f hours", estimate.Hours())
	}
	r.Options.Notify(fmt.Sprintf("%s need %d cycles of the stock scheduler, which may take up to %s; %s", what, cycles, length, advice))
}
