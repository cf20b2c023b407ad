package main

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/pkg/simulate"
	"github.com/role-scheduler/role-scheduler/pkg/snapshot"
)

// dump writes a cluster as kubectl would, with its pods naming the given scheduler.
func dump(b *testing.B, snap *cluster.Snapshot, schedulerName string) string {
	b.Helper()
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	for _, node := range snap.Nodes {
		node.APIVersion, node.Kind = "v1", "Node"
		require.NoError(b, encoder.Encode(node))
	}
	for _, pod := range snap.Pods {
		pod.APIVersion, pod.Kind, pod.Spec.SchedulerName = "v1", "Pod", schedulerName
		require.NoError(b, encoder.Encode(pod))
	}
	for _, p := range snap.Policies {
		p.APIVersion, p.Kind = v1alpha1.SchemeGroupVersion.String(), "RolePolicy"
		require.NoError(b, encoder.Encode(p))
	}
	path := filepath.Join(b.TempDir(), "cluster.json")
	require.NoError(b, os.WriteFile(path, text.Bytes(), 0o600))
	return path
}

func cpuTime(b *testing.B, work func()) time.Duration {
	b.Helper()
	used := func() time.Duration {
		var usage syscall.Rusage
		require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	runtime.GC()
	before := used()
	work()
	return used() - before
}

// question is one of simulate's commands.
type question func(context.Context, *snapshot.Snapshot) error

func errorOf[T any](_ T, err error) error { return err }

// BenchmarkSimulateGrowth reports how much more CPU time each command takes, loading included, for
// a fleet of 500 nodes and 10,000 pods than for a tenth of that.
func BenchmarkSimulateGrowth(b *testing.B) {
	ours := simulate.Options{Runs: []string{simulate.RunRecorded, simulate.RunRoleScheduler}}
	rolling := ours
	rolling.Rollouts = []string{"*"}
	for _, command := range []struct {
		name string
		ask  question
	}{
		{"run", func(ctx context.Context, s *snapshot.Snapshot) error { return errorOf(simulate.Run(ctx, s, ours)) }},
		{"rollout", func(ctx context.Context, s *snapshot.Snapshot) error { return errorOf(simulate.Run(ctx, s, rolling)) }},
		{"explain", func(ctx context.Context, s *snapshot.Snapshot) error {
			return errorOf(simulate.Explain(ctx, s, simulate.Options{}, "service8"))
		}},
		{"capacity", func(ctx context.Context, s *snapshot.Snapshot) error {
			return errorOf(simulate.Capacity(ctx, s, simulate.Options{}, "service8"))
		}},
		{"survive", func(ctx context.Context, s *snapshot.Snapshot) error {
			return errorOf(simulate.Survive(ctx, s, simulate.Options{}, "node"))
		}},
	} {
		b.Run(command.name, func(b *testing.B) {
			cost := func(path string) time.Duration {
				return cpuTime(b, func() {
					snap, err := snapshot.Load(b.Context(), []string{path}, snapshot.Options{})
					require.NoError(b, err)
					require.NoError(b, command.ask(b.Context(), snap))
				})
			}
			small, large := dump(b, fleet(50, 1000, 0)(0), v1alpha1.SchedulerName), dump(b, fleet(500, 10_000, 0)(0), v1alpha1.SchedulerName)
			var smallCost, largeCost time.Duration
			for b.Loop() {
				smallCost, largeCost = smallCost+cost(small), largeCost+cost(large)
			}
			b.ReportMetric(largeCost.Seconds()/smallCost.Seconds(), "times")
			b.ReportMetric(largeCost.Seconds()/float64(b.N), "large-cpu-s")
		})
	}
}

func BenchmarkCapacityOf500EmptyNodes(b *testing.B) {
	snap := withTerms(500, 0, fleetReplicas, addAntiAffinity)(0)
	for b.Loop() {
		report, err := simulate.Capacity(b.Context(), snap, simulate.Options{}, "service0")
		require.NoError(b, err)
		b.ReportMetric(float64(report.More), "replicas")
	}
}
