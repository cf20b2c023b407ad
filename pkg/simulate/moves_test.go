package simulate_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/role-scheduler/role-scheduler/pkg/simulate"
)

func TestPlanHeedsEachGuard(t *testing.T) {
	snap := load(t, "", cases+"moves/guards.yaml")
	want := map[string]string{
		"in-memory": "surge", "waived": "surge", "guarded": "surge", "scratch": "local-data", "on-host": "local-data", "frozen": "budget",
		"timed": "opted-out", "finishing": "opted-out", "led": "unmovable", "gang": "unmovable",
	}
	assert.Equal(t, want, verdicts(plan(t, snap, simulate.PlanOptions{})))

	want["scratch"] = "surge"
	waived := plan(t, snap, simulate.PlanOptions{DeleteEmptyDirData: true, AllowDowntime: true})
	assert.Equal(t, want, verdicts(waived))
	assert.Contains(t, waived.Moves[0].Command, " --allow-downtime --delete-emptydir-data")
}

func TestAReplacementIsSizedByItsTemplate(t *testing.T) {
	made := plan(t, load(t, "", cases+"moves/resized.yaml"), simulate.PlanOptions{})
	assert.Empty(t, made.Moves)
	require.NotEmpty(t, made.Blocked)
	assert.EqualValues(t, "no-room", made.Blocked[0].Obstacle)
}

func TestAPodWhoseSuccessorHasNoRoleStays(t *testing.T) {
	assert.Empty(t, plan(t, load(t, "", cases+"moves/role-label-dropped.yaml"), simulate.PlanOptions{}).Moves)
}

func TestAFullQuotaAllowsOnlyEvictions(t *testing.T) {
	made := plan(t, load(t, "", cases+"moves/quota-full.yaml"), simulate.PlanOptions{})
	assert.Equal(t, map[string]string{"pair": "evict", "single": "quota"}, verdicts(made))
}

func TestDrainingIsMendedOnlyIfAsked(t *testing.T) {
	snap, cordon := load(t, "", cases+"moves/cordoned.yaml"), simulate.Options{Cordons: []string{"pool=old"}}
	made, err := simulate.Plan(t.Context(), snap, cordon, simulate.PlanOptions{Fix: []string{"draining"}})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"single": "surge", "db": "downtime"}, verdicts(made))

	made, err = simulate.Plan(t.Context(), snap, cordon, simulate.PlanOptions{})
	require.NoError(t, err)
	assert.Empty(t, verdicts(made))
}

func TestACordonEvictsNothingAndTakesNoNewPod(t *testing.T) {
	input := slices.Concat(deployed("web", "100m", "", "", "a", "a", ""), []string{node("a", "", ""), node("b", "", "")})
	for cordoned, want := range map[string]map[string]int{"a": {"a": 2, "b": 1}, "b": {"a": 3}} {
		got := map[string]int{}
		for _, pod := range run(t, cluster(t, input...), simulate.Options{Cordons: []string{cordoned}}).Run(simulate.RunRoleScheduler).Pods {
			got[pod.Node]++
		}
		assert.Equal(t, want, got, cordoned)
	}
}

func TestWhatMustGoDownIsListedFirst(t *testing.T) {
	input := twoPools(deployed("big", "3", "", "", "wrong"), deployed("single", "100m", recreate, "", "wrong"))
	var obstacles []string
	for _, blocked := range plan(t, cluster(t, input...), simulate.PlanOptions{}).Blocked {
		obstacles = append(obstacles, string(blocked.Obstacle))
	}
	assert.Equal(t, []string{"downtime", "no-room"}, obstacles)
}

func TestANewPodGoesWhereItsDiskIsAttached(t *testing.T) {
	result := run(t, load(t, "", cases+"moves/disk-rollout.yaml"), simulate.Options{KeepBound: true, Rollouts: []string{"wiki"}})
	var nodes []string
	for _, pod := range result.Run(simulate.RunRoleScheduler).Pods {
		if pod.Workload == "wiki" {
			nodes = append(nodes, pod.Node)
		}
	}
	assert.Equal(t, []string{"a0"}, nodes)
}

// Argo adds these labels to the pods and to the ReplicaSet's template, but not to the Rollout's.
func TestARolloutWithStableMetadataIsMended(t *testing.T) {
	const rollout = `{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: web, uid: rollout}, spec: {replicas: 2, strategy: {STRATEGY},
  selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: SPEC}}}`
	const replicaSet = `{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: web-abc, uid: web,
  ownerReferences: [{apiVersion: argoproj.io/v1alpha1, kind: Rollout, name: web, uid: rollout, controller: true}]},
  spec: {replicas: 2, selector: {matchLabels: {app: web, rollouts-pod-template-hash: abc}}, template: {metadata: {LABELS}, spec: SPEC}}}`
	const labels = "labels: {app: web, rollouts-pod-template-hash: abc, track: stable}"
	const replica = `{apiVersion: v1, kind: Pod, metadata: {name: web-abc-N, LABELS,
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-abc, uid: web, controller: true}]}, spec: BOUND}`
	const spec = "schedulerName: role-scheduler, containers: [{name: main, image: app}]"
	for name, strategy := range map[string]string{
		"canary":     "canary: {stableMetadata: {labels: {track: stable}}}",
		"blue-green": "blueGreen: {activeMetadata: {labels: {track: stable}}}",
	} {
		t.Run(name, func(t *testing.T) {
			input := []string{rollout, replicaSet, strings.Replace(replica, "-N", "-0", 1), strings.Replace(replica, "-N", "-1", 1)}
			fill := strings.NewReplacer("STRATEGY", strategy, "LABELS", labels, "SPEC", "{"+spec+"}", "BOUND", "{nodeName: wrong, "+spec+"}")
			for i := range input {
				input[i] = fill.Replace(input[i])
			}
			made := plan(t, cluster(t, twoPools(input)...), simulate.PlanOptions{})
			assert.Empty(t, made.Blocked)
			assert.Equal(t, map[string]string{"web": "evict"}, verdicts(made))
			assert.Equal(t, []int{2, 0}, []int{made.Before.Misplaced, made.After.Misplaced})
		})
	}
}

func TestNoSurgeWhereItWouldHurt(t *testing.T) {
	const mounts = "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]"
	claim := func(modes string) []string {
		return []string{
			"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, annotations: {pv.kubernetes.io/bind-completed: 'yes'}}, spec: {volumeName: data, accessModes: [" + modes + "]}}",
			"{apiVersion: v1, kind: PersistentVolume, metadata: {name: data}, spec: {csi: {driver: disk, volumeHandle: data}, accessModes: [" + modes + "]}}",
		}
	}
	service := func(selector string) []string {
		return []string{"{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {" + selector + "}}}"}
	}
	for name, c := range map[string]struct {
		spec string
		more []string
		want string
	}{
		"a Service by app":  {"", service("app: web"), "surge"},
		"a Service by hash": {"", service("pod-template-hash: abc"), "downtime"},
		"a budget by hash": {"", []string{
			"{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {minAvailable: 1, selector: {matchLabels: {pod-template-hash: abc}}}}",
		}, "budget"},
		"a disk that is only read":   {mounts, claim("ReadOnlyMany"), "surge"},
		"a disk that may be written": {mounts, claim("ReadWriteOnce, ReadOnlyMany"), "downtime"},
	} {
		made := plan(t, cluster(t, twoPools(deployed("web", "100m", "", c.spec, "wrong"), c.more)...), simulate.PlanOptions{})
		assert.Equal(t, map[string]string{"web": c.want}, verdicts(made), name)
	}
}

func TestTheSchedulersOwnProtectionStopsNoMove(t *testing.T) {
	for written, want := range map[string]string{"pod=one; protect=karpenter.sh/do-not-disrupt": "surge", "pod=one": "opted-out"} {
		documents := deployed("web", "100m", "", "", "wrong")
		documents[1] = strings.Replace(documents[1], "labels:", `uid: one, annotations: {karpenter.sh/do-not-disrupt: "true", role-scheduler.dev/written: "`+written+`"}, labels:`, 1)
		assert.Equal(t, map[string]string{"web": want}, verdicts(plan(t, cluster(t, twoPools(documents)...), simulate.PlanOptions{})))
	}
}

func TestAPlanWarnsOfWhatNobodyMoves(t *testing.T) {
	documents := deployed("web", "100m", "", "", "a")
	released := pod("left", "100m", `annotations: {role-scheduler.dev/released: '{}'},
  ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: api, uid: api, controller: true}]`, "nodeName: a")
	made, err := simulate.Plan(t.Context(), cluster(t, append(documents, released, node("a", "", ""), node("b", "", ""))...),
		simulate.Options{Cordons: []string{"a"}}, simulate.PlanOptions{Fix: []string{"draining"}})
	require.NoError(t, err)
	assert.Regexp(t, "no policy holds these namespaces.*default", made.Input.Warnings)
	assert.Regexp(t, "in mid-move.*left", made.Input.Warnings)
}
