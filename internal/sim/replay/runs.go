package replay

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/role-scheduler/role-scheduler/internal/message"
)

// runsAtOnce is low, as each run holds a whole cluster in memory.
const runsAtOnce = 2

// eachRun makes the runs that the options pick, or else the default ones, and returns their answers.
// prepare sees the first run before any is played. ask is called from several goroutines.
func eachRun[T any](ctx context.Context, s *simulation, defaults []string, prepare func(*run) error, ask func(*run) (T, error)) ([]T, error) {
	names, err := s.runNames(defaults)
	if err != nil {
		return nil, err
	}
	// The recorded run goes last, so that a what-if that names nothing is refused at once.
	order := names
	if names[0] == RunRecorded {
		order = slices.Concat(names[1:], names[:1])
	}
	s.progress.unfinished = slices.Clone(order)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runsAtOnce)

	first, err := s.start(ctx, order[0])
	if err != nil {
		return nil, err
	}
	s.nodeCount, s.podCount = len(first.Nodes()), len(first.Pods())
	first.warnOfInput()
	if err := prepare(first); err != nil {
		first.Close()
		return nil, err
	}
	first.announceStockRuns(names)

	answers, warnings := make([]T, len(names)), make([]*message.Warnings, len(names))
	started := make([]*run, len(order))
	started[0] = first
	for i, name := range order {
		group.Go(func() (err error) {
			defer s.progress.finish(name)
			r := started[i]
			started[i] = nil
			if r == nil {
				r, err = s.start(ctx, name)
			}
			if err != nil {
				return err
			}
			defer r.Close()
			warnings[i] = r.warnings
			answers[slices.Index(names, name)], err = ask(r)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for _, ofRun := range warnings {
		s.warnings.Merge(ofRun)
	}
	return answers, nil
}

// oneRun is eachRun for the one run that the options pick, or else role-scheduler's.
func oneRun[T any](ctx context.Context, s *simulation, ask func(*run) (*T, error)) (*T, error) {
	if len(s.opts.Runs) > 1 {
		return nil, errors.New("--runs: this command is about one run, so name only one")
	}
	answers, err := eachRun(ctx, s, []string{RunRoleScheduler}, func(*run) error { return nil }, ask)
	if err != nil {
		return nil, err
	}
	return answers[0], nil
}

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

func (r *run) showProgress(step string, done, total int) {
	if r.opts.Progress == nil {
		return
	}
	r.progress.mutex.Lock()
	defer r.progress.mutex.Unlock()
	if r.ctx.Err() == nil && r.progress.unfinished[0] == r.name {
		r.opts.Progress(Progress{Step: step, Done: done, Total: total})
	}
}

// Rough costs of one stock cycle on one thread, for each pod and node in the cluster.
const (
	stockCostPerPod  = 500 * time.Nanosecond
	stockCostPerNode = 3 * time.Microsecond
)

func (r *run) announceStockRuns(runs []string) {
	pods := len(r.waiting()) + len(r.PodsOn(r.drained.UnsortedList()...))
	for _, w := range r.Workloads() {
		if r.rollsOut(w) {
			pods += len(w.Replicas())
		}
	}
	stockRuns := oneIf(slices.Contains(runs, RunStock)) + oneIf(slices.Contains(runs, RunStockRendered))
	r.announceIfLong("the stock runs", stockRuns*pods, "--runs recorded,role-scheduler leaves them out")
}

// announceIfLong warns beforehand where the stock scheduler's own cycles will take long.
func (r *run) announceIfLong(what string, cycles int, advice string) {
	perCycle := time.Duration(r.podCount)*stockCostPerPod + time.Duration(r.nodeCount)*stockCostPerNode
	estimate := time.Duration(cycles) * perCycle
	if estimate < 10*time.Second || r.opts.Notify == nil {
		return
	}
	length := message.Plural(int(estimate.Minutes())+1, "minute")
	if estimate > 2*time.Hour {
		length = fmt.Sprintf("%.0f hours", estimate.Hours())
	}
	r.opts.Notify(fmt.Sprintf("%s need %d cycles of the stock scheduler, which may take up to %s; %s", what, cycles, length, advice))
}
