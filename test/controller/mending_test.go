package controller

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/pkg/snapshot"
)

const (
	atOnce  = "rebalance: {settle: 0s}"
	webRole = "roles: [{name: web, workloads: [web, worker], nodeSelectors: [{matchLabels: {pool: web}}]}]"
)

var (
	twoZones  = []string{"web-a-0", "web-a-1", "web-b-0", "web-b-1"}
	thirdZone = []string{"web-c-0", "web-c-1"}
	even      = map[string]int{"a": 4, "b": 4, "c": 4}
)

func TestMending(t *testing.T) {
	t.Parallel()
	p := startPlane(t)
	p.run(t, "Gitpod", testGitpod)
	p.run(t, "a zone returns", testAZoneReturns)
	p.run(t, "spot nodes go and return", testSpot)
	p.run(t, "what is not to be moved", testObstacles)
	p.run(t, "a status wakes no Pending pod", testStatusWakesNoPod)
	p.run(t, "the manual's task", testTheTask)
}

// installGitpod runs the example's pods where its table has them. Their templates name no scheduler, and admission is installed.
func (s *stage) installGitpod() {
	const example = "../../examples/gitpod/"
	s.Create(s.t, read(s.t, example+"nodes.yaml"))
	s.Create(s.t, []byte(strings.NewReplacer("name: gitpod", "name: "+s.namespace, "[gitpod]", "["+s.namespace+"]").Replace(string(read(s.t, example+"policy.yaml")))))
	table, err := snapshot.Load(s.t.Context(), []string{example + "nodes.yaml", example + "pods.txt"}, snapshot.Options{})
	require.NoError(s.t, err)
	nodes := map[app][]string{}
	for _, pod := range table.Pods {
		identity := policy.IdentityOf(pod)
		a := app{name: identity.Name, kind: identity.Kind, scheduler: "default-scheduler", podSpec: "tolerations: [{key: app, value: gitpod}, {key: size, value: NDv2}]"}
		if a.kind == policy.KindDaemonSet {
			a.podSpec += ", nodeSelector: {kubernetes.io/hostname: " + pod.Spec.NodeName + "}"
		}
		if a.kind != policy.KindPod {
			nodes[a] = append(nodes[a], pod.Spec.NodeName)
		}
	}
	for a, names := range nodes {
		s.place(a, names...)
	}
	s.awaitAllReady()
	s.installAdmission()
}

func testGitpod(t *testing.T, s *stage) {
	s.installGitpod()
	s.start()
	found := s.awaitStatus(func(collect *assert.CollectT, status v1alpha1.RolePolicyStatus) {
		assert.EqualValues(collect, 6, status.TotalMoves)
	})
	assert.EqualValues(t, 6, found.Misplaced)
	s.awaitQuiet()
	require.Zero(t, s.movesAsked(), "the policy has no rebalance")

	s.setPolicy("rebalance: {settle: 0s, dryRun: true}")
	assert.Len(t, s.awaitRest("DryRun").Moves, 6)
	require.Zero(t, s.movesAsked())

	s.setPolicy("rebalance: {dryRun: null}")
	s.awaitCondition(v1alpha1.ConditionSatisfied, "Satisfied")
	assert.Zero(t, s.awaitRest("NothingToMove").Misplaced)
	assert.Equal(t, 6, s.movesAsked())
	seen := s.seen()
	assert.Equal(t, map[string]int{"image-builder": 1, "image-builder-mk3": 1, "minio": 1, "ws-manager": 1, "ws-proxy": 1, "ws-scheduler": 1}, seen.stopped)
	assert.Equal(t, s.whole, seen.lowestReady)
	deployments, err := s.Client.AppsV1().Deployments(s.namespace).List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	for _, deployment := range deployments.Items {
		assert.EqualValues(t, 1, deployment.Generation, deployment.Name)
	}
	forecasts := s.events("RolePolicy", "WillMove")
	require.Len(t, forecasts, 1)
	assert.Regexp(t, `will move 6 pods from \S+ on: \d to `, forecasts[0])
	assert.Equal(t, 1, seen.mostMoving)
}

// placeOnTwoZones runs 12 replicas of web, and adds the nodes of a third zone.
func (s *stage) placeOnTwoZones() {
	s.addNodes(slices.Concat(twoZones, thirdZone)...)
	s.place(app{name: "web", cpu: "1"}, slices.Repeat(twoZones, 3)...)
	s.awaitAllReady()
}

func testAZoneReturns(t *testing.T, s *stage) {
	s.placeOnTwoZones()
	s.removeNodes(thirdZone...)
	s.setPolicy(webRole + ", rebalance: {settle: 1h}")
	s.start()
	s.awaitCondition(v1alpha1.ConditionSatisfied, "Satisfied")

	s.addNodes(thirdZone...)
	assert.Equal(t, []v1alpha1.RoleStatus{{Name: "web", Nodes: 6, Counts: v1alpha1.Counts{Pods: 12, Uneven: 1}}}, s.awaitRest("Settling").Roles)
	s.awaitMetric(`faults{fault="uneven",policy=%q,role="web"} 1`, s.namespace)
	require.Zero(t, s.movesAsked())

	s.setPolicy(atOnce)
	s.awaitShape("web", zoneOf, even)
	s.awaitRest("NothingToMove")
	assert.Equal(t, 4, s.movesAsked())
	assert.Equal(t, worst{map[string]int{"web": 12}, map[string]int{"web": 4}, 1, nil}, s.seen())
	s.awaitMetric(`moves_total{how="surge",policy=%q,reason="uneven"} 4`, s.namespace)
	for _, kind := range []string{"Deployment", "RolePolicy"} {
		notes := s.events(kind, "Moving")
		require.Len(t, notes, 4, kind)
		assert.Regexp(t, `Moving pod web-\S+ from web-[ab]-\d to web-c-\d by surge, as it is uneven`, notes[0])
		assert.Len(t, s.events(kind, "Moved"), 4, kind)
	}

	// A quiet cluster still has heartbeats.
	writes := s.writesMade()
	_, err := s.Client.CoreV1().Nodes().Patch(t.Context(), "web-a-0", types.MergePatchType,
		[]byte(`{"status": {"conditions": [{"type": "Ready", "status": "True", "lastHeartbeatTime": "2030-01-01T00:00:00Z"}]}}`), metav1.PatchOptions{}, "status")
	require.NoError(t, err)
	s.controller.Kill()
	s.dropLease(v1alpha1.ControllerName)
	s.startController()
	s.awaitMetric(`policy_satisfied{policy=%q} 1`, s.namespace)
	s.awaitQuiet()
	assert.Equal(t, writes, s.writesMade(), "nothing is written in a quiet cluster, not even by a new leader")
}

var (
	demandNodes = []string{"demand-a-0", "demand-b-0"}
	spotNodes   = []string{"spot-a-0", "spot-a-1", "spot-b-0"}
)

const (
	preferSpot = "prefer: [{matchLabels: {pool: spot}}]"
	floor      = "shares: [{nodes: {matchLabels: {pool: demand}}, atLeast: 2}]"
)

func testSpot(t *testing.T, s *stage) {
	s.addNodes(slices.Concat(demandNodes, spotNodes, []string{"demand-c-0"})...)
	s.setPolicy(fmt.Sprintf("%s, roles: [{name: web, workloads: [web], %s, %s}, {name: api, workloads: [api], %[2]s}]", atOnce, preferSpot, floor))
	s.place(app{name: "web"}, slices.Repeat(spotNodes, 2)...)
	// Zone c has no spot node, so its spread and its preference can never both be met.
	s.place(app{name: "api", podSpec: `topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone,
  whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {app: api}}}]`}, spotNodes...)
	s.awaitAllReady()
	s.start()
	s.awaitShape("web", poolOf, map[string]int{"demand": 2, "spot": 4})
	s.awaitRest("NothingToMove")
	require.Equal(t, 2, s.movesAsked(), "the floor")

	s.removeNodes(spotNodes...)
	s.awaitShape("web", poolOf, map[string]int{"demand": 6})
	s.awaitShape("api", poolOf, map[string]int{"demand": 3})
	s.addNodes(spotNodes...)
	s.awaitStatus(func(collect *assert.CollectT, status v1alpha1.RolePolicyStatus) {
		assert.EqualValues(collect, 6, status.Roles[0].Nodes)
	})
	s.awaitRest("NothingToMove")
	require.Equal(t, 2, s.movesAsked(), "a preference is not mended unasked")

	// One workload is now under its floor, and the other off spot.
	s.startWatching()
	s.setPolicy(fmt.Sprintf(`rebalance: {fix: [OffShare, Uneven, Unpreferred]}, roles: [{name: api, workloads: [api], %s},
  {name: web, workloads: [web], %[1]s, shares: [{nodes: {matchLabels: {pool: demand}}, atLeast: 2}, {nodes: {matchLabels: {pool: spot}}, atLeast: 1}]}]`, preferSpot))
	s.awaitShape("web", poolOf, map[string]int{"demand": 2, "spot": 4})
	s.awaitShape("api", poolOf, map[string]int{"spot": 3})
	s.awaitRest("NothingToMove")
	assert.Equal(t, worst{map[string]int{"web": 6, "api": 3}, map[string]int{"web": 4, "api": 3}, 1, nil}, s.seen())
	moves := slices.DeleteFunc(s.writesMade(), func(write string) bool { return !strings.HasSuffix(write, "/eviction") })
	assert.Contains(t, moves[2], "/pods/web-", "a share is mended before a preference")
}

func testObstacles(t *testing.T, s *stage) {
	s.addNodes("web-a-0", "web-b-0", "other-a-0")
	s.setPolicy(atOnce + ", " + webRoleForAll)
	s.place(app{name: "db", kind: "StatefulSet"}, "other-a-0")
	s.place(app{name: "guarded", kind: "StatefulSet"}, "other-a-0", "other-a-0")
	s.create("{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: guarded, namespace: %s}, spec: {maxUnavailable: 0, selector: {matchLabels: {app: guarded}}}}", s.namespace)
	s.place(app{name: "stock", scheduler: "default-scheduler"}, "other-a-0")
	s.place(app{name: "local", podSpec: "volumes: [{name: data, hostPath: {path: /data}}]"}, "other-a-0")
	s.place(app{name: "kept"}, "other-a-0")
	_, err := s.Client.CoreV1().Pods(s.namespace).Patch(t.Context(), s.podsOf("kept")[0].Name, types.MergePatchType,
		[]byte(`{"metadata": {"annotations": {"role-scheduler.dev/do-not-move": "true"}}}`), metav1.PatchOptions{})
	require.NoError(t, err)
	s.awaitAllReady()
	s.start()

	obstacles := map[string]string{}
	for _, blocked := range s.awaitRest("Blocked").Blocked {
		obstacles[blocked.Workload] = blocked.Obstacle
	}
	assert.Equal(t, map[string]string{"db": "downtime", "guarded": "budget", "stock": "unenforced", "local": "local-data", "kept": "opted-out"}, obstacles)
	s.awaitMetric(`blocked_pods{obstacle="budget",policy=%q} 2`, s.namespace)
	require.Zero(t, s.movesAsked())

	s.setPolicy("rebalance: {allowDowntime: true}")
	require.NoError(t, s.Client.PolicyV1().PodDisruptionBudgets(s.namespace).Delete(t.Context(), "guarded", metav1.DeleteOptions{}))
	s.awaitShape("db", poolOf, map[string]int{"web": 1})
	s.awaitShape("guarded", poolOf, map[string]int{"web": 2})
	s.awaitRest("Blocked")
	assert.Equal(t, map[string]int{"db": 1, "guarded": 2}, s.seen().stopped)
	assert.Equal(t, 1, s.seen().lowestReady["guarded"])

	for _, name := range []string{"stock", "local"} {
		s.scale(name, 0)
	}
	status := s.awaitCondition(v1alpha1.ConditionSatisfied, "Satisfied")
	assert.Equal(t, v1alpha1.Counts{Pods: 4, Accepted: 1}, status.Counts)
}

func testStatusWakesNoPod(t *testing.T, s *stage) {
	s.addNodes("web-a-0")
	s.setPolicy(webRole)
	s.createApp(app{name: "web", cpu: "100"}, 1)
	s.startScheduler()
	attempts := func() (count int32) {
		events, err := s.Client.EventsV1().Events(s.namespace).List(t.Context(), metav1.ListOptions{FieldSelector: "reason=FailedScheduling"})
		require.NoError(t, err)
		for _, event := range events.Items {
			count += ptr.Deref(event.Series, eventsv1.EventSeries{Count: 1}).Count
		}
		return count
	}
	require.Eventually(t, func() bool { return attempts() > 0 }, patience, poll)
	before := attempts()
	s.startController()
	assert.EqualValues(t, 1, s.awaitCondition(v1alpha1.ConditionSatisfied, "Pending").Pending)
	s.awaitQuiet()
	assert.Equal(t, before, attempts())

	s.setPolicy("roles: [{name: renamed, workloads: [web]}]")
	require.Eventually(t, func() bool { return attempts() > before }, patience, poll, "a new spec does")
}
