// Package capacity counts how many more replicas of a workload fit.
package capacity

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/noderesources"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/input/limits"
	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
	"github.com/role-scheduler/role-scheduler/internal/sim/lookup"
	"github.com/role-scheduler/role-scheduler/internal/sim/run"
)

// usualPodLimit is the kubelet's default. A node of unknown size that takes more has no limit that we can find.
const usualPodLimit = 110

// Count adds replicas of a workload, after placement, until one finds no node.
func Count(ctx context.Context, snap *cluster.Snapshot, opts run.Options, name string) (*report.CapacityReport, error) {
	if slices.Contains(opts.Runs, report.RunRecorded) {
		return nil, errors.New("--runs: the recorded run places nothing; with no --runs, the answer is for the cluster as it is")
	}
	return run.One(ctx, snap, opts, func(r *run.Run) (*report.CapacityReport, error) {
		w, err := lookup.Scalable(r.Cluster, opts.Namespace, name)
		if err != nil {
			return nil, err
		}
		if w.Source != nil && w.Source.Template.Spec.NodeName != "" {
			return nil, errors.New("the workload's template names its node, so no scheduler has a say in how many fit")
		}
		if err := r.Play(); err != nil {
			return nil, err
		}
		result := &report.CapacityReport{
			TypeMeta: report.TypeMeta("CapacityReport"), Run: r.Name, Namespace: w.Namespace, Workload: w.Name, PerNode: map[string]int{}, Refusals: []report.Refusal{},
		}
		err = fill(r, w, result)
		r.WarnOfSharedDisk(w)
		result.Input = r.Input()
		return result, err
	})
}

func fill(r *run.Run, w *sim.Workload, result *report.CapacityReport) error {
	for _, p := range w.Replicas() {
		if p.Node() == "" {
			result.Pending++
		} else {
			result.Placed++
		}
	}
	belowLimit := limits.Pods - len(r.Cluster.Pods())
	for p, err := range r.Cluster.Controllers.NewReplicas(w) {
		r.ShowProgress("adding replicas", result.More, 0)
		if err != nil {
			return err
		}
		if refusal := r.Cluster.QuotaRefusal(p); refusal != "" {
			result.RunsOut, result.Refusals = "quota", []report.Refusal{{Reason: refusal, Nodes: len(r.Cluster.Nodes()), Shortage: true}}
			return nil
		}
		if err := r.Cluster.Place(p); err != nil {
			return err
		}
		if result.More == 0 && r.DescribePod(p).Unenforced {
			r.Warnings.Add("the count follows these workloads' role, which the cluster ignores until they name role-scheduler or are rendered", w.String())
		}
		if p.Node() == "" {
			return r.Cluster.Probe(p, func(probe *engine.Probe) error {
				countRefusals(probe, result)
				return nil
			})
		}
		result.More++
		result.PerNode[p.Node()]++
		if result.More >= belowLimit || r.WhatIfs.Unlimited.Has(p.Node()) && result.PerNode[p.Node()] > usualPodLimit {
			break
		}
	}
	result.Unbounded = true
	return nil
}

func countRefusals(probe *engine.Probe, result *report.CapacityReport) {
	nodes := map[report.Refusal]int{}
	for _, node := range probe.Nodes {
		status := probe.Filter(node)
		if status.IsSuccess() {
			continue
		}
		for _, reason := range status.Reasons() {
			nodes[report.Refusal{Reason: reason, Shortage: status.Code() == fwk.Unschedulable || status.Plugin() == noderesources.Name || status.Plugin() == names.DynamicResources}]++
		}
	}
	for refusal, count := range nodes {
		refusal.Nodes = count
		result.Refusals = append(result.Refusals, refusal)
	}
	rank := map[bool]int{true: 0, false: 1}
	slices.SortFunc(result.Refusals, func(a, b report.Refusal) int {
		return cmp.Or(rank[a.Shortage]-rank[b.Shortage], b.Nodes-a.Nodes, cmp.Compare(a.Reason, b.Reason))
	})
	if len(result.Refusals) > 0 && result.Refusals[0].Shortage {
		result.RunsOut = strings.NewReplacer("Insufficient ", "", "Too many pods", "pods", "cannot allocate all claims", "devices").Replace(result.Refusals[0].Reason)
	}
}
