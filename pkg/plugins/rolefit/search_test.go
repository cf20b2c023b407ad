package rolefit_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/test/random"
)

// plainBest filters and scores every node. It returns those that the ranking puts first, and
// those with the top total score.
func plainBest(t *testing.T, e *engine.Engine, pod *corev1.Pod) (tier, top []string) {
	t.Helper()
	probe, err := e.Probe(engine.Ours, pod)
	require.NoError(t, err)
	nodes := nodesThatFit(probe)
	if len(nodes) == 0 {
		return nil, nil
	}
	order, err := probe.Ranking()
	require.NoError(t, err)
	scores, err := probe.Scores(nodes)
	require.NoError(t, err)
	highest := slices.MaxFunc(scores, func(a, b fwk.NodePluginScores) int { return int(a.TotalScore - b.TotalScore) })
	for _, score := range scores {
		if score.TotalScore == highest.TotalScore {
			top = append(top, score.Name)
		}
	}
	return names(order.Best(nodes)), top
}

func TestSearchPicksWhatThePlainPathRanksBest(t *testing.T) {
	var placed, pending, sampled int
	for seed := range 200 {
		s := random.New(seed)
		size := 2 + s.IntN(12)
		if seed%10 == 0 {
			size = 400
		}
		cfg := engine.Config{Policies: []*v1alpha1.RolePolicy{s.Policy("a")}, Parallelism: 4}
		nodes := s.Nodes(size)
		load := randomLoad(s, nodes, 30)
		fast := start(t, cfg, nodes, load...)
		cfg.Plain = true
		plain := start(t, cfg, nodes, load...)
		for range 15 {
			pod := s.Pod()
			tier, top := plainBest(t, plain, pod)
			result, err := fast.Place(engine.Ours, pod)
			require.NoError(t, err)
			if result.Pod == nil {
				pending++
				want, err := plain.Place(engine.Ours, pod)
				require.NoError(t, err)
				require.Equal(t, want.Reason, result.Reason, "seed %d", seed)
				continue
			}
			placed++
			require.Subset(t, tier, top, "seed %d: the stock scores overruled the ranking", seed)
			if len(tier) > 100 {
				// As in the stock scheduler, the stock scores then see a sample.
				sampled, top = sampled+1, tier
			}
			require.Contains(t, top, result.Pod.Spec.NodeName, "seed %d", seed)
			require.NoError(t, plain.AddPod(result.Pod))
		}
		fast.Close()
		plain.Close()
	}
	assert.Greater(t, min(placed, pending), 500)
	assert.Greater(t, sampled, 10)
}

func placeReplicas(t *testing.T, cfg engine.Config, nodes []*corev1.Node, replicas int) map[string]int {
	t.Helper()
	e := start(t, cfg, nodes)
	defer e.Close()
	perNode := map[string]int{}
	for i := range replicas {
		result, err := e.Place(engine.Ours, replica(fmt.Sprint("web-", i), "web", "v1").Obj())
		require.NoError(t, err)
		require.NotNil(t, result.Pod, result.Reason)
		perNode[result.Pod.Spec.NodeName]++
	}
	return perNode
}

func TestSamplingHidesNoPreferredNode(t *testing.T) {
	var nodes []*corev1.Node
	want := map[string]int{}
	for i := range 5000 {
		name := fmt.Sprint("n", i)
		n := node(name, "64")
		if i%833 == 832 {
			n, want[name] = node(name, "2").Label("spot", "true"), 2
		}
		nodes = append(nodes, n.Obj())
	}
	require.Len(t, want, 6)
	for _, plain := range []bool{false, true} {
		cfg := withRoles(t, `{name: web, workloads: [web], prefer: [{matchLabels: {spot: "true"}}]}`)
		cfg.Plain = plain
		assert.Equal(t, want, placeReplicas(t, cfg, nodes, 12))
	}
}

func TestEachOf600UnequalNodesGetsOneReplica(t *testing.T) {
	var nodes []*corev1.Node
	for i := range 600 {
		nodes = append(nodes, node(fmt.Sprint("n", i), fmt.Sprint(1<<(i%7))).Obj())
	}
	assert.Len(t, placeReplicas(t, engine.Config{}, nodes, 600), 600)
}

// Scores are kept between cycles, so every way in which they go out of date is drawn here.
func TestAKnownShapeGetsTheBestOfAllNodes(t *testing.T) {
	s := random.New(1)
	var nodes []*corev1.Node
	for i := range 400 {
		nodes = append(nodes, node(fmt.Sprint("n", i), fmt.Sprint(4+s.IntN(60))).Obj())
	}
	e := start(t, engine.Config{}, nodes)
	var placed []*corev1.Pod
	for i := range 300 {
		switch at := s.IntN(len(nodes)); s.IntN(6) {
		case 0:
			edited := nodes[at].DeepCopy()
			edited.Status.Images = []corev1.ContainerImage{{Names: []string{"app:latest"}, SizeBytes: int64(s.IntN(100)) << 30}}
			e.UpdateNode(nodes[at], edited)
			nodes[at] = edited
		case 1:
			edited := nodes[at].DeepCopy()
			edited.Spec.Taints = random.Pick(s, [][]corev1.Taint{nil, {{Key: "x", Effect: corev1.TaintEffectNoSchedule}}})
			e.UpdateNode(nodes[at], edited)
			nodes[at] = edited
		case 2:
			if len(placed) > 0 {
				require.NoError(t, e.RemovePod(placed[0]))
				placed = placed[1:]
			}
		}
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: fmt.Sprint("p", i), UID: types.UID(fmt.Sprint("p", i))}}
		requests := corev1.ResourceList{corev1.ResourceCPU: *resource.NewQuantity(int64(1+s.IntN(3)), resource.DecimalSI)}
		pod.Spec.Containers = []corev1.Container{{Image: random.Pick(s, []string{"app", "other"}), Resources: corev1.ResourceRequirements{Requests: requests}}}
		// A new shape sees a sample, of nearly half of these nodes, in each of its first cycles.
		for range 2 {
			_, err := e.Choose(engine.Ours, pod)
			require.NoError(t, err)
		}
		_, top := plainBest(t, e, pod)
		result, err := e.Place(engine.Ours, pod)
		require.NoError(t, err)
		require.Equal(t, slices.Min(top), result.Pod.Spec.NodeName, "pod %d", i)
		placed = append(placed, result.Pod)
	}
}
