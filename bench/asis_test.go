package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/pkg/simulate"
	"github.com/role-scheduler/role-scheduler/pkg/snapshot"
)

func TestAPlanReachesTheOptimumInTheFewestMoves(t *testing.T) {
	for _, room := range []bool{true, false} {
		results, err := measure(t.Context(), scenario{clusters: 100, cluster: randomCluster(room), setups: []setup{stock}, rollout: true, optimum: true, plan: true})
		require.NoError(t, err)
		r := results[0]
		assert.Positive(t, r.rolled.moves)
		assert.Equal(t, r.rolled.moves, r.mended.moves)
		assert.Zero(t, r.mended.after.moves)
	}
}

// outOfPlace is the fleet, evenly spread but for every hundredth pod, which is in another pool.
func outOfPlace(nodes, pods int) *cluster.Snapshot {
	snap := fleet(nodes, pods, 0)(0)
	pools := map[string][]*corev1.Node{}
	for _, node := range snap.Nodes {
		pools[node.Labels[roleKey]] = append(pools[node.Labels[roleKey]], node)
	}
	taken := map[string]int{}
	for i, pod := range snap.Pods {
		role := pod.Labels[roleKey]
		// A pool's nodes take the zones in turn.
		node := pools[role][taken[role]%len(pools[role])]
		taken[role]++
		if i%100 == 0 {
			node = pools["pool1"][i/100%len(pools["pool1"])]
		}
		pod.Spec.NodeName = node.Name
	}
	return snap
}

const stepVariable = "BENCH_STEP"

// BenchmarkAsIs reports the time and peak memory of plan and diff, loading included, over those of
// loading alone. Each runs in a process of its own.
func BenchmarkAsIs(b *testing.B) {
	if step, path, isChild := strings.Cut(os.Getenv(stepVariable), " "); isChild {
		takeStep(b, step, path)
		return
	}
	path := dump(b, outOfPlace(5000, 150_000), v1alpha1.SchedulerName)
	cost := func(step string) (seconds, peak float64) {
		child := exec.CommandContext(b.Context(), os.Args[0], "-test.run=^$", "-test.bench=^BenchmarkAsIs$", "-test.benchtime=1x") //nolint:gosec // It is this program.
		child.Env = append(os.Environ(), stepVariable+"="+step+" "+path)
		start := time.Now()
		output, err := child.CombinedOutput()
		require.NoError(b, err, string(output))
		match := highWaterMark.FindSubmatch(output)
		require.NotNil(b, match, "this system does not tell peak memory")
		_, err = fmt.Sscan(string(match[1]), &peak)
		require.NoError(b, err)
		return time.Since(start).Seconds(), peak
	}
	loadSeconds, loadPeak := cost("load")
	b.ReportMetric(loadSeconds, "load-s")
	b.ReportMetric(loadPeak/1024, "load-MiB")
	for _, step := range []string{"plan", "diff"} {
		seconds, peak := cost(step)
		b.ReportMetric(seconds/loadSeconds, step+"-time/load")
		b.ReportMetric(peak/loadPeak, step+"-memory/load")
	}
}

func takeStep(b *testing.B, step, path string) {
	b.Helper()
	snap, err := snapshot.Load(b.Context(), []string{path}, snapshot.Options{})
	require.NoError(b, err)
	switch step {
	case "plan":
		pods := len(snap.Pods)
		plan, err := simulate.Plan(b.Context(), snap, simulate.Options{}, simulate.PlanOptions{})
		require.NoError(b, err)
		require.Len(b, plan.Moves, pods/100)
	case "diff":
		added := newWorkload(policy.KindDeployment, "shop", "web", fleetReplicas, 100)
		added.Template.Spec.SchedulerName, added.Template.Labels[roleKey] = v1alpha1.SchedulerName, "pool0"
		change := &cluster.Snapshot{Policies: snap.Policies, Workloads: []*cluster.Manifest{added}}
		report, err := simulate.Diff(b.Context(), snap, simulate.Options{}, change, "")
		require.NoError(b, err)
		require.Equal(b, report.Before.Placed+fleetReplicas, report.After.Placed)
	}
	status, _ := os.ReadFile("/proc/self/status")
	fmt.Println(highWaterMark.FindString(string(status)))
}
