package simulate_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/pkg/simulate"
	"github.com/role-scheduler/role-scheduler/pkg/snapshot"
)

const (
	gitpod = "../../examples/gitpod/"
	cases  = "../../testdata/cases/"
)

func load(t *testing.T, namespace string, paths ...string) *snapshot.Snapshot {
	t.Helper()
	snap, err := snapshot.Load(t.Context(), paths, snapshot.Options{Namespace: namespace})
	require.NoError(t, err)
	return snap
}

func run(t *testing.T, snap *snapshot.Snapshot, opts simulate.Options) *simulate.Report {
	t.Helper()
	result, err := simulate.Run(t.Context(), snap, opts)
	require.NoError(t, err)
	return result
}

// ours returns the role-scheduler run for files of the cases folder.
func ours(t *testing.T, opts simulate.Options, files ...string) *report.RunReport {
	t.Helper()
	for i := range files {
		files[i] = cases + files[i]
	}
	return run(t, load(t, "", files...), opts).Run(simulate.RunRoleScheduler)
}

func workload(t *testing.T, run *report.RunReport, name string) report.WorkloadReport {
	t.Helper()
	i := slices.IndexFunc(run.Workloads, func(w report.WorkloadReport) bool { return w.Name == name })
	require.NotEqual(t, -1, i, "no workload %s", name)
	return run.Workloads[i]
}

// shape returns replicas per node, most first.
func shape(w report.WorkloadReport) []int {
	counts := slices.Sorted(maps.Values(w.PerNode))
	slices.Reverse(counts)
	return counts
}

func workloadsWhere(run *report.RunReport, holds func(report.Pod) bool) []string {
	var names []string
	for _, pod := range run.Pods {
		if holds(pod) {
			names = append(names, pod.Workload)
		}
	}
	return names
}

func warnings(result *simulate.Report) string { return strings.Join(result.Input.Warnings, "\n") }

func TestGitpod(t *testing.T) {
	for _, list := range []string{"pods.txt", "pods-pasted.txt"} {
		t.Run(list, func(t *testing.T) {
			result := run(t, load(t, "gitpod", gitpod+"nodes.yaml", gitpod+"policy.yaml", gitpod+list), simulate.Options{})
			assert.Equal(t, 7, result.Input.Nodes)
			assert.Equal(t, 20, result.Input.Pods)
			assert.Equal(t, list == "pods-pasted.txt", strings.Contains(warnings(result), "ws-53887044"), warnings(result))

			recorded, stock, ours := result.Run(simulate.RunRecorded), result.Run(simulate.RunStock), result.Run(simulate.RunRoleScheduler)
			assert.Equal(t, report.Summary{Placed: 20, Misplaced: 6}, recorded.Summary)
			assert.Equal(t, []string{"image-builder", "image-builder-mk3", "minio", "ws-manager", "ws-proxy", "ws-scheduler"},
				workloadsWhere(recorded, func(p report.Pod) bool { return p.Misplaced }))
			assert.Equal(t, report.Summary{Placed: 4, Pending: 16}, stock.Summary)
			assert.Len(t, workloadsWhere(stock, func(p report.Pod) bool { return strings.Contains(p.Reason, "taint") }), 16)
			assert.Equal(t, report.Summary{Placed: 20}, result.Run(simulate.RunStockRendered).Summary)
			assert.Equal(t, report.Summary{Placed: 20}, ours.Summary)
			assert.Equal(t, []int{1, 1}, shape(workload(t, ours, "openvsx-proxy")))
			assert.Equal(t, recorded.Pods[16:], ours.Pods[16:], "the DaemonSet pods and the ghost stay")
		})
	}
}

func TestGitpodOutsiders(t *testing.T) {
	snap := load(t, "gitpod", gitpod+"nodes.yaml", gitpod+"policy.yaml", gitpod+"pods.txt", gitpod+"outsiders.yaml")
	ours := run(t, snap, simulate.Options{}).Run(simulate.RunRoleScheduler)
	assert.Equal(t, report.Summary{Placed: 20, Pending: 3}, ours.Summary)
	assert.Equal(t, []string{"blog", "blog", "server"}, workloadsWhere(ours, func(p report.Pod) bool {
		return p.Namespace == "blog" && p.Role == "" && strings.Contains(p.Reason, "taint")
	}))
}

func TestSpreadCases(t *testing.T) {
	for file, test := range map[string]struct {
		workload string
		want     []int
	}{
		"fewer-nodes.yaml":         {"keystone", []int{2, 1}},
		"unequal-nodes.yaml":       {"web", []int{2, 2, 2, 2}},
		"rollout.yaml":             {"web", []int{2, 2, 1}},
		"terminating.yaml":         {"web", []int{1, 1, 1}},
		"domain-outside-role.yaml": {"web", []int{3, 2, 2}},
	} {
		t.Run(file, func(t *testing.T) {
			run := ours(t, simulate.Options{}, file)
			assert.Equal(t, test.want, shape(workload(t, run, test.workload)))
			assert.Zero(t, run.Summary.Pending+run.Summary.Misplaced+run.Summary.Uneven)
		})
	}
}

func TestScaleDownFollowsTheControllersOrder(t *testing.T) {
	scaled := ours(t, simulate.Options{KeepBound: true, Scales: []simulate.Scale{{Workload: "web", Replicas: 3}}}, "plan/scale-down.yaml")
	assert.Equal(t, map[string]int{"a": 1, "b": 1, "c": 1}, workload(t, scaled, "web").PerZone)
}

func TestPreferSpot(t *testing.T) {
	assert.Contains(t, ours(t, simulate.Options{}, "prefer-spot.yaml").Pods[0].Node, "spot-")
}

func TestTaintedSelector(t *testing.T) {
	pod := ours(t, simulate.Options{}, "tainted-selector.yaml").Pods[0]
	assert.Empty(t, pod.Node)
	assert.Contains(t, pod.Reason, "taint infra=only")
	assert.Equal(t, "infra", ours(t, simulate.Options{}, "tainted-selector.yaml", "tainted-selector-policy.yaml").Pods[0].Node)
}

func TestDedicated(t *testing.T) {
	result := run(t, load(t, "", cases+"dedicated.yaml"), simulate.Options{})
	ours := result.Run(simulate.RunRoleScheduler)
	assert.Equal(t, map[string]int{"db-1": 1}, workload(t, ours, "mysql").PerNode)
	assert.Equal(t, map[string]int{"plain": 2}, workload(t, ours, "greedy").PerNode)
	assert.Equal(t, map[string]int{"db-1": 1, "plain": 1}, workload(t, ours, "logs").PerNode)
	assert.Equal(t, report.Summary{Placed: 5, Unenforced: 1}, ours.Summary)
	assert.Equal(t, 5, result.Input.Pods)
	assert.Positive(t, result.Run(simulate.RunStock).Summary.Intruders)
	assert.Nil(t, result.Run(simulate.RunRecorded))
}
