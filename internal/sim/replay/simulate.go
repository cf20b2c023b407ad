// Package replay replays a snapshot through the upstream scheduler, in process, with the stock
// profile and with role-scheduler's. The same input gives the same placements, and no function
// changes the snapshot.
package replay

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// Run compares the runs.
func Run(ctx context.Context, snap *cluster.Snapshot, opts Options) (*Report, error) {
	s, err := newScenario(snap, opts)
	if err != nil {
		return nil, err
	}
	report := &Report{TypeMeta: typeMeta("SimulationReport"), Nodes: s.describeNodes()}
	err = s.playAll(ctx, RunNames(), func(r *run) error {
		outcome, err := r.report()
		report.Runs = append(report.Runs, outcome)
		return err
	})
	if err != nil {
		return nil, err
	}
	report.Input = s.input()
	return report, nil
}

func typeMeta(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: v1alpha1.SchemeGroupVersion.String(), Kind: kind}
}

// RunNames returns the names of all runs.
func RunNames() []string {
	return []string{RunRecorded, RunStock, RunStockRendered, RunRoleScheduler}
}

// playAll makes the runs that the options pick, or else the default ones.
func (s *scenario) playAll(ctx context.Context, defaults []string, inspect func(*run) error) error {
	names, err := s.runNames(defaults)
	if err != nil {
		return err
	}
	s.warnIfLong(names)
	for _, name := range names {
		played := s
		if name == RunRecorded {
			if played, err = s.asRecorded(); err != nil {
				return err
			}
		}
		if err := played.play(ctx, name, inspect); err != nil {
			return err
		}
	}
	return nil
}

// playOne makes the one run that the options pick, or else role-scheduler's.
func (s *scenario) playOne(ctx context.Context, inspect func(*run) error) error {
	if len(s.opts.Runs) > 1 {
		return errors.New("--runs: this command is about one run, so name only one")
	}
	return s.playAll(ctx, []string{RunRoleScheduler}, inspect)
}

func (s *scenario) runNames(defaults []string) ([]string, error) {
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
		return name == RunRecorded && !s.hasBoundPods || !slices.Contains(wanted, name)
	})
	if len(names) == 0 {
		return nil, errors.New("there is no recorded run, as no pod of the input is bound to a node")
	}
	return names, nil
}

// Rough costs of one stock cycle on one thread, for each pod and node in the cluster.
const (
	stockCostPerPod  = 500 * time.Nanosecond
	stockCostPerNode = 3 * time.Microsecond
)

func (s *scenario) warnIfLong(names []string) {
	cycles := 0
	for _, e := range s.pods {
		cycles += oneIf(e.recordedNode == "" || s.lifts(e))
	}
	cycles *= oneIf(slices.Contains(names, RunStock)) + oneIf(slices.Contains(names, RunStockRendered))
	perCycle := time.Duration(len(s.pods))*stockCostPerPod + time.Duration(len(s.snap.Nodes))*stockCostPerNode
	estimate := time.Duration(cycles) * perCycle
	if estimate < time.Minute || s.opts.Notify == nil {
		return
	}
	length := fmt.Sprintf("%.0f minutes", estimate.Minutes()+1)
	if estimate > 2*time.Hour {
		length = fmt.Sprintf("%.0f hours", estimate.Hours())
	}
	s.opts.Notify(fmt.Sprintf("the stock runs need %d scheduling cycles, which may take about %s; --runs recorded,role-scheduler leaves them out", cycles, length))
}
