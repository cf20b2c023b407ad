package controller

import (
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/test/controlplane"
)

func (s *stage) fillNode(name string) {
	s.create(`{apiVersion: v1, kind: Pod, metadata: {name: %s, namespace: %s}, spec: {nodeName: %[1]s,
  containers: [{name: main, image: "app:1", resources: {requests: {cpu: 7500m}}}]}}`, name, s.namespace)
}

func (s *stage) replaceController(flags ...string) {
	s.controller.Kill()
	s.dropLease("role-controller")
	s.startController(flags...)
}

func (s *stage) deleteDeployment(name string) {
	assert.NoError(s.t, s.Client.AppsV1().Deployments(s.namespace).Delete(s.t.Context(), name, metav1.DeleteOptions{}))
}

func (s *stage) hasReleased() bool { return slices.ContainsFunc(s.podsOf(""), cluster.IsReleased) }

func uidsOf(pods []*corev1.Pod) (uids []types.UID) {
	for _, pod := range pods {
		uids = append(uids, pod.UID)
	}
	return uids
}

func TestASurgeThatFailsCostsNothing(t *testing.T) {
	t.Parallel()
	p := startPlane(t)
	for _, c := range []struct {
		cause, message string
		mishap         func(*stage)
	}{
		{"refused", "was refused: .*violates PodSecurity", func(s *stage) {
			_, err := s.Client.CoreV1().Namespaces().Patch(t.Context(), s.namespace, types.MergePatchType,
				[]byte(`{"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}`), metav1.PatchOptions{})
			assert.NoError(t, err)
		}},
		{"pending", "has no node.*Insufficient cpu", func(s *stage) {
			s.fillNode("web-a-0")
			s.fillNode("web-b-0")
		}},
		{"no-better", "landed on web-a-0, which is no better", func(s *stage) { s.fillNode("web-b-0") }},
		{"not-ready", "on web-b-0 is not available", func(s *stage) { s.neverReady.Store(true) }},
	} {
		p.run(t, c.cause, func(t *testing.T, s *stage) {
			s.addNodes("web-a-0", "web-b-0", "old-a-0", "new-a-0")
			s.create("{apiVersion: v1, kind: Namespace, metadata: {name: %s-other}}", s.namespace)
			s.place(app{name: "other", namespace: s.namespace + "-other"}, "old-a-0")
			s.place(app{name: "web", cpu: "1"}, "web-a-0", "web-a-0")
			s.awaitAllReady()
			before := uidsOf(s.podsOf("web"))
			s.setPolicy(atOnce + ", " + webRole)
			s.onMove(1, controlplane.NoFault, func() {
				c.mishap(s)
				s.create(`{apiVersion: role-scheduler.dev/v1alpha1, kind: RolePolicy, metadata: {name: other}, spec: {namespaces: [%s-other], %s,
  roles: [{name: other, workloads: [other], nodeSelectors: [{matchLabels: {pool: new}}]}]}}`, s.namespace, atOnce)
				// The scheduler and the API server have to hear of the mishap.
				time.Sleep(time.Second)
			})
			s.start("--schedule-timeout=12s", "--ready-timeout=15s", "--backoff=100h")

			s.awaitMetric(`backoffs_total{cause=%q,policy=%q} 1`, c.cause, s.namespace)
			s.neverReady.Store(false)
			s.awaitWhole("web", 2)
			assert.ElementsMatch(t, before, uidsOf(s.podsOf("web")))
			s.awaitStatus(func(collect *assert.CollectT, status v1alpha1.RolePolicyStatus) {
				require.Len(collect, status.History, 1)
				assert.Regexp(collect, "was called off, as .*"+c.message, status.History[0].Message)
				assert.Empty(collect, status.InFlight)
			})
			s.awaitShape("other", poolOf, map[string]int{"new": 1})
			assert.Equal(t, map[string]int{"web": 2, "other": 1}, s.seen().lowestReady)
		})
	}
}

func TestASurgeHeedsWhatItsPlanCouldNotKnow(t *testing.T) {
	t.Parallel()
	s := startPlane(t).newStage(t)
	s.addNodes("old-a-0", "web-a-0")
	s.place(app{name: "web"}, "old-a-0")
	s.awaitAllReady()
	before := s.podsOf("web")
	s.create("{apiVersion: v1, kind: Service, metadata: {name: blue, namespace: %s}, spec: {ports: [{port: 80}], selector: {pod-template-hash: %q}}}",
		s.namespace, before[0].Labels["pod-template-hash"])
	s.setPolicy(atOnce + ", " + webRole)
	s.start("--backoff=30s")
	assert.Contains(t, s.awaitCondition(v1alpha1.ConditionRebalancing, "BackingOff").History[0].Message, "Service blue selects it")

	s.neverReady.Store(true)
	require.NoError(t, s.Client.CoreV1().Services(s.namespace).Delete(t.Context(), "blue", metav1.DeleteOptions{}))
	require.Eventually(t, s.hasReleased, patience, poll)
	s.patchDeployment("web", `{"metadata": {"annotations": {"role-scheduler.dev/do-not-move": "true"}}}`)
	s.neverReady.Store(false)

	s.awaitCondition(v1alpha1.ConditionSatisfied, "Satisfied")
	s.awaitWhole("web", 1)
	assert.Equal(t, uidsOf(before), uidsOf(s.podsOf("web")))
}

// steps each run a mishap at one point of the next move. They return once it has run.
var steps = map[string]func(s *stage, begin, mishap func()){
	"as the pod is released": func(s *stage, begin, mishap func()) {
		// If the ReplicaSet deletes the pod, the controller has to give it back before it is gone.
		s.stopsSlowly.Store(true)
		done := make(chan struct{})
		s.onMove(s.movesAsked()+1, controlplane.NoFault, func() {
			defer close(done)
			mishap()
			// The ReplicaSet hears of it first.
			time.Sleep(time.Second)
		})
		begin()
		s.await(done)
	},
	"while the replacement is Pending": func(s *stage, begin, mishap func()) {
		s.onMove(s.movesAsked()+1, controlplane.NoFault, func() { assert.NoError(s.t, s.scheduler.Signal(syscall.SIGSTOP)) })
		defer func() { assert.NoError(s.t, s.scheduler.Signal(syscall.SIGCONT)) }()
		begin()
		s.eventually(func(collect *assert.CollectT) { assert.Equal(collect, 1, s.shape("web", poolOf)["unready"]) })
		mishap()
	},
	"while the replacement starts": func(s *stage, begin, mishap func()) {
		s.neverReady.Store(true)
		defer s.neverReady.Store(false)
		begin()
		s.eventually(func(collect *assert.CollectT) {
			assert.Len(collect, slices.DeleteFunc(s.podsOf("web"), func(pod *corev1.Pod) bool { return pod.Spec.NodeName == "" }), 3)
		})
		mishap()
	},
	"as the old pod is evicted": func(s *stage, begin, mishap func()) {
		done := make(chan struct{})
		s.onEviction(func() { defer close(done); mishap() })
		begin()
		s.await(done)
	},
}

func (s *stage) await(done <-chan struct{}) {
	select {
	case <-done:
	case <-time.After(patience):
		s.t.Fatal("the move did not get that far")
	}
}

func TestASurgeEndsWellWhateverItMeets(t *testing.T) {
	t.Parallel()
	for name, step := range steps {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, pools := startPlane(t).newStage(t), []string{"old", "new"}
			s.addNodes("old-a-0", "new-a-0")
			s.place(app{name: "web"}, "old-a-0", "old-a-0")
			askForPool := func() {
				s.setPolicy(fmt.Sprintf("%s, roles: [{name: web, workloads: [web], nodeSelectors: [{matchLabels: {pool: %s}}]}]", atOnce, pools[0]))
			}
			askForPool()
			s.start("--backoff=30s")
			for _, c := range []struct {
				name            string
				replicas        int
				mishap, recover func()
			}{
				{"the controller is killed", 2, func() { s.controller.Kill() }, func() { s.replaceController("--backoff=30s") }},
				{"a scale-up", 3, func() { s.scale("web", 3) }, func() {}},
				{"a scale-down", 1, func() { s.scale("web", 1) }, func() {}},
				{"a rollout", 2, func() { s.roll("web") }, func() {}},
				{"the policy is deleted", 2, s.deletePolicy, func() { s.awaitWhole("web", 2); askForPool() }},
				{"the workload is deleted", 0, func() { s.deleteDeployment("web") }, func() {}},
			} {
				t.Log(c.name)
				s.scale("web", 2)
				s.awaitWhole("web", 2)
				s.awaitCondition(v1alpha1.ConditionRebalancing, "NothingToMove")
				s.startWatching()
				slices.Reverse(pools)

				step(s, askForPool, c.mishap)
				c.recover()

				s.eventually(func(collect *assert.CollectT) { assert.Equal(collect, c.replicas, s.shape("web", poolOf)[pools[0]]) })
				s.awaitWhole("web", c.replicas)
				assert.GreaterOrEqual(t, s.seen().lowestReady["web"], min(2, c.replicas), c.name)
			}
			assert.False(t, s.hasReleased())
		})
	}
}
