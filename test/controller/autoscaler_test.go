package controller

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/test/random"
)

var restFor = flag.Duration("rest", 0, "how long no pod and no node may change under Karpenter, once all is mended")

const (
	capacityType = "karpenter.sh/capacity-type"
	priceLabel   = "eks-node-viewer/instance-price"
	// consolidatesWithin is how long Karpenter may go on making the cluster cheaper.
	consolidatesWithin = 8 * time.Minute

	floorShare   = "shares: [{nodes: {matchLabels: {" + capacityType + ": on-demand}}, atLeast: 2}]"
	ceilingShare = "shares: [{nodes: {matchLabels: {" + capacityType + ": spot}}, atMost: 30%}]"
	zoneShares   = `shares: [{nodes: {matchLabels: {topology.kubernetes.io/zone: test-zone-a}}, atLeast: 1},
  {nodes: {matchLabels: {topology.kubernetes.io/zone: test-zone-b}}, atLeast: 1}, {nodes: {matchLabels: {topology.kubernetes.io/zone: test-zone-c}}, atLeast: 1}]`
	threeRoles = "roles: [{name: floor, workloads: [floor], " + floorShare + "}, {name: ceiling, workloads: [ceiling], " + ceilingShare + "}, {name: zones, workloads: [zones], " + zoneShares + "}]"
	requesting = "rebalance: {settle: 0s, maxInFlight: 3, requestNodes: true}, "
)

func startWithKarpenter(t testing.TB) *stage {
	t.Helper()
	s := startPlane(t).newStage(t)
	s.RunKarpenter(t)
	return s
}

func (s *stage) nodes() []corev1.Node {
	s.t.Helper()
	list, err := s.Client.CoreV1().Nodes().List(s.t.Context(), metav1.ListOptions{})
	require.NoError(s.t, err)
	return list.Items
}

// byLabel is for shape, where a node's name tells nothing.
func (s *stage) byLabel(key string) func(node string) string {
	values := map[string]string{}
	for _, node := range s.nodes() {
		values[node.Name] = node.Labels[key]
	}
	return func(node string) string { return values[node] }
}

// awaitShares waits until the workloads of threeRoles are whole, and counts their replicas by the nodes' own labels.
func (s *stage) awaitShares(sizes map[string]int) {
	s.t.Helper()
	for name, replicas := range sizes {
		s.awaitWhole(name, replicas)
	}
	require.EventuallyWithT(s.t, func(collect *assert.CollectT) {
		byType, zones := s.byLabel(capacityType), s.shape("zones", s.byLabel(corev1.LabelTopologyZone))
		require.False(collect, s.hasReleased())
		for name, replicas := range sizes {
			shape := s.shape(name, byType)
			require.Equal(collect, replicas, shape["spot"]+shape["on-demand"], name)
		}
		assert.GreaterOrEqual(collect, s.shape("floor", byType)["on-demand"], min(2, sizes["floor"]))
		assert.LessOrEqual(collect, s.shape("ceiling", byType)["spot"], sizes["ceiling"]*30/100)
		for _, zone := range []string{"test-zone-a", "test-zone-b", "test-zone-c"}[:min(3, sizes["zones"])] {
			assert.Positive(collect, zones[zone], zone)
		}
	}, 2*patience, 4*poll)
}

// loseNodes takes the nodes that match away with no drain.
func (s *stage) loseNodes(matches func(corev1.Node) bool) {
	s.t.Helper()
	var names []string
	for _, node := range s.nodes() {
		if matches(node) {
			// Karpenter's finalizer keeps a deleted node for a while.
			_, err := s.Client.CoreV1().Nodes().Patch(s.t.Context(), node.Name, types.MergePatchType, []byte(`{"spec": {"unschedulable": true}}`), metav1.PatchOptions{})
			require.NoError(s.t, client.IgnoreNotFound(err))
			names = append(names, node.Name)
		}
	}
	s.removeNodes(names...)
}

func isSpot(node corev1.Node) bool { return node.Labels[capacityType] == "spot" }

// awaitStillness waits until no pod and no node has come or gone for the time of -rest.
func (s *stage) awaitStillness() {
	s.t.Helper()
	start, last, since := time.Now(), sets.New[types.UID](), time.Now()
	require.Eventually(s.t, func() bool {
		now := sets.New[types.UID]()
		for _, pod := range s.podsOf("") {
			now.Insert(pod.UID)
		}
		for _, node := range s.nodes() {
			now.Insert(node.UID)
		}
		if !now.Equal(last) {
			last, since = now, time.Now()
		}
		return time.Since(since) >= *restFor
	}, *restFor+consolidatesWithin, 5*poll)
	s.t.Logf("at rest after %s, for %s, on %d nodes", since.Sub(start).Round(time.Second), *restFor, len(s.nodes()))
}

func TestKarpenterGivesSharesTheirNodes(t *testing.T) {
	t.Parallel()
	s := startWithKarpenter(t)
	s.CreateMixedNodePool(t, "any")
	s.setPolicy(requesting + threeRoles)
	s.start("--backoff=2s")
	sizes := map[string]int{"floor": 6, "ceiling": 5, "zones": 4}
	forEach := func(do func(name string)) func() {
		return func() {
			for name := range sizes {
				do(name)
			}
		}
	}
	for _, step := range []struct {
		name string
		do   func()
	}{
		{"from zero", forEach(func(name string) { s.createApp(app{name: name, cpu: "400m"}, sizes[name]) })},
		{"after a rollout", forEach(s.roll)},
		{"after a scale-down", forEach(func(name string) { sizes[name]--; s.scale(name, sizes[name]) })},
		{"after the loss of spot", func() { s.loseNodes(isSpot) }},
	} {
		start := time.Now()
		step.do()
		s.awaitShares(sizes)
		t.Logf("%s, the shares held in %s", step.name, time.Since(start).Round(time.Second))
	}
	s.awaitStillness()
	s.awaitShares(sizes)
	s.awaitCondition(v1alpha1.ConditionSatisfied, "Satisfied")
	assert.Empty(t, s.seen().pinnedWhileNeeded)
}

func TestKarpenterComesToRestAfterRandomChanges(t *testing.T) {
	t.Parallel()
	if *restFor == 0 {
		t.Skip("it takes minutes; make autoscaler runs it")
	}
	for seed := *firstSeed; seed < *firstSeed+*soaks; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			s, draw := startWithKarpenter(t), random.New(seed)
			s.CreateMixedNodePool(t, "any")
			s.setPolicy("rebalance: {settle: 0s, maxInFlight: 2, requestNodes: true, fix: [Draining, Misplaced, OffShare, Uneven, Unpreferred]}, " + threeRoles)
			s.start("--backoff=2s")
			sizes := map[string]int{"floor": 4, "ceiling": 4, "zones": 4}
			for _, name := range slices.Sorted(maps.Keys(sizes)) {
				s.createApp(app{name: name, cpu: fmt.Sprint(100+draw.IntN(600), "m")}, sizes[name])
			}
			for range 12 {
				time.Sleep(time.Duration(draw.IntN(8000)) * time.Millisecond)
				name := random.Pick(draw, slices.Sorted(maps.Keys(sizes)))
				random.Pick(draw, []func(){
					func() { sizes[name] = 1 + draw.IntN(9); s.scale(name, sizes[name]) },
					func() { s.roll(name) },
					func() { s.loseNodes(isSpot) },
					func() { s.loseNodes(func(corev1.Node) bool { return draw.OneIn(3) }) },
					func() { s.replaceController("--backoff=2s") },
				})()
			}
			s.awaitShares(sizes)
			s.awaitStillness()
			s.awaitShares(sizes)
			s.awaitCondition(v1alpha1.ConditionSatisfied, "Satisfied")
		})
	}
}

func TestKarpenterIsAskedOnlyWhereThePolicySays(t *testing.T) {
	t.Parallel()
	s := startWithKarpenter(t)
	s.CreateMixedNodePool(t, "any")
	s.setPolicy("rebalance: {settle: 0s}, roles: [{name: web, workloads: ['*'], " + floorShare + "}]")
	s.start("--provision-timeout=15s", "--backoff=2s")
	s.createApp(app{name: "web", cpu: "400m"}, 6)
	s.awaitWhole("web", 6)
	s.startWatching()

	status := s.awaitRest("Blocked")
	assert.Equal(t, "OffShare", meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionSatisfied).Reason)
	assert.Equal(t, string(fault.NoRoom), status.Blocked[0].Obstacle)
	assert.Equal(t, map[string]int{"spot": 6}, s.shape("web", s.byLabel(capacityType)))
	assert.False(t, slices.ContainsFunc(s.nodes(), func(node corev1.Node) bool { return !isSpot(node) }), "nothing has asked for a node")

	// At its limit, the pool gives none.
	s.runBlocks("\n\n```sh\n" + `kubectl patch nodepool any --type merge -p '{"spec": {"limits": {"cpu": "1"}}}'` + "\n```")
	s.setPolicy("rebalance: {settle: 0s, requestNodes: true}")
	var pauses []time.Duration
	for failures := range int32(2) {
		past := s.awaitStatus(func(collect *assert.CollectT, status v1alpha1.RolePolicyStatus) {
			require.Len(collect, status.History, 1)
			require.Equal(collect, failures+1, status.History[0].Failures)
		}).History[0]
		assert.Regexp(t, `no node was added in time \(karpenter: .*limit`, past.Message)
		pauses = append(pauses, past.BackoffUntil.Sub(past.LastMove.Time))
	}
	assert.Equal(t, []time.Duration{2 * time.Second, 4 * time.Second}, pauses)

	// A role that moves to a pool with no node takes its floor along.
	s.CreateMixedNodePool(t, "next")
	s.replaceController()
	s.setPolicy("roles: [{name: web, workloads: ['*'], nodeSelectors: [{matchLabels: {pool: next}}], " + floorShare + "}]")
	s.eventually(func(collect *assert.CollectT) {
		assert.Equal(collect, map[string]int{"next": 6}, s.shape("web", s.byLabel("pool")))
		assert.GreaterOrEqual(collect, s.shape("web", s.byLabel(capacityType))["on-demand"], 2)
	})
	assert.Equal(t, map[string]int{"web": 6}, s.seen().lowestReady)
}
