package controller

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/test/controlplane"
)

// withFault runs a test on a cluster that needs four evictions of web, and two of worker. It then checks
// what no fault may bring about. Two bystanders are as uneven: one's policy has no rebalance, and one has no policy.
func (p *plane) withFault(t *testing.T, name string, test func(*testing.T, *stage)) {
	t.Helper()
	p.run(t, name, func(t *testing.T, s *stage) {
		s.noSurge = true
		for _, bystander := range []string{"unasked", "outside"} {
			s.create("{apiVersion: v1, kind: Namespace, metadata: {name: %s-%s}}", s.namespace, bystander)
			s.place(app{name: bystander, namespace: s.namespace + "-" + bystander}, "web-a-0", "web-a-0")
		}
		s.create("{apiVersion: role-scheduler.dev/v1alpha1, kind: RolePolicy, metadata: {name: unasked}, spec: {namespaces: [%s-unasked], roles: [{name: all, workloads: ['*']}]}}", s.namespace)
		// No policy holds the namespace, so the label names no role, and no status counts the pod.
		s.create(`{apiVersion: v1, kind: Pod, metadata: {name: labelled, namespace: %s-outside, labels: {app: labelled, role-scheduler.dev/role: gone}},
  spec: {nodeName: web-a-0, containers: [{name: main, image: "app:1"}]}}`, s.namespace)
		s.place(app{name: "worker"}, "web-a-0", "web-a-0", "web-a-0")
		s.create("{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web, namespace: %s}, spec: {minAvailable: 11, selector: {matchLabels: {app: web}}}}", s.namespace)
		s.placeOnTwoZones()
		s.setPolicy(atOnce + ", " + webRole)

		test(t, s)

		seen := s.seen()
		assert.GreaterOrEqual(t, seen.lowestReady["web"], 11)
		assert.GreaterOrEqual(t, seen.lowestReady["worker"], 2)
		assert.LessOrEqual(t, seen.mostMoving, 1)
		assert.Zero(t, seen.stopped["unasked"]+seen.stopped["outside"])
	})
}

// assertMended waits for the end, which no fault may make cost another pod.
func (s *stage) assertMended() {
	s.t.Helper()
	s.awaitShape("web", zoneOf, even)
	s.awaitShape("worker", zoneOf, map[string]int{"a": 1, "b": 1, "c": 1})
	s.awaitRest("NothingToMove")
	assert.Equal(s.t, map[string]int{"web": 4, "worker": 2}, s.seen().stopped)
}

func (s *stage) assertStopsAfter(evictions int, reason string) v1alpha1.RolePolicyStatus {
	s.t.Helper()
	status := s.awaitRest(reason)
	seen := s.seen()
	assert.Equal(s.t, evictions, seen.stopped["web"]+seen.stopped["worker"])
	return status
}

func (s *stage) awaitExit() {
	s.t.Helper()
	require.Eventually(s.t, s.controller.Exited, patience, poll)
}

func TestFaultsOfTheController(t *testing.T) {
	t.Parallel()
	p := startPlane(t)
	p.withFault(t, "killed before and after an eviction", func(t *testing.T, s *stage) {
		s.onMove(2, controlplane.Refused, func() { s.controller.Kill() })
		s.start("--backoff=30s")
		s.awaitExit()
		s.dropLease(v1alpha1.ControllerName)
		s.onMove(3, controlplane.AnswerLost, func() {
			s.neverReady.Store(true)
			s.controller.Kill()
		})
		s.startController("--backoff=30s")
		s.awaitExit()
		s.dropLease(v1alpha1.ControllerName)
		s.startController("--backoff=30s")
		s.awaitMetric(`moves_in_flight{policy=%q} 1`, s.namespace)
		assert.Len(t, s.assertStopsAfter(2, "Moving").InFlight, 1)
		s.neverReady.Store(false)
		s.assertMended()
	})
	p.withFault(t, "its lease is taken", func(t *testing.T, s *stage) {
		s.onMove(1, controlplane.NoFault, func() {
			_, err := s.Client.CoordinationV1().Leases(home).Patch(t.Context(), v1alpha1.ControllerName, types.MergePatchType,
				[]byte(`{"spec": {"holderIdentity": "another", "leaseDurationSeconds": 3600}}`), metav1.PatchOptions{})
			assert.NoError(t, err)
		})
		s.start()
		s.awaitExit()
		assert.Equal(t, 1, s.movesAsked())
		s.dropLease(v1alpha1.ControllerName)
		s.startController()
		s.assertMended()
	})
	p.withFault(t, "it loses its watches, and then the API server", func(t *testing.T, s *stage) {
		s.onMove(1, controlplane.NoFault, func() { s.setPolicy("rebalance: {settle: 1h}") })
		s.start("--leader-elect=false")
		s.assertStopsAfter(1, "Settling")
		s.refuse(func(r *http.Request) bool { return r.URL.Path == "/api/v1/nodes" && r.URL.Query().Has("watch") })
		s.front.Disconnect()
		s.setPolicy(atOnce)
		s.assertStopsAfter(1, "StaleCache")

		s.onMove(2, controlplane.AnswerLost, func() { s.refuse(func(*http.Request) bool { return true }) })
		s.refuse(nil)
		require.Eventually(t, func() bool { return s.seen().stopped["web"]+s.seen().stopped["worker"] == 2 }, patience, poll)
		s.front.Disconnect()
		s.awaitQuiet()
		s.refuse(nil)
		s.assertMended()
	})
	p.withFault(t, "the scheduler is down", func(_ *testing.T, s *stage) {
		s.startWatching()
		s.startController()
		s.assertStopsAfter(0, "SchedulerDown")
		s.onMove(2, controlplane.NoFault, func() { s.scheduler.Kill() })
		s.startScheduler()
		require.Eventually(s.t, s.scheduler.Exited, patience, poll)
		s.assertStopsAfter(2, "Moving")
		s.dropLease(v1alpha1.SchedulerName)
		s.startScheduler()
		s.assertMended()
	})
}

func TestFaultsOfTheCluster(t *testing.T) {
	t.Parallel()
	p := startPlane(t)
	p.withFault(t, "another pod takes the room", func(t *testing.T, s *stage) {
		s.onMove(1, controlplane.NoFault, func() {
			for _, node := range thirdZone {
				s.create(`{apiVersion: v1, kind: Pod, metadata: {name: %s, namespace: %s-outside}, spec: {nodeName: %[1]s,
  containers: [{name: main, image: "app:1", resources: {requests: {cpu: 7500m}}}]}}`, node, s.namespace)
			}
		})
		s.start()
		s.awaitShape("worker", zoneOf, map[string]int{"a": 1, "b": 1, "c": 1})
		status := s.awaitRest("NothingToMove")
		assert.Equal(t, map[string]int{"web": 1, "worker": 2}, s.seen().stopped)
		assert.NotNil(t, status.History[0].BackoffUntil)
		notes := s.events("Deployment", "BackingOff")
		require.Len(t, notes, 1)
		assert.Regexp(t, `landed on web-[ab]-\d and not on web-c-\d`, notes[0])
	})
	p.withFault(t, "a replacement never gets ready", func(t *testing.T, s *stage) {
		s.neverReady.Store(true)
		s.start("--ready-timeout=10s", "--backoff=1h")
		assert.Contains(t, s.assertStopsAfter(1, "Stuck").InFlight[0].Stuck, "has not got ready in 10s")
		assert.Len(t, s.events("Deployment", "BackingOff"), 1)
		s.awaitMetric(`backoffs_total{cause="not-ready",policy=%q} 1`, s.namespace)

		s.neverReady.Store(false)
		s.awaitShape("worker", zoneOf, map[string]int{"a": 1, "b": 1, "c": 1})
		s.awaitRest("BackingOff")
		assert.Equal(t, map[string]int{"web": 1, "worker": 2}, s.seen().stopped)
	})
	p.withFault(t, "a budget tightens", func(t *testing.T, s *stage) {
		setBudget := func(patch string) {
			_, err := s.Client.PolicyV1().PodDisruptionBudgets(s.namespace).Patch(t.Context(), "web", types.MergePatchType, []byte(patch), metav1.PatchOptions{})
			assert.NoError(t, err)
		}
		s.onMove(1, controlplane.NoFault, func() { setBudget(`{"spec": {"minAvailable": 12}}`) })
		s.start("--backoff=30s")
		s.awaitShape("worker", zoneOf, map[string]int{"a": 1, "b": 1, "c": 1})
		status := s.assertStopsAfter(2, "Blocked")
		assert.Equal(t, "budget", status.Blocked[0].Obstacle)
		assert.Contains(t, status.History[0].Message, "disruption budget", "the eviction was refused")
		setBudget(`{"spec": {"minAvailable": 11}}`)
		s.assertMended()
	})
	p.withFault(t, "the policy is edited, and then deleted", func(t *testing.T, s *stage) {
		s.onMove(1, controlplane.NoFault, func() { s.setPolicy("rebalance: {fix: [Misplaced]}") })
		s.start()
		s.assertStopsAfter(1, "NothingToMove")
		s.onMove(2, controlplane.NoFault, s.deletePolicy)
		s.setPolicy("rebalance: {fix: null}")
		require.Eventually(t, func() bool { return s.seen().stopped["web"] == 2 }, patience, poll)
		s.awaitAllReady()
		s.awaitQuiet()
		assert.Equal(t, 2, s.movesAsked())
	})
	p.withFault(t, "a selector is misspelt, and then a policy is invalid", func(t *testing.T, s *stage) {
		// A later release's CRD would let in a field that this one does not know. A watch that is older than the CRD would drop it.
		s.patchCRD(`[{"op": "add", "path": "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/later", "value": {"type": "boolean"}}]`)
		s.setPolicy("roles: [{name: web, workloads: [web, worker], nodeSelectors: [{matchLabels: {pool: wbe}}]}]")
		s.start()
		status := s.assertStopsAfter(0, "Blocked")
		assert.EqualValues(t, 15, status.TotalBlocked)
		assert.Equal(t, "no-room", status.Blocked[0].Obstacle)
		assert.Contains(t, meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionSatisfied).Message, "These roles match no node: web.")

		s.eventually(func(collect *assert.CollectT) {
			require.NoError(collect, s.TryCreate(t.Context(), []byte(`{apiVersion: role-scheduler.dev/v1alpha1, kind: RolePolicy, metadata: {name: later},
  spec: {later: true, namespaces: [`+s.namespace+`], roles: [{name: none, workloads: [none]}]}}`)))
		})
		s.awaitMetric(`policy_valid{policy="later"} 0`)
		s.setPolicy(webRole)
		s.awaitCondition(v1alpha1.ConditionSatisfied, "InvalidPolicy")
		s.awaitRest("InvalidPolicy")
		assert.Zero(t, s.movesAsked())
	})
}

func (s *stage) patchCRD(patch string) {
	s.t.Helper()
	_, err := s.Dynamic.Resource(apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions")).Patch(
		s.t.Context(), v1alpha1.RolePolicies.GroupResource().String(), types.JSONPatchType, []byte(patch), metav1.PatchOptions{})
	require.NoError(s.t, err)
}

func TestAnOlderCRD(t *testing.T) {
	t.Parallel()
	startPlane(t).withFault(t, "nothing moves until it is replaced", func(t *testing.T, s *stage) {
		const inFlight, aside = "/spec/versions/0/schema/openAPIV3Schema/properties/status/properties/inFlight", "/spec/versions/0/schema/openAPIV3Schema/properties/status/properties/aside"
		s.patchCRD(`[{"op": "remove", "path": "/spec/versions/0/subresources"}]`)
		s.start()
		s.awaitMetric("crd_outdated 1")
		s.eventually(func(collect *assert.CollectT) {
			assert.Contains(collect, s.controller.Output(), "the RolePolicy CRD is older than role-controller")
		})
		assert.Never(t, func() bool { return s.movesAsked() > 0 }, quiet, poll)

		// A CRD that has a status, but lacks one of its fields, is outdated too.
		s.patchCRD(`[{"op": "add", "path": "/spec/versions/0/subresources", "value": {"status": {}}}, {"op": "move", "from": "` + inFlight + `", "path": "` + aside + `"}]`)
		s.awaitCondition(v1alpha1.ConditionValid, "Valid")
		told := strings.Count(s.controller.Output(), "CRD is older")
		require.Eventually(t, func() bool { return strings.Count(s.controller.Output(), "CRD is older") > told }, patience, poll)
		assert.Zero(t, s.movesAsked())
		s.patchCRD(`[{"op": "move", "from": "` + aside + `", "path": "` + inFlight + `"}]`)
		s.assertMended()
		s.awaitMetric("crd_outdated 0")
	})
}
