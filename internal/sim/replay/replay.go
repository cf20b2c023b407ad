// Package replay asks simulate's questions of a simulated cluster, once for each run, and shapes
// the answers into reports.
package replay

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// Run compares the runs.
func Run(ctx context.Context, snap *cluster.Snapshot, opts Options) (*Report, error) {
	s := &simulation{snap: snap, opts: opts}
	report := &Report{TypeMeta: typeMeta("SimulationReport")}
	describe := func(r *run) error {
		report.Nodes = r.describeNodes()
		return nil
	}
	var err error
	report.Runs, err = eachRun(ctx, s, RunNames(), describe, func(r *run) (RunReport, error) {
		if err := r.play(); err != nil {
			return RunReport{}, err
		}
		out, err := r.report()
		out.Nodes = r.describeLoads()
		return out, err
	})
	if err != nil {
		return nil, err
	}
	report.Afresh = hasBoundPods(snap) && !opts.KeepBound && len(opts.Drains) == 0 && report.Runs[len(report.Runs)-1].Name != RunRecorded
	report.Input = s.input(&s.warnings)
	return report, nil
}

func typeMeta(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: v1alpha1.SchemeGroupVersion.String(), Kind: kind}
}

// RunNames returns the names of all runs.
func RunNames() []string {
	return []string{RunRecorded, RunStock, RunStockRendered, RunRoleScheduler}
}

// simulation is what the runs of one question share.
type simulation struct {
	snap *cluster.Snapshot
	opts Options
	// warnings holds those of the runs that have ended.
	warnings message.Warnings
	progress progress
	// nodeCount and podCount describe the input with its workloads expanded and the what-ifs applied.
	nodeCount, podCount int
	// whatIfs is written by the first run that applies them. The other runs make the same changes.
	whatIfs       []WhatIf
	recordWhatIfs sync.Once
}

func (s *simulation) input(warnings *message.Warnings) Input {
	return Input{
		Nodes: s.nodeCount, Pods: s.podCount, Skipped: s.snap.Skipped, SkippedFiles: s.snap.SkippedFiles, WhatIfs: s.whatIfs,
		Warnings: append(append([]string{}, s.snap.Warnings...), warnings.Lines()...),
	}
}

func (s *simulation) runNames(defaults []string) ([]string, error) {
	all, wanted := RunNames(), s.opts.Runs
	if len(wanted) == 0 {
		wanted = defaults
	}
	for _, name := range wanted {
		if !slices.Contains(all, name) {
			return nil, fmt.Errorf("there is no run %q, only %s%s", name, strings.Join(all, ", "), message.Hint(name, all))
		}
	}
	names := slices.DeleteFunc(all, func(name string) bool {
		return name == RunRecorded && !hasBoundPods(s.snap) || !slices.Contains(wanted, name)
	})
	if len(names) == 0 {
		return nil, errors.New("there is no recorded run, as no pod of the input is bound to a node")
	}
	return names, nil
}

func hasBoundPods(snap *cluster.Snapshot) bool {
	return slices.ContainsFunc(snap.Pods, func(pod *corev1.Pod) bool { return pod.Spec.NodeName != "" })
}
