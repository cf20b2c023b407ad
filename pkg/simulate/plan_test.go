package simulate_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/role-scheduler/role-scheduler/pkg/simulate"
	"github.com/role-scheduler/role-scheduler/pkg/snapshot"
)

// recreate keeps a Deployment from surging.
const recreate = "strategy: {type: Recreate}"

func plan(t *testing.T, snap *snapshot.Snapshot, asked simulate.PlanOptions) *simulate.MovePlan {
	t.Helper()
	made, err := simulate.Plan(t.Context(), snap, simulate.Options{}, asked)
	require.NoError(t, err)
	return made
}

// verdicts returns, by workload, how it moves or why it stays.
func verdicts(made *simulate.MovePlan) map[string]string {
	byWorkload := map[string]string{}
	for _, move := range made.Moves {
		byWorkload[move.Workload] = string(move.How)
	}
	for _, blocked := range made.Blocked {
		byWorkload[blocked.Workload] = string(blocked.Obstacle)
	}
	return byWorkload
}

// deployed returns a Deployment for role-scheduler, and a running pod of it on each of the nodes.
func deployed(name, cpu, outer, spec string, nodes ...string) []string {
	spec = "schedulerName: role-scheduler, " + spec
	documents := []string{controller("Deployment", name, cpu, fmt.Sprintf("replicas: %d, %s", len(nodes), outer), spec)}
	metadata := fmt.Sprintf(`labels: {app: %s, pod-template-hash: abc},
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: %[1]s-abc, uid: %[1]s, controller: true}]`, name)
	for i, node := range nodes {
		documents = append(documents, pod(fmt.Sprint(name, "-abc-", i), cpu, metadata, fmt.Sprintf("nodeName: %q, %s", node, spec)))
	}
	return documents
}

// twoPools has a node in the role of all workloads, and one outside.
func twoPools(more ...[]string) []string {
	return append(slices.Concat(more...), node("right", "pool: right", ""), node("wrong", "", ""),
		roles(`{name: r, workloads: ["*"], nodeSelectors: [{matchLabels: {pool: right}}]}`))
}

func TestPlanForGitpod(t *testing.T) {
	snap := load(t, "gitpod", gitpod+"nodes.yaml", gitpod+"policy.yaml", gitpod+"pods.txt")
	var misplaced, moved []string
	for _, pod := range run(t, snap, simulate.Options{}).Run(simulate.RunRecorded).Pods {
		if pod.Misplaced {
			misplaced = append(misplaced, pod.Name+" by surge")
		}
	}
	made := plan(t, snap, simulate.PlanOptions{})
	for _, move := range made.Moves {
		moved = append(moved, move.Pod+" by "+string(move.How))
	}
	assert.Len(t, moved, 6)
	assert.ElementsMatch(t, misplaced, moved)
	assert.Empty(t, made.Blocked)
	assert.Equal(t, []int{6, 0}, []int{made.Before.Misplaced, made.After.Misplaced})
	assert.NotEmpty(t, made.Assumes)
}

func TestPlanAfterAZoneReturns(t *testing.T) {
	snap := load(t, "", cases+"plan/zone-returns.yaml")
	made := plan(t, snap, simulate.PlanOptions{})
	var moves []string
	for _, move := range made.Moves {
		moves = append(moves, strings.Join([]string{string(move.How), move.From, move.To, string(move.Reason)}, " "))
		assert.Equal(t, fmt.Sprintf("rolectl move -n %s %s --from %s --how surge", move.Namespace, move.Pod, move.From), move.Command)
	}
	assert.Equal(t, []string{"surge a0 c0 uneven", "surge b0 c0 uneven"}, moves)
	assert.False(t, made.More)

	short := plan(t, snap, simulate.PlanOptions{MaxMoves: 1})
	assert.Equal(t, made.Moves[:1], short.Moves)
	assert.True(t, short.More)
	assert.Empty(t, plan(t, snap, simulate.PlanOptions{Fix: []string{"misplaced"}}).Moves)
}

func TestPlanNamesEachObstacle(t *testing.T) {
	snap := load(t, "", cases+"plan/obstacles.yaml")
	want := map[string]string{
		"pair": "surge", "single": "surge", "db": "downtime", "stock": "unenforced", "huge": "no-room",
		"pinned": "opted-out", "quorum": "budget", "bare": "unmovable",
	}
	assert.Equal(t, want, verdicts(plan(t, snap, simulate.PlanOptions{})))

	want["db"], want["stock"] = "evict", "surge"
	assert.Equal(t, want, verdicts(plan(t, snap, simulate.PlanOptions{AllowDowntime: true, Adopted: true})))
}

func TestPlanNamesAContradiction(t *testing.T) {
	made := plan(t, load(t, "", cases+"plan/contradiction.yaml"), simulate.PlanOptions{})
	assert.Empty(t, made.Moves)
	require.NotEmpty(t, made.Blocked)
	assert.Contains(t, made.Blocked[0].Message, "its own nodeSelector excludes")
}

func TestPlanTakesNoServiceDown(t *testing.T) {
	const claim = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`
	const volume = `{apiVersion: v1, kind: PersistentVolume, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: disk, volumeHandle: h}}}`
	bound := strings.Replace(claim, "{name: data}, spec: {", `{name: data, annotations: {pv.kubernetes.io/bind-completed: "yes"}}, spec: {volumeName: data, `, 1)
	mounting := deployed("db", "100m", "", "volumes: [{name: d, persistentVolumeClaim: {claimName: data}}]", "wrong", "wrong")
	lost := strings.Replace(node("lost", "pool: right", "unschedulable: true"), "status: {", "status: {conditions: [{type: Ready, status: Unknown}], ", 1)
	unready := deployed("db", "100m", "", "", "wrong", "wrong")
	unready[2] = withStatus(unready[2], `phase: Running, conditions: [{type: Ready, status: "False"}]`)
	for name, test := range map[string]struct {
		input []string
		want  string
	}{
		"a surge":                       {deployed("db", "100m", "", "", "wrong"), "surge"},
		"Recreate":                      {deployed("db", "100m", recreate, "", "wrong"), "downtime"},
		"no surge":                      {deployed("db", "100m", "strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}", "", "wrong"), "downtime"},
		"a disk for one node":           {append(deployed("db", "100m", "", "volumes: [{name: d, persistentVolumeClaim: {claimName: data}}]", "wrong"), claim), "downtime"},
		"an unknown claim":              {deployed("db", "100m", "", "volumes: [{name: d, persistentVolumeClaim: {claimName: data}}]", "wrong"), "downtime"},
		"a host's folder":               {deployed("db", "100m", "", "volumes: [{name: d, hostPath: {path: /data}}]", "wrong", "wrong"), "local-data"},
		"a critical pod":                {deployed("db", "100m", "", "priorityClassName: system-cluster-critical", "wrong", "wrong"), "unmovable"},
		"a device":                      {deployed("db", "100m", "", "resourceClaims: [{name: gpu, resourceClaimTemplateName: gpu}]", "wrong", "wrong"), "unmovable"},
		"a pause":                       {deployed("db", "100m", "paused: true", "", "wrong", "wrong"), "busy"},
		"an unready replica":            {unready, "busy"},
		"a pending replica":             {deployed("db", "100m", "", "", "wrong", "wrong", ""), "busy"},
		"a budget":                      {append(deployed("db", "100m", "", "", "wrong", "wrong"), budget("b", "minAvailable: 1")), "surge"},
		"a budget and no surge":         {append(deployed("db", "100m", recreate, "", "wrong", "wrong"), budget("b", "minAvailable: 1")), "evict"},
		"a closed budget":               {append(deployed("db", "100m", "", "", "wrong", "wrong"), budget("b", "maxUnavailable: 0")), "budget"},
		"a volume that may be anywhere": {mounting, "unmovable"},
		"a disk that both use":          {slices.Concat(mounting, []string{bound, volume}), "unmovable"},
		"a sibling on a lost node":      {append(deployed("db", "100m", "", "", "wrong", "lost"), lost), "busy"},
		"a victim": {append(deployed("db", "1500m", "", "priority: 9", "wrong"),
			pod("low", "1", "", "nodeName: right, priority: 0")), "no-room"},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, map[string]string{"db": test.want}, verdicts(plan(t, cluster(t, twoPools(test.input)...), simulate.PlanOptions{})))
		})
	}
}

func TestABudgetThatWaitsForAnotherWorkloadMakesItBusy(t *testing.T) {
	const shared = `{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: all}, spec: {maxUnavailable: 1, selector: {}}}`
	other := deployed("other", "100m", "", "", "right")
	other[1] = withStatus(other[1], `phase: Running, conditions: [{type: Ready, status: "False"}]`)
	made := plan(t, cluster(t, twoPools(deployed("db", "100m", recreate, "", "wrong", "wrong"), other, []string{shared})...), simulate.PlanOptions{})
	assert.Equal(t, map[string]string{"db": "busy"}, verdicts(made))
}

// A pod that is stopping still holds its room and its zone, and the scheduler does not wait for it.
func TestAMovePreemptsNoPodWhileTheOldOneStops(t *testing.T) {
	const apart = `priority: 9, affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, labelSelector: {matchLabels: {app: db}}}]}}`
	role := roles(`{name: r, workloads: [db], nodeSelectors: [{matchLabels: {pool: right}}]}`)
	nodes := []string{role, node("wrong", "zone: a", ""), node("a", "pool: right, zone: a", ""), node("b", "pool: right, zone: b", ""), node("full", "pool: right, zone: c", "")}
	for name, db := range map[string][]string{
		"an eviction": deployed("db", "1500m", recreate, apart, "wrong", "b"),
		"a surge":     deployed("db", "1500m", "", apart, "wrong", "b"),
	} {
		t.Run(name, func(t *testing.T) {
			made := plan(t, cluster(t, slices.Concat(nodes, db, []string{pod("low", "1", "", "nodeName: full, priority: 0")})...), simulate.PlanOptions{})
			assert.Empty(t, made.Moves)
			require.Len(t, made.Blocked, 1)
			assert.Contains(t, made.Blocked[0].Message, "preempt")
		})
	}
}

func TestAPendingPodKeepsItsClaimToRoom(t *testing.T) {
	made := plan(t, cluster(t, twoPools(deployed("db", "1500m", "", "", "wrong"), deployed("waiting", "1", "", "", ""))...), simulate.PlanOptions{})
	assert.Equal(t, map[string]string{"db": "no-room"}, verdicts(made))
	assert.Contains(t, made.Blocked[0].Message, "500m cpu")
}

func TestPlanMendsPreferenceOnlyIfAsked(t *testing.T) {
	snap := cluster(t, append(deployed("web", "100m", "", "", "b"), node("a", "pool: spot", ""), node("b", "", ""),
		roles(`{name: r, workloads: [web], prefer: [{matchLabels: {pool: spot}}]}`))...)
	assert.Empty(t, plan(t, snap, simulate.PlanOptions{}).Moves)
	moves := plan(t, snap, simulate.PlanOptions{Fix: []string{"unpreferred"}}).Moves
	require.Len(t, moves, 1)
	assert.Equal(t, "unpreferred to a", string(moves[0].Reason)+" to "+moves[0].To)
}

func TestPlanLeavesAChaseAlone(t *testing.T) {
	term := func(kind, app string) string {
		return fmt.Sprintf(`affinity: {%s: {preferredDuringSchedulingIgnoredDuringExecution: [
  {weight: 100, podAffinityTerm: {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: %s}}}}]}}`, kind, app)
	}
	input := slices.Concat(deployed("cat", "100m", "", term("podAffinity", "mouse"), "a"), deployed("mouse", "100m", "", term("podAntiAffinity", "cat"), "a"),
		[]string{node("a", "", ""), node("b", "", ""), roles(`{name: r, workloads: ["*"]}`)})
	made := plan(t, cluster(t, input...), simulate.PlanOptions{Fix: []string{"uneven", "unpreferred"}})
	assert.False(t, made.More)
	assert.LessOrEqual(t, len(made.Moves), 1)
}

func TestPlanRefusesBadOptionsAndStopsWhenAsked(t *testing.T) {
	snap := load(t, "", cases+"plan/zone-returns.yaml")
	_, err := simulate.Plan(t.Context(), snap, simulate.Options{}, simulate.PlanOptions{Fix: []string{"unevn"}})
	require.ErrorContains(t, err, "uneven")

	stopped, stop := context.WithCancel(t.Context())
	stop()
	_, err = simulate.Plan(stopped, snap, simulate.Options{}, simulate.PlanOptions{})
	require.ErrorIs(t, err, context.Canceled)
}
