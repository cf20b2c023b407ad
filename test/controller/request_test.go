package controller

import (
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// awaitRequest returns the replacement that waits, pinned, for a node on demand.
func (s *stage) awaitRequest() (waiting *corev1.Pod) {
	s.t.Helper()
	s.eventually(func(collect *assert.CollectT) {
		pods := slices.DeleteFunc(s.podsOf("web"), func(pod *corev1.Pod) bool { return pod.Spec.NodeName != "" })
		require.Len(collect, pods, 1)
		waiting = pods[0]
		require.Equal(collect, "pool In demand", policy.WrittenPin(waiting))
	})
	return waiting
}

func TestRequestsForNodes(t *testing.T) {
	t.Parallel()
	p := startPlane(t)
	const oneOnDemand = "roles: [{name: web, workloads: [web], shares: [{nodes: {matchLabels: {pool: demand}}, atLeast: 1}]}]"
	begin := func(s *stage, web app) {
		s.addNodes("spot-a-0")
		s.place(web, "spot-a-0", "spot-a-0")
		s.awaitAllReady()
		s.setPolicy("rebalance: {settle: 0s, requestNodes: true}, " + oneOnDemand)
		s.start("--backoff=100h")
	}

	p.run(t, "no pod that is needed waits", func(t *testing.T, s *stage) {
		begin(s, app{name: "web"})
		s.awaitRequest()
		s.scale("web", 4)
		// Three run beside the old pod, and one waits.
		s.awaitShape("web", poolOf, map[string]int{"spot": 4, "unready": 1})

		// With the controller gone, only the scheduler can free the replacement.
		s.controller.Kill()
		old := slices.DeleteFunc(s.podsOf("web"), func(pod *corev1.Pod) bool { return !cluster.IsReleased(pod) })
		require.Len(t, old, 1)
		require.NoError(t, s.Client.CoreV1().Pods(s.namespace).Delete(t.Context(), old[0].Name, metav1.DeleteOptions{}))
		s.awaitWhole("web", 4)
		s.awaitShape("web", poolOf, map[string]int{"spot": 4})
	})

	p.run(t, "a replacement preempts none, and takes the node that comes", func(t *testing.T, s *stage) {
		s.create("{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 100}")
		s.addNodes("demand-a-0")
		s.place(app{name: "filler", cpu: "8"}, "demand-a-0")
		begin(s, app{name: "web", podSpec: "priorityClassName: high"})
		waiting := s.awaitRequest()
		s.awaitQuiet()

		s.addNodes("demand-b-0")
		s.awaitShape("web", itself, map[string]int{"spot-a-0": 1, "demand-b-0": 1})
		assert.True(t, slices.ContainsFunc(s.podsOf("web"), func(pod *corev1.Pod) bool { return pod.UID == waiting.UID }))
		assert.Equal(t, map[string]int{"web": 1}, s.seen().stopped)

		// A successor is pinned by the shares of its own time.
		s.roll("web")
		s.awaitWhole("web", 2)
		pinned := slices.DeleteFunc(s.podsOf("web"), func(pod *corev1.Pod) bool { return pod.Spec.Affinity == nil })
		require.Len(t, pinned, 1)
		assert.Equal(t, "pool In demand", policy.TermText(policy.RequiredNodeTerms(&pinned[0].Spec)[0]))
		s.awaitCondition(v1alpha1.ConditionSatisfied, "Satisfied")
	})

	p.run(t, "by a plan", func(_ *testing.T, s *stage) {
		s.addNodes("spot-a-0")
		s.place(app{name: "web"}, "spot-a-0", "spot-a-0")
		s.awaitAllReady()
		s.setPolicy(oneOnDemand)
		s.startScheduler()
		var autoscaler sync.WaitGroup
		autoscaler.Go(func() { s.awaitRequest(); s.addNodes("demand-a-0") })
		s.runBlocks("\n\n```sh\nsimulate plan --live --request-nodes -o json | rolectl move --plan -\n```")
		autoscaler.Wait()
		s.awaitShape("web", poolOf, map[string]int{"spot": 1, "demand": 1})
	})
}
