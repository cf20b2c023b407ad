// Package diff tells what a change to a cluster makes worse, and what better.
package diff

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/internal/sim/run"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// Change applies a change as kubectl apply would, with the what-ifs, and lets the controllers act.
// Unless surviveBy is empty, it also compares outages, as package survive takes them. change may be nil.
func Change(ctx context.Context, snap *cluster.Snapshot, opts run.Options, change *cluster.Snapshot, surviveBy string) (*report.ChangeReport, error) {
	change = run.InOneOrder(cmp.Or(change, &cluster.Snapshot{}))
	if len(change.Conflicts) > 0 {
		return nil, fmt.Errorf("the change has two versions of %s; keep one", change.Conflicts[0])
	}
	if len(change.TablePods)+len(change.TableNodes) > 0 {
		return nil, errors.New("the change holds a kubectl table, which cannot be applied; give manifests")
	}
	r, err := run.AsIs(ctx, snap, opts, false)
	if err != nil {
		return nil, err
	}
	defer r.Cluster.Close()
	if err := errors.Join(r.Cluster.Controllers.SyncDaemonSets(), r.Cluster.Schedule(r.Cluster.PodsOn(""))); err != nil {
		return nil, err
	}
	preemptions := len(r.Cluster.Preemptions())
	before, err := measure(r, surviveBy, preemptions)
	if err != nil {
		return nil, err
	}
	var after *state
	var unreplaceable map[*sim.Pod]string
	err = r.Cluster.Try(func() (err error) {
		if err := apply(r, change); err != nil {
			return err
		}
		r.WarnOfInput()
		after, err = measure(r, surviveBy, preemptions)
		if err == nil {
			unreplaceable, err = unreplaceablePods(r)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	// Only now that the change is undone can we ask whether those pods were any better off before it.
	if err := addUnreplaceable(r, after, unreplaceable); err != nil {
		return nil, err
	}
	for _, warning := range change.Warnings {
		r.Warnings.Add("in the change: " + warning)
	}
	out := &report.ChangeReport{TypeMeta: report.TypeMeta("ChangeReport"), Input: r.Input(), Before: before.summary, After: after.summary}
	out.Worse, out.Better, out.NotChecked = after.exceeding(before), before.exceeding(after), notChecked(snap, change)
	for i := range out.Better {
		out.Better[i].Message = "no longer: " + out.Better[i].Message
	}
	return out, nil
}

// notChecked names the change's custom resources, and its workloads for a scheduler that may not exist.
func notChecked(snap, change *cluster.Snapshot) []string {
	var parts []string
	for _, resource := range change.Operated {
		parts = append(parts, resource+" has its pods made by an operator")
	}
	schedulers := sets.New("", corev1.DefaultSchedulerName, v1alpha1.SchedulerName)
	for _, pod := range snap.Pods {
		if pod.Spec.NodeName != "" {
			schedulers.Insert(pod.Spec.SchedulerName)
		}
	}
	for _, w := range change.Workloads {
		if name := w.Template.Spec.SchedulerName; !schedulers.Has(name) {
			parts = append(parts, fmt.Sprintf("%s %s/%s names scheduler %q, which has placed no pod here%s",
				w.Kind, w.Namespace, w.Name, name, message.Hint(name, sets.List(schedulers))))
		}
	}
	slices.Sort(parts)
	return parts
}
