// Package simulate replays a snapshot through the upstream scheduler, in process, with the stock
// profile and with role-scheduler's. The same input gives the same placements.
package simulate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/nearmiss"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/pkg/snapshot"
)

// Options shapes a simulation. The zero value makes every run on the snapshot as it is.
type Options struct {
	// Runs picks among the runs.
	Runs []string
	// All covers every pod, not only those that have a role or name role-scheduler.
	All bool
	// KeepBound leaves bound pods where they are.
	KeepBound bool
	// Rollouts names workloads, by NAME or NAMESPACE/NAME globs, to update after placement.
	Rollouts []string
}

// Run simulates the snapshot, which it leaves unchanged.
func Run(ctx context.Context, snap *snapshot.Snapshot, opts Options) (*Report, error) {
	s, err := newScenario(snap, opts)
	if err != nil {
		return nil, err
	}
	names, err := s.runNames()
	if err != nil {
		return nil, err
	}
	report := &Report{TypeMeta: typeMeta("SimulationReport"), Nodes: s.describeNodes()}
	for _, name := range names {
		err := s.play(ctx, name, func(r *run) error {
			outcome, err := r.report()
			report.Runs = append(report.Runs, outcome)
			return err
		})
		if err != nil {
			return nil, err
		}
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

func (s *scenario) runNames() ([]string, error) {
	all, wanted := RunNames(), s.opts.Runs
	for _, name := range wanted {
		if !slices.Contains(all, name) {
			return nil, fmt.Errorf("there is no run %q, only %s%s", name, strings.Join(all, ", "), nearmiss.Hint(name, all))
		}
	}
	recorded := slices.ContainsFunc(s.pods, func(e *entry) bool { return e.recordedNode != "" })
	names := slices.DeleteFunc(all, func(name string) bool {
		return name == RunRecorded && !recorded || len(wanted) > 0 && !slices.Contains(wanted, name)
	})
	if len(names) == 0 {
		return nil, errors.New("there is no recorded run, as no pod of the input is bound to a node")
	}
	return names, nil
}
