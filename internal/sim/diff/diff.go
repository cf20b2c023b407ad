// Package diff tells what a change to a cluster makes worse, and what better.
package diff

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/internal/sim/run"
)

// Request is a change, and how to judge it. The what-ifs count as part of it.
type Request struct {
	// Apply and Delete are as kubectl takes them. Either may be nil.
	Apply, Delete *cluster.Snapshot
	// SurviveBy, if set, has outages compared too, as package survive takes them.
	SurviveBy string
	// NamespaceGiven is set where the user has said which namespace a manifest without one goes to.
	NamespaceGiven bool
	// AllowDowntime lets a drain take a workload's last ready pod.
	AllowDowntime bool
}

// Change makes a change, lets the controllers act, and compares with the cluster left alone.
func Change(ctx context.Context, snap *cluster.Snapshot, opts run.Options, request Request) (*report.ChangeReport, error) {
	request.Apply, request.Delete = run.InOneOrder(cmp.Or(request.Apply, &cluster.Snapshot{})), cmp.Or(request.Delete, &cluster.Snapshot{})
	r, err := run.AsIs(ctx, snap, opts, false)
	if err != nil {
		return nil, err
	}
	defer r.Cluster.Close()
	if err := request.check(r); err != nil {
		return nil, err
	}
	controllers := r.Cluster.Controllers
	if err := errors.Join(controllers.SyncDaemonSets(), controllers.AddMissingReplicas(), r.Cluster.Schedule(r.Cluster.PodsOn(""))); err != nil {
		return nil, err
	}
	preemptions := len(r.Cluster.Preemptions())
	before, err := measure(r, request.SurviveBy, preemptions)
	if err != nil {
		return nil, err
	}
	out := &report.ChangeReport{TypeMeta: report.TypeMeta("ChangeReport"), Before: before.summary}
	var after *state
	var latent []latentFault
	err = r.Cluster.Try(func() (err error) {
		serving, cuts, reached := servingWorkloads(r.Cluster), scaledDown(r, request), newReach(r, request)
		r.Cluster.WatchReadiness()
		if err := apply(r, request); err != nil {
			return err
		}
		r.WarnOfInput()
		if after, err = measure(r, request.SurviveBy, preemptions); err != nil {
			return err
		}
		maps.Copy(after.faults, cuts)
		out.Downtime, out.NotChecked = addDowntime(after, serving, request.AllowDowntime), notChecked(r, request)
		latent, err = findLatent(r, reached.workloads())
		return err
	})
	if err != nil {
		return nil, err
	}
	// Only now that the change is undone can we ask whether those workloads were any better off before it.
	if err := addLatent(r, before, after, latent); err != nil {
		return nil, err
	}
	for _, warning := range slices.Concat(request.Apply.Warnings, request.Delete.Warnings) {
		r.Warnings.Add("in the change: " + warning)
	}
	out.Input, out.After, out.Worse, out.Better = r.Input(), after.summary, after.exceeding(before), before.exceeding(after)
	for i := range out.Better {
		out.Better[i].Message = "no longer: " + out.Better[i].Message
	}
	return out, nil
}

// check refuses a change that cannot be made, or that is not what its author means.
func (q Request) check(r *run.Run) error {
	if len(q.Apply.Conflicts) > 0 {
		return fmt.Errorf("the change has two versions of %s; keep one", q.Apply.Conflicts[0])
	}
	if len(q.Apply.TablePods)+len(q.Apply.TableNodes)+len(q.Delete.TablePods)+len(q.Delete.TableNodes) > 0 {
		return errors.New("the change holds a kubectl table, which cannot be applied; give manifests")
	}
	if q.NamespaceGiven {
		return nil
	}
	return cmp.Or(checkNamespaces(r.Cluster, q.Apply), checkNamespaces(r.Cluster, q.Delete))
}
