package simulate_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/pkg/simulate"
	"github.com/role-scheduler/role-scheduler/pkg/snapshot"
)

func diff(t *testing.T, snap, change *snapshot.Snapshot, opts simulate.Options, surviveBy string) *simulate.ChangeReport {
	t.Helper()
	result, err := simulate.Diff(t.Context(), snap, opts, change, surviveBy)
	require.NoError(t, err)
	return result
}

func listed(differences []report.Difference) string {
	var parts []string
	for _, d := range differences {
		parts = append(parts, strings.TrimSuffix(fmt.Sprint(d.Workload, " ", d.Type, " ", d.Pods), " 0"))
	}
	return strings.Join(parts, ", ")
}

func TestDiffCases(t *testing.T) {
	snap := load(t, "", cases+"diff/cluster.yaml")
	for file, want := range map[string]string{
		"same.yaml":          "",
		"more-replicas.yaml": "web pending 2",
		"larger-pods.yaml":   "web pending 1, web stalled",
		"misspelt-pool.yaml": "web misplaced 2, web unreplaceable 2",
	} {
		result := diff(t, snap, load(t, "", cases+"diff/"+file), simulate.Options{}, "")
		assert.Equal(t, want, listed(result.Worse), file)
		assert.Empty(t, result.Better, file)
		assert.Equal(t, 1, result.Before.Pending, file)
	}
}

func TestDiffAppliesAsKubectlWould(t *testing.T) {
	const ours = "schedulerName: role-scheduler"
	// The one node of the role is full.
	snap := cluster(t, twoPools(deployed("web", "1", "", "", "right", "right"))...)
	web := func(outer, spec string) string { return controller("Deployment", "web", "1", outer, spec) }
	for name, test := range map[string]struct{ manifest, want string }{
		"the same after defaults":         {web("replicas: 2", "restartPolicy: Always, dnsPolicy: ClusterFirst, "+ours), ""},
		"no count":                        {web("", ours), ""},
		"fewer":                           {web("replicas: 1", ours), ""},
		"more":                            {web("replicas: 5", ours), "web pending 3"},
		"a new image":                     {strings.Replace(web("", ours), "image: app", "image: app2", 1), "web pending 1, web stalled"},
		"a field that no scheduler reads": {web("", "hostname: x, "+ours), "web pending 1, web stalled"},
		"a new image by Recreate":         {strings.Replace(web("strategy: {type: Recreate}", ours), "image: app", "image: app2", 1), ""},
		"a new workload":                  {controller("Deployment", "api", "1", "replicas: 2", ours), "api pending 2"},
		"one that ignores its role":       {controller("Deployment", "api", "1", "", ""), "api misplaced 1, api unenforced 1"},
		"an autoscaler": {`{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web},
  spec: {minReplicas: 4, maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}`, "web pending 2"},
		"a bare pod": {pod("bare", "1", "", ours), "bare pending 1"},
		"a priority": {controller("Deployment", "api", "1", "", "priorityClassName: system-cluster-critical, "+ours), "web pending 1, web preempted 1"},
	} {
		t.Run(name, func(t *testing.T) {
			result := diff(t, snap, cluster(t, test.manifest), simulate.Options{}, "")
			assert.Equal(t, test.want, listed(result.Worse))
			if name == "no count" {
				assert.Equal(t, result.Before, result.After)
			}
		})
	}
}

func TestDiffTellsWhatGetsBetter(t *testing.T) {
	snap := cluster(t, twoPools(deployed("web", "1", "", "", "right", "right", ""))...)
	result := diff(t, snap, nil, simulate.Options{AddNodes: []simulate.NodeAddition{{Like: "right", Count: 1}}}, "")
	assert.Empty(t, result.Worse)
	assert.Equal(t, "web pending 1", listed(result.Better))
}

func TestDiffComparesOutages(t *testing.T) {
	zones := []string{node("a", "topology.kubernetes.io/zone: a", ""), node("b", "topology.kubernetes.io/zone: b", "")}
	snap := cluster(t, slices.Concat(zones, deployed("web", "100m", "", "", "a", "b"), deployed("lone", "100m", "", "", "a"))...)
	change := cluster(t, controller("Deployment", "web", "100m", "replicas: 1", "schedulerName: role-scheduler"))
	assert.Empty(t, diff(t, snap, change, simulate.Options{}, "").Worse)
	assert.Equal(t, "web outage 1", listed(diff(t, snap, change, simulate.Options{}, "zone").Worse), "lone did not survive before either")
}

func TestDiffIsTheSameInAnyOrder(t *testing.T) {
	input := twoPools(deployed("web", "500m", "", "", "right", "wrong"))
	change := []string{
		controller("Deployment", "a", "1", "", "schedulerName: role-scheduler"), controller("Deployment", "b", "1", "", "schedulerName: role-scheduler"),
	}
	forwards := diff(t, cluster(t, input...), cluster(t, change...), simulate.Options{}, "")
	slices.Reverse(input)
	slices.Reverse(change)
	require.NotEmpty(t, forwards.Worse)
	assert.Equal(t, forwards.Worse, diff(t, cluster(t, input...), cluster(t, change...), simulate.Options{}, "").Worse)
}

func TestGoingDownIsWorseThanStrandingAPod(t *testing.T) {
	zones := []string{node("a", "topology.kubernetes.io/zone: a", ""), node("b", "topology.kubernetes.io/zone: b", "")}
	snap := cluster(t, append(zones, deployed("web", "1500m", "", "", "a", "b")...)...)
	change := cluster(t, controller("Deployment", "web", "1500m", "replicas: 1", "schedulerName: role-scheduler"))
	worse := diff(t, snap, change, simulate.Options{}, "zone").Worse
	require.Len(t, worse, 1)
	assert.Contains(t, worse[0].Message, "loses every replica")
}

func TestDiffSaysWhatItCannotCheck(t *testing.T) {
	snap := cluster(t, node("a", "", ""))
	result := diff(t, snap, cluster(t, controller("Deployment", "web", "1", "", "schedulerName: role-schedular")), simulate.Options{}, "")
	require.Len(t, result.NotChecked, 1)
	assert.Contains(t, result.NotChecked[0], `did you mean "role-scheduler"`)

	twice := cluster(t, controller("Deployment", "web", "1", "", ""), controller("Deployment", "web", "2", "", ""))
	_, err := simulate.Diff(t.Context(), snap, simulate.Options{}, twice, "")
	require.ErrorContains(t, err, "two versions of Deployment default/web")
}
