package ranking

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	corelisters "k8s.io/client-go/listers/core/v1"
	clientcache "k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/backend/cache"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/metrics"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/test/random"
)

var quiet klog.Logger

// world is upstream's own cache, with an index that follows its snapshot.
type world struct {
	*random.Source
	t          *testing.T
	cache      cache.Cache
	snapshot   *cache.Snapshot
	index      *Index
	namespaces corelisters.NamespaceLister

	nodes          []*corev1.Node
	bound, assumed []*corev1.Pod
}

func newWorld(t *testing.T, seed int) *world {
	t.Helper()
	metrics.Register()
	store := clientcache.NewIndexer(clientcache.MetaNamespaceKeyFunc, nil)
	for _, namespace := range random.Namespaces() {
		require.NoError(t, store.Add(namespace))
	}
	w := &world{
		Source: random.New(seed), t: t, cache: cache.New(t.Context(), nil, false, false),
		snapshot: cache.NewEmptySnapshot(), index: NewIndex(), namespaces: corelisters.NewNamespaceLister(store),
	}
	w.nodes = w.Nodes(6)
	for _, node := range w.nodes {
		w.cache.AddNode(quiet, node)
	}
	return w
}

func (w *world) sync() []fwk.NodeInfo {
	require.NoError(w.t, w.cache.UpdateSnapshot(quiet, w.snapshot))
	nodes, err := w.snapshot.List()
	require.NoError(w.t, err)
	w.index.Sync(nodes, false)
	return nodes
}

func take[T any](w *world, items *[]T) T {
	i := w.IntN(len(*items))
	item := (*items)[i]
	*items = slices.Delete(*items, i, i+1)
	return item
}

func (w *world) updatePod(change func(*corev1.Pod)) error {
	before := take(w, &w.bound)
	after := before.DeepCopy()
	change(after)
	w.bound = append(w.bound, after)
	return w.cache.UpdatePod(quiet, before, after)
}

// step makes one random change.
func (w *world) step() error {
	pod := w.Pod()
	pod.Spec.NodeName = random.Pick(w.Source, w.nodes).Name
	switch draw := w.IntN(14); {
	case draw == 0 && len(w.assumed) > 0:
		return w.cache.ForgetPod(quiet, take(w, &w.assumed))
	case draw == 1 && len(w.assumed) > 0:
		pod = take(w, &w.assumed).DeepCopy()
	case draw == 2 && len(w.bound) > 0:
		return w.cache.RemovePod(quiet, take(w, &w.bound))
	case draw == 3 && len(w.bound) > 0:
		return w.updatePod(func(p *corev1.Pod) { p.Labels = pod.Labels })
	case draw == 4 && len(w.bound) > 0:
		return w.updatePod(func(p *corev1.Pod) { p.DeletionTimestamp = &metav1.Time{} })
	case draw == 5:
		before := take(w, &w.nodes)
		w.nodes = append(w.nodes, w.Node(before.Name))
		w.cache.UpdateNode(quiet, before, w.nodes[len(w.nodes)-1])
		return nil
	case draw == 6 && len(w.nodes) > 1:
		// Its pods stay in the cache, and come back if the node does.
		return w.cache.RemoveNode(quiet, take(w, &w.nodes))
	case draw == 7:
		if node := w.Node(fmt.Sprint("n", w.IntN(8))); !slices.ContainsFunc(w.nodes, func(n *corev1.Node) bool { return n.Name == node.Name }) {
			w.nodes = append(w.nodes, node)
			w.cache.AddNode(quiet, node)
		}
		return nil
	case draw == 8:
		w.assumed = append(w.assumed, pod)
		return w.cache.AssumePod(quiet, pod)
	case draw >= 11 && len(w.bound) > 0:
		// A twin, which joins a group.
		twin := random.Pick(w.Source, w.bound).DeepCopy()
		twin.Name, twin.UID, twin.Spec.NodeName = pod.Name, pod.UID, pod.Spec.NodeName
		pod = twin
	}
	w.bound = append(w.bound, pod)
	return w.cache.AddPod(quiet, pod)
}

// policyWithShares draws a policy in which some roles have shares or a scope.
func (w *world) policyWithShares() *v1alpha1.RolePolicy {
	p := w.Policy("p")
	for i := range p.Spec.Roles {
		role := &p.Spec.Roles[i]
		role.SpreadScope = random.Pick(w.Source, []v1alpha1.SpreadScope{"", v1alpha1.SpreadScopeWorkload, v1alpha1.SpreadScopeRole})
		for range w.IntN(3) {
			zone := random.Pick(w.Source, w.nodes).Labels[corev1.LabelTopologyZone]
			share := v1alpha1.Share{Nodes: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelTopologyZone: zone}}}
			amount := random.Pick(w.Source, []intstr.IntOrString{intstr.FromInt(w.IntN(4)), intstr.FromString(fmt.Sprint(w.IntN(101), "%"))})
			if w.OneIn(2) {
				share.AtLeast = &amount
			} else {
				share.AtMost = &amount
			}
			role.Shares = append(role.Shares, share)
		}
	}
	return p
}

// check compares the index with a recount, for a new pod and every pair of nodes.
func (w *world) check(nodes []fwk.NodeInfo) (decidedBy []Rule) {
	pod := w.Pod()
	role, err := policy.NewSet(w.policyWithShares()).RoleOf(pod)
	require.NoError(w.t, err)
	candidate, err := w.index.Candidate(pod, role, w.namespaces)
	require.NoError(w.t, err)
	order, err := candidate.Ranking()
	require.NoError(w.t, err)

	oracle, attraction := recount{nodes: nodes, written: pod, role: role}, candidate.OtherPodsAffinity()
	costs := map[fwk.NodeInfo][]int64{}
	for _, node := range nodes {
		costs[node] = oracle.costs(node.Node())
		if want := oracle.attraction(node.Node()); attraction == nil {
			assert.Zero(w.t, want)
		} else {
			assert.Equal(w.t, want, attraction(node))
		}
	}
	for i, a := range nodes {
		for _, b := range nodes[:i] {
			difference, differ := order.Compare(a, b)
			assert.Equal(w.t, slices.Compare(costs[a], costs[b]), cmp.Compare(difference.A, difference.B), "%v and %v", costs[a], costs[b])
			if differ {
				decidedBy = append(decidedBy, difference.Rule)
			}
		}
	}
	feasible := slices.DeleteFunc(candidate.RoleNodes(), func(fwk.NodeInfo) bool { return w.OneIn(2) })
	fits := OneByOne(func(node fwk.NodeInfo) bool { return slices.Contains(feasible, node) })
	assert.ElementsMatch(w.t, order.Best(feasible), order.Search(len(nodes), fits))
	sample := order.Search(2, fits)
	assert.Len(w.t, sample, min(2, len(order.Best(feasible))))
	assert.Subset(w.t, order.Best(feasible), sample)
	return decidedBy
}

func TestIndexEqualsARecount(t *testing.T) {
	decided := map[Rule]int{}
	for seed := range 150 {
		w := newWorld(t, seed)
		for range 20 {
			for range 1 + w.IntN(6) {
				require.NoError(t, w.step())
			}
			nodes := w.sync()
			for _, rule := range w.check(nodes) {
				decided[rule]++
			}
			rebuilt := NewIndex()
			rebuilt.Sync(nodes, false)
			assert.Equal(t, rebuilt.groups.count, w.index.groups.count)
			assert.Equal(t, rebuilt.groups.pods, w.index.groups.pods)
			require.False(t, t.Failed(), "seed %d", seed)
		}
		w.index.Sync(nil, false)
		require.Zero(t, w.index.Size(), "seed %d leaves something behind", seed)
	}
	// Packing reads no count of the index.
	for rule := RuleSoftTaints; rule < RulePack; rule++ {
		assert.Greater(t, decided[rule], 100, "rule %s is hardly tested", rule)
	}
}

func TestIndexFollowsEditsInPlace(t *testing.T) {
	w := newWorld(t, 0)
	nodes, pod := w.sync(), w.Pod()
	pod.Spec.NodeName = nodes[0].Node().Name
	info, err := framework.NewPodInfo(pod)
	require.NoError(t, err)
	require.NoError(t, w.snapshot.AssumePod(info))
	w.index.Sync(nodes, true)
	assert.Equal(t, 1, w.index.Size().Pods)
	w.sync()
	assert.Zero(t, w.index.Size().Pods)
}

// Each rollout brings new labels and, through matchLabelKeys, a new selector.
func TestRolloutsLeaveTheIndexNoLarger(t *testing.T) {
	w := newWorld(t, 0)
	var first Size
	var old []*corev1.Pod
	for revision := range 10_000 {
		hash := fmt.Sprint("h", revision)
		podLabels := map[string]string{"app": "web", "pod-template-hash": hash}
		term := corev1.PodAffinityTerm{TopologyKey: "rack-" + hash, LabelSelector: &metav1.LabelSelector{MatchLabels: podLabels}}
		var fresh []*corev1.Pod
		for _, node := range w.nodes[:3] {
			pod := w.Pod()
			pod.Namespace, pod.Labels, pod.Spec.NodeName = "default", podLabels, node.Name
			pod.OwnerReferences = []metav1.OwnerReference{{Kind: "ReplicaSet", Name: "web-" + hash, Controller: new(true)}}
			pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
				PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{{Weight: 1, PodAffinityTerm: term}},
			}}
			w.sync()
			candidate, err := w.index.Candidate(pod, nil, w.namespaces)
			require.NoError(t, err)
			_, err = candidate.Ranking()
			require.NoError(t, err)
			require.NoError(t, w.cache.AddPod(quiet, pod))
			fresh = append(fresh, pod)
		}
		for _, pod := range old {
			require.NoError(t, w.cache.RemovePod(quiet, pod))
		}
		old = fresh
		w.sync()
		if revision == 0 {
			first = w.index.Size()
		}
	}
	assert.Equal(t, first, w.index.Size())
	assert.LessOrEqual(t, len(w.index.facts.topologies.values), maxCached)
}
