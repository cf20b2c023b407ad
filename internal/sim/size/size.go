// Package size finds the cheapest nodes that hold a cluster's pods, also after the loss of a domain.
//
// Nodes that are alike form a group, and an answer keeps some of each group and adds others. What any
// answer needs is a set of linear conditions, which give the lower bound and the first guesses. A rough
// packing model sorts those guesses, and only the real schedulers can pass one.
package size

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/fault/guard"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/internal/sim/run"
)

// SurviveNothing is the Survive of an answer that need survive no loss.
const SurviveNothing = "none"

// Options says what an answer must hold to.
type Options struct {
	// Survive is a node label, or node, zone, pool or SurviveNothing. It defaults to node.
	Survive string
	// Keep picks nodes that must stay.
	Keep []string
	guard.Waivers
}

// sizer holds one search.
type sizer struct {
	Options
	*run.Run
	*catalogue
	baseline
	needs []need
	// waived holds the problems that no number of nodes mends.
	waived map[problemKey]waiver
	// unsurvivable says why Survive is not what was asked for, if so.
	unsurvivable []string

	// best is the cheapest answer that has passed, and verdict what its check found.
	best    *answer
	verdict verdict
	failed  map[string]string
	// work counts scheduling cycles, by which the search is bounded so that it gives the same answer each time.
	work, checks int
}

// Find searches until it has done its share of work. If ctx ends before, it returns the best answer that it has checked.
func Find(ctx context.Context, snap *cluster.Snapshot, runOptions run.Options, opts Options) (*report.SizeReport, error) {
	s, err := newSizer(ctx, snap, runOptions, opts)
	if err != nil {
		return nil, err
	}
	defer s.Cluster.Close()
	err = s.search(ctx)
	var kept []report.KeptNode
	if err == nil {
		kept, err = s.explainKept(true)
	}
	if err != nil && ctx.Err() != nil && s.best != nil {
		kept, err = s.explainKept(false)
	}
	if err != nil {
		return nil, err
	}
	out := s.report(kept)
	out.CutShort = ctx.Err() != nil
	return out, nil
}

func newSizer(ctx context.Context, snap *cluster.Snapshot, runOptions run.Options, opts Options) (*sizer, error) {
	if unknown := snap.UnlimitedNodes.Union(snap.UnlabelledNodes); unknown.Len() > 0 {
		return nil, fmt.Errorf("the input does not give the size and labels of %s; add the output of kubectl get nodes -o yaml", message.List(sets.List(unknown)))
	}
	if len(snap.TablePods) > 0 {
		return nil, errors.New("a kubectl table does not give what its pods request; give the output of kubectl get pods -A -o yaml")
	}
	r, err := run.AsIs(ctx, snap, runOptions, false)
	if err != nil {
		return nil, err
	}
	opts.Survive = cmp.Or(opts.Survive, byNode)
	s := &sizer{Options: opts, Run: r, waived: map[problemKey]waiver{}, failed: map[string]string{}}
	if err := s.prepare(); err != nil {
		r.Cluster.Close()
		return nil, err
	}
	return s, nil
}

// prepare takes the steps that diff does, so that an answer can be replayed there.
func (s *sizer) prepare() (err error) {
	c := s.Cluster
	if err := errors.Join(c.Controllers.SyncDaemonSets(), c.Controllers.AddMissingReplicas(), c.Schedule(c.PodsOn(""))); err != nil {
		return err
	}
	if s.baseline, err = measureBaseline(c); err != nil {
		return err
	}
	if err := s.ApplyWhatIfs(); err != nil {
		return err
	}
	s.WarnOfInput()
	if s.catalogue, err = newCatalogue(s.Run, s.Options); err != nil {
		return err
	}
	if len(s.groups) == 0 {
		return errors.New("there is no node to size by; add the output of kubectl get nodes -o yaml, or NodePools and --types")
	}
	if len(s.demands) == 0 {
		return errors.New("there is no pod to size for; add the output of kubectl get pods -A -o yaml, or your workloads")
	}
	if s.Survive != byNode && s.Survive != SurviveNothing && s.hasOneDomain() {
		s.unsurvivable = []string{fmt.Sprintf("there is only one %s, so no answer survives its loss; this one is sized to lose a node", s.Survive)}
		s.Survive = byNode
		if s.catalogue, err = newCatalogue(s.Run, s.Options); err != nil {
			return err
		}
	}
	c.OnCycle = func(*sim.Pod, time.Duration) error {
		s.work++
		return nil
	}
	return nil
}
