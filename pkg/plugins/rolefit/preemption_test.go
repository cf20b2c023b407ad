package rolefit_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	clienttesting "k8s.io/client-go/testing"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	st "k8s.io/kubernetes/pkg/scheduler/testing"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/test/random"
)

const highPriority = 1000

func effectivePod(t *testing.T, policies []*v1alpha1.RolePolicy, pod *corev1.Pod) *corev1.Pod {
	t.Helper()
	role, err := policy.NewSet(policies...).RoleOf(pod)
	require.NoError(t, err)
	return policy.Effective(pod, role)
}

func avoidingZoneOf(pod *st.PodWrapper, app string) *st.PodWrapper {
	return pod.PodAntiAffinityIn("app", corev1.LabelTopologyZone, []string{app}, st.PodAntiAffinityWithRequiredReq)
}

// preempt runs a cycle that fails, then upstream's preemption. It returns the nominated node.
func (s *testScheduler) preempt(profile framework.Framework, pod *corev1.Pod) string {
	s.t.Helper()
	s.store(pod)
	state := framework.NewCycleState()
	_, unfit := s.schedule(profile, state, pod)
	require.NotNil(s.t, unfit, "the pod fits without preemption")
	result, status := profile.RunPostFilterPlugins(s.ctx, state, pod, unfit.Diagnosis.NodeToStatus)
	require.NoError(s.t, status.AsError())
	return result.NominatedNodeName
}

func (s *testScheduler) deletedPods() []string {
	var deleted []string
	for _, action := range s.client.Actions() {
		if deletion, ok := action.(clienttesting.DeleteActionImpl); ok {
			deleted = append(deleted, deletion.Name)
		}
	}
	return deleted
}

func TestPreemptionPicksTheVictimsThatStockPicks(t *testing.T) {
	web := func() *st.PodWrapper { return replica("new", "web", "v1").Priority(highPriority) }
	// Node b has no room, even when empty. The node outside the role has the cheapest victim.
	nodes := []*corev1.Node{webNode("a", "1500m", "z1"), webNode("b", "100m", "z2"), otherNode("outside", "500m", "z3")}
	cheapest := barePod("cheapest", "x").Priority(-1).Node("outside").Obj()
	for name, test := range map[string]struct {
		pod *st.PodWrapper
		onA []*st.PodWrapper
	}{
		"role tolerations": {
			pod: web(), onA: []*st.PodWrapper{barePod("victim", "x"), barePod("kept-1", "x").Priority(1), barePod("kept-2", "x").Priority(1)},
		},
		"hard spread": {
			pod: zoneSpread(web(), corev1.DoNotSchedule, nil), onA: []*st.PodWrapper{barePod("victim", "web").Priority(1), barePod("kept", "x")},
		},
		"the pod's anti-affinity": {
			pod: avoidingZoneOf(web(), "db"), onA: []*st.PodWrapper{barePod("victim", "db").Priority(1), barePod("kept", "x")},
		},
		"the victim's anti-affinity": {
			pod: web(), onA: []*st.PodWrapper{avoidingZoneOf(barePod("victim", "db"), "web").Priority(1), barePod("kept", "x")},
		},
	} {
		t.Run(name, func(t *testing.T) {
			policies, load := withRoles(t, webRole).Policies, []*corev1.Pod{cheapest}
			for _, pod := range test.onA {
				load = append(load, pod.Node("a").Obj())
			}
			ours, stock := loadedScheduler(t, policies, nodes, load...), loadedScheduler(t, nil, nodes, load...)
			assert.Equal(t, "a", ours.preempt(ours.ours, test.pod.Obj()))
			assert.Equal(t, "a", stock.preempt(stock.stock, effectivePod(t, policies, test.pod.Obj())))
			// Victims are deleted in the background.
			require.EventuallyWithT(t, func(c *assert.CollectT) {
				assert.Equal(c, []string{"victim"}, ours.deletedPods())
				assert.Equal(c, []string{"victim"}, stock.deletedPods())
			}, 10*time.Second, time.Millisecond)
		})
	}
}

// preemptionSteps does on each node what preemption does: it removes the pods one by one and adds
// them back. It returns the filters' result before the first step and after every step.
func (s *testScheduler) preemptionSteps(profile framework.Framework, pod *corev1.Pod) map[string][]fwk.Code {
	shared := framework.NewCycleState()
	_, status, _ := profile.RunPreFilterPlugins(s.ctx, shared, pod)
	if status.IsRejected() {
		return nil
	}
	require.NoError(s.t, status.AsError())
	nodes, err := s.snapshot.List()
	require.NoError(s.t, err)
	codes := map[string][]fwk.Code{}
	for _, original := range nodes {
		state, node, name := shared.Clone(), original.Snapshot(), original.Node().Name
		filter := func(state fwk.CycleState, node fwk.NodeInfo) {
			codes[name] = append(codes[name], profile.RunFilterPlugins(s.ctx, state, pod, node).Code())
		}
		filter(state, node)
		for _, victim := range original.GetPods() {
			require.NoError(s.t, node.RemovePod(quiet, victim.GetPod()))
			require.NoError(s.t, profile.RunPreFilterExtensionRemovePod(s.ctx, state, pod, victim, node).AsError())
			filter(state, node)
		}
		// The changes to the clone must not reach the state that other nodes use.
		filter(shared, original)
		for _, victim := range original.GetPods() {
			node.AddPodInfo(victim)
			require.NoError(s.t, profile.RunPreFilterExtensionAddPod(s.ctx, state, pod, victim, node).AsError())
			filter(state, node)
		}
	}
	return codes
}

func TestAddPodAndRemovePodAgreeWithStock(t *testing.T) {
	freed := 0
	for seed := range 300 {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			source := random.New(seed)
			p := source.Policy("p")
			for i := range p.Spec.Roles {
				// Stock has no dedicated nodes.
				p.Spec.Roles[i].Dedicated = false
			}
			policies, nodes := []*v1alpha1.RolePolicy{p}, source.Nodes(2+source.IntN(4))
			for _, n := range nodes {
				// With ample room, only spread and affinity can change a result.
				n.Status.Allocatable = node(n.Name, "64").Status.Allocatable
			}
			s := loadedScheduler(t, policies, nodes, randomLoad(source, nodes, 15)...)
			for range 10 {
				pod := source.Pod()
				want := s.preemptionSteps(s.stock, effectivePod(t, policies, pod))
				require.Equal(t, want, s.preemptionSteps(s.ours, pod), "pod %s", pod.Name)
				for _, codes := range want {
					if codes[0] != fwk.Success && slices.Contains(codes, fwk.Success) {
						freed++
					}
				}
			}
		})
	}
	assert.Greater(t, freed, 200, "removing pods too rarely changes a result")
}

// nominate queues a pod that holds a place on a node, as it does after preemption.
func (s *testScheduler) nominate(wrapper *st.PodWrapper, nodeName string) {
	pod := wrapper.SchedulerName(v1alpha1.SchedulerName).NominatedNodeName(nodeName).Obj()
	s.store(pod)
	s.SchedulingQueue.Add(s.ctx, pod)
}

func TestNominatedPodsKeepTheirPlace(t *testing.T) {
	web := func() *st.PodWrapper { return replica("new", "web", "v1") }
	// The stock scores favour big.
	nodes := []*corev1.Node{webNode("big", "64", "z1"), webNode("small", "1", "z2"), otherNode("outside", "64", "z3")}
	allOfBig := map[corev1.ResourceName]string{corev1.ResourceCPU: "63500m"}
	for name, test := range map[string]struct {
		pod, nominated *st.PodWrapper
		want           []string
	}{
		"no conflict":             {web(), barePod("n", "db"), []string{"big", "small"}},
		"room":                    {web(), barePod("n", "db").Req(allOfBig), []string{"small"}},
		"a lower priority":        {web().Priority(highPriority), barePod("n", "db").Req(allOfBig), []string{"big", "small"}},
		"hard spread":             {zoneSpread(web(), corev1.DoNotSchedule, nil), barePod("n", "web"), []string{"small"}},
		"the pod's anti-affinity": {avoidingZoneOf(web(), "db"), barePod("n", "db"), []string{"small"}},
	} {
		t.Run(name, func(t *testing.T) {
			policies, pod := withRoles(t, webRole).Policies, test.pod.Obj()
			s := loadedScheduler(t, policies, nodes)
			s.nominate(test.nominated, "big")
			assert.ElementsMatch(t, test.want, s.feasible(s.stock, effectivePod(t, policies, pod)))
			assert.ElementsMatch(t, test.want, s.feasible(s.ours, pod))
			assert.Equal(t, test.want[0], s.nodeFor(pod))
		})
	}
}

func TestAPodGoesToItsNominatedNodeWithinItsRole(t *testing.T) {
	nodes := []*corev1.Node{webNode("best", "64", "z1"), webNode("worse", "4", "z2"), otherNode("outside", "64", "z3")}
	s := loadedScheduler(t, withRoles(t, webRole).Policies, nodes, replica("old", "web", "v1").Node("worse").Obj())
	for nominated, want := range map[string]string{"": "best", "worse": "worse", "outside": "best"} {
		assert.Equal(t, want, s.nodeFor(replica("new", "web", "v1").NominatedNodeName(nominated).Obj()), "nominated %q", nominated)
	}
}
