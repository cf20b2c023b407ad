package rolefit_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/component-base/metrics/legacyregistry"
	"k8s.io/component-base/metrics/testutil"
	"k8s.io/kubernetes/pkg/scheduler"
	st "k8s.io/kubernetes/pkg/scheduler/testing"

	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/pkg/plugins/rolefit"
)

const (
	waitLimit = 30 * time.Second

	// policyJSON takes a resource version and the pool of the role web.
	policyJSON = `{"apiVersion": "role-scheduler.dev/v1alpha1", "kind": "RolePolicy", "metadata": {"name": "test", "resourceVersion": "%d"},
		"spec": {"namespaces": ["default"], "roles": [
			{"name": "web", "workloads": ["web"], "nodeSelectors": [{"matchLabels": {"pool": %q}}], "tolerations": [{"key": "web", "operator": "Exists"}]},
			{"name": "db", "workloads": ["db"], "nodeSelectors": [{"matchLabels": {"pool": "db"}}], "dedicated": true}]}}`
	initialEventsEnd = `{"type": "BOOKMARK", "object": {"apiVersion": "role-scheduler.dev/v1alpha1", "kind": "RolePolicy",
		"metadata": {"resourceVersion": "1", "annotations": {"k8s.io/initial-events-end": "true"}}}}`
)

// servePolicy lists and watches one policy. Its role web starts on pool a, and moves to each pool
// that is sent on the channel.
func servePolicy(pools <-chan string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		send := func(format string, args ...any) {
			_, _ = fmt.Fprintf(w, format, args...)
			_ = http.NewResponseController(w).Flush()
		}
		w.Header().Set("Content-Type", "application/json")
		switch query := r.URL.Query(); {
		case !query.Has("watch"):
			send(`{"apiVersion": "role-scheduler.dev/v1alpha1", "kind": "RolePolicyList", "metadata": {"resourceVersion": "1"}, "items": [`+policyJSON+`]}`, 1, "a")
			return
		case query.Has("sendInitialEvents"):
			send(`{"type": "ADDED", "object": `+policyJSON+`}`+initialEventsEnd, 1, "a")
		}
		for version := 2; ; version++ {
			select {
			case pool := <-pools:
				send(`{"type": "MODIFIED", "object": `+policyJSON+`}`, version, pool)
			case <-r.Context().Done():
				return
			}
		}
	}
}

// runningScheduler runs with the plugin from rolefit.New, as the real program does.
type runningScheduler struct {
	*testScheduler
	pools    chan string
	bindings chan string
}

func runScheduler(t *testing.T, nodes ...*corev1.Node) *runningScheduler {
	t.Helper()
	s := &runningScheduler{pools: make(chan string), bindings: make(chan string, 1)}
	server := httptest.NewServer(servePolicy(s.pools))
	t.Cleanup(server.Close)
	s.testScheduler = newScheduler(t, rolefit.New, scheduler.WithKubeConfig(&rest.Config{Host: server.URL}))
	s.client.PrependReactor("create", "pods", func(action clienttesting.Action) (bool, runtime.Object, error) {
		binding, isBinding := action.(clienttesting.CreateAction).GetObject().(*corev1.Binding)
		if isBinding {
			s.bindings <- binding.Target.Name
		}
		return isBinding, binding, nil
	})
	for _, node := range nodes {
		require.NoError(t, s.client.Tracker().Add(node))
	}
	s.informers.Start(s.ctx.Done())
	s.informers.WaitForCacheSync(s.ctx.Done())
	require.NoError(t, s.WaitForHandlersSync(s.ctx))
	var running sync.WaitGroup
	running.Go(func() { s.Run(s.ctx) })
	t.Cleanup(running.Wait)
	return s
}

func (s *runningScheduler) create(pod *st.PodWrapper) {
	_, err := s.client.CoreV1().Pods("default").Create(s.ctx, pod.SchedulerName(v1alpha1.SchedulerName).Obj(), metav1.CreateOptions{})
	require.NoError(s.t, err)
}

func (s *runningScheduler) nextBinding() string {
	s.t.Helper()
	select {
	case node := <-s.bindings:
		return node
	case <-time.After(waitLimit):
		require.FailNow(s.t, "no pod was bound")
		return ""
	}
}

// metric returns the values of one of our metrics by reason. It leaves out the role db, which has no pods.
func metric(t assert.TestingT, name string) map[string]float64 {
	families, err := legacyregistry.DefaultGatherer.Gather()
	assert.NoError(t, err)
	values := map[string]float64{}
	for _, family := range families {
		for _, m := range family.GetMetric() {
			if family.GetName() != "role_scheduler_"+name || testutil.LabelsMatch(m, map[string]string{"role": "db"}) {
				continue
			}
			reason := ""
			for _, label := range m.GetLabel() {
				if label.GetName() == "reason" {
					reason = label.GetValue()
				}
			}
			values[reason] = m.GetCounter().GetValue() + m.GetGauge().GetValue()
		}
	}
	return values
}

func awaitMetric(t *testing.T, name string, want float64) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Equal(c, map[string]float64{"": want}, metric(c, name))
	}, waitLimit, time.Millisecond)
}

// This test is meant for the race detector. Policy events, scheduling cycles, bindings and metrics
// scrapes all run at once.
func TestPoliciesChangeWhileCyclesRun(t *testing.T) {
	poolNode := func(pool string) *corev1.Node {
		n := webNode(pool, "1000", "z1")
		n.Labels["pool"] = pool
		return n
	}
	s := runScheduler(t, poolNode("a"), poolNode("b"), poolNode("c"))

	stop := make(chan struct{})
	var background sync.WaitGroup
	background.Go(func() {
		for i := 0; ; i++ {
			select {
			case s.pools <- []string{"b", "a"}[i%2]:
				metric(t, "matching_nodes")
			case <-stop:
				return
			}
		}
	})
	stopChanges := sync.OnceFunc(func() {
		close(stop)
		background.Wait()
	})
	defer stopChanges()
	placed, perNode := 0, map[string]int{}
	for ; placed < 40 || len(perNode) < 2; placed++ {
		require.Less(t, placed, 200, "the pods do not follow the policy")
		s.create(replica(fmt.Sprint("web-", placed), "web", "v1"))
		perNode[s.nextBinding()]++
	}
	stopChanges()
	assert.Zero(t, perNode["c"], "no version of the policy allowed this node")
	awaitMetric(t, "pods_placed_total", float64(placed))

	s.pools <- "none"
	awaitMetric(t, "matching_nodes", 0)
	s.create(replica("waiting", "web", "v1"))
	require.Eventually(t, func() bool { return metric(t, "pods_refused_total")["no_nodes"] > 0 }, waitLimit, time.Millisecond)
	s.pools <- "c"
	assert.Equal(t, "c", s.nextBinding(), "a policy change wakes the pending pod")
}

func TestRefusalsAreCountedByReason(t *testing.T) {
	web := func() *st.PodWrapper { return replica("new", "web", "v1") }
	inPool := func() *st.NodeWrapper { return node("n", "4").Label("pool", "a") }
	for reason, test := range map[string]struct {
		node *st.NodeWrapper
		pod  *st.PodWrapper
	}{
		"no_nodes":      {node("n", "4"), web()},
		"taint":         {inPool().Taints([]corev1.Taint{{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}}), web()},
		"node_affinity": {inPool(), web().NodeSelector(map[string]string{"disk": "ssd"})},
		"spread":        {inPool(), zoneSpread(web(), corev1.DoNotSchedule, nil)},
		"pod_affinity":  {inPool(), web().PodAffinityExists("absent", corev1.LabelHostname, st.PodAffinityWithRequiredReq)},
		"resources":     {node("n", "100m").Label("pool", "a"), web()},
		"dedicated":     {node("n", "4").Label("pool", "db"), barePod("new", "roleless")},
		"unknown_role":  {inPool(), web().Label(v1alpha1.RoleLabel, "typo")},
		"other":         {inPool().Unschedulable(true), web()},
	} {
		t.Run(reason, func(t *testing.T) {
			runScheduler(t, test.node.Obj()).create(test.pod)
			require.EventuallyWithT(t, func(c *assert.CollectT) {
				refused := metric(c, "pods_refused_total")
				assert.Len(c, refused, 1)
				assert.Positive(c, refused[reason])
			}, waitLimit, time.Millisecond)
		})
	}
}
