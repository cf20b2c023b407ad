package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/report"
)

// simulation is what the runs of one question share.
type simulation struct {
	// Given is the input, which no run changes.
	Given    *cluster.Snapshot
	Options  Options
	progress progress
	// nodeCount and podCount describe the input with its workloads expanded and the what-ifs applied.
	nodeCount, podCount int
	// applied is written by the first run that applies the what-ifs. The other runs make the same changes.
	applied       []report.WhatIf
	recordWhatIfs sync.Once
}

// runsAtOnce is low, as each run holds a whole cluster in memory.
const runsAtOnce = 2

// Each makes the runs that the options pick, or else the default ones, and returns their answers.
// prepare sees the first run before any is played. ask is called from several goroutines.
func Each[T any](ctx context.Context, snap *cluster.Snapshot, opts Options, defaults []string, prepare func(*Run) error, ask func(*Run) (T, error)) ([]T, report.Input, error) {
	s := &simulation{Given: snap, Options: opts}
	names, err := s.runNames(defaults)
	if err != nil {
		return nil, report.Input{}, err
	}
	// The recorded run goes last, so that a what-if that names nothing is refused at once.
	order := names
	if names[0] == report.RunRecorded {
		order = slices.Concat(names[1:], names[:1])
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runsAtOnce)

	// The stock runs may yet be left out, so they are not the first to start.
	firstName := order[0]
	if len(opts.Runs) == 0 && slices.Contains(order, report.RunRoleScheduler) {
		firstName = report.RunRoleScheduler
	}
	first, err := s.start(ctx, firstName)
	if err != nil {
		return nil, report.Input{}, err
	}
	s.nodeCount, s.podCount = len(first.Cluster.Nodes()), len(first.Cluster.Pods())
	first.WarnOfInput()
	if first.leavesOutStockRuns(names) {
		isStock := func(name string) bool { return name == report.RunStock || name == report.RunStockRendered }
		names, order = slices.DeleteFunc(slices.Clone(names), isStock), slices.DeleteFunc(slices.Clone(order), isStock)
	}
	s.progress.unfinished = slices.Clone(order)
	if err := prepare(first); err != nil {
		first.Cluster.Close()
		return nil, report.Input{}, err
	}

	answers, warnings := make([]T, len(names)), make([]*message.Warnings, len(names))
	started := make([]*Run, len(order))
	started[slices.Index(order, firstName)] = first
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
			defer r.Cluster.Close()
			warnings[i] = r.Warnings
			answers[slices.Index(names, name)], err = ask(r)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, report.Input{}, err
	}
	var merged message.Warnings
	for _, ofRun := range warnings {
		merged.Merge(ofRun)
	}
	return answers, s.input(&merged), nil
}

// One is Each for the one run that the options pick, or else role-scheduler's.
func One[T any](ctx context.Context, snap *cluster.Snapshot, opts Options, ask func(*Run) (*T, error)) (*T, error) {
	if len(opts.Runs) > 1 {
		return nil, errors.New("--runs: this command is about one run, so name only one")
	}
	answers, _, err := Each(ctx, snap, opts, []string{report.RunRoleScheduler}, func(*Run) error { return nil }, ask)
	if err != nil {
		return nil, err
	}
	return answers[0], nil
}

// Input sums up what the run was given, with its warnings so far.
func (r *Run) Input() report.Input { return r.input(r.Warnings) }

func (s *simulation) input(warnings *message.Warnings) report.Input {
	return report.Input{
		Nodes: s.nodeCount, Pods: s.podCount, Skipped: s.Given.Skipped, SkippedFiles: s.Given.SkippedFiles, WhatIfs: s.applied,
		Warnings: append(append([]string{}, s.Given.Warnings...), warnings.Lines()...),
	}
}

func (s *simulation) runNames(defaults []string) ([]string, error) {
	all, wanted := report.RunNames(), s.Options.Runs
	if len(wanted) == 0 {
		wanted = defaults
	}
	for _, name := range wanted {
		if !slices.Contains(all, name) {
			return nil, fmt.Errorf("there is no run %q, only %s%s", name, strings.Join(all, ", "), message.Hint(name, all))
		}
	}
	names := slices.DeleteFunc(all, func(name string) bool {
		return name == report.RunRecorded && !HasBoundPods(s.Given) || !slices.Contains(wanted, name)
	})
	if len(names) == 0 {
		return nil, errors.New("there is no recorded run, as no pod of the input is bound to a node")
	}
	return names, nil
}

// HasBoundPods reports whether the input has a pod on a node.
func HasBoundPods(snap *cluster.Snapshot) bool {
	return slices.ContainsFunc(snap.Pods, func(pod *corev1.Pod) bool { return pod.Spec.NodeName != "" })
}
