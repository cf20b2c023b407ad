package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/test/controlplane"
)

// appRole selects and tolerates the nodes of createNode(name, "app", "app").
const appRole = `{name: app, podSelector: {}, nodeSelectors: [{matchLabels: {pool: app}}], tolerations: [{key: app, operator: Exists}]}`

var appToleration = corev1.Toleration{Key: "app", Operator: corev1.TolerationOpExists}

// podWrites records a scheduler's writes to the pods of the default namespace.
type podWrites struct {
	mu     sync.Mutex
	writes []string
}

// record is a front's faultFor. It notes a write as "web-1/binding POST".
func (w *podWrites) record(r *http.Request) controlplane.Fault {
	if target, isPod := strings.CutPrefix(r.URL.Path, "/api/v1/namespaces/default/pods/"); isPod && r.Method != http.MethodGet {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.writes = append(w.writes, target+" "+r.Method)
	}
	return controlplane.NoFault
}

func (w *podWrites) startingWith(prefix string) []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(w.writes), func(write string) bool { return !strings.HasPrefix(write, prefix) })
}

// bindingExtender returns the address of an extender that binds every pod.
func (c cluster) bindingExtender(t *testing.T) string {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var args extenderv1.ExtenderBindingArgs
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&args))
		binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: args.PodName}, Target: corev1.ObjectReference{Name: args.Node}}
		// The test ends the scheduler once it sees the pod bound, which can be before either has its answer.
		assert.NoError(t, c.Client.CoreV1().Pods(args.PodNamespace).Bind(context.WithoutCancel(r.Context()), binding, metav1.CreateOptions{}))
		_ = json.NewEncoder(w).Encode(extenderv1.ExtenderBindingResult{})
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestRequestsForAPod(t *testing.T) {
	t.Parallel()
	const header = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n"
	const inMultiPoint = `profiles:
- plugins:
    multiPoint:
      enabled: [{name: RoleFit, weight: 20}]
      disabled: [{name: TaintToleration}, {name: PodTopologySpread}, {name: NodeAffinity}, {name: InterPodAffinity}]
`
	c := cluster{controlplane.Start(t)}
	twoRequests, threeRequests := []string{"written PATCH", "written/binding POST"}, []string{"written/status PATCH", "written PATCH", "written/binding POST"}
	for name, test := range map[string]struct {
		config, gates string
		want          []string
		annotated     bool
	}{
		"default":            {config: header, want: twoRequests, annotated: true},
		"queued API calls":   {config: header, gates: "SchedulerAsyncAPICalls=true", want: twoRequests, annotated: true},
		"no preflight":       {config: header, gates: "NominatedNodeNameForExpectation=false", want: twoRequests, annotated: true},
		"a stored profile":   {config: string(read(t, "../compat/testdata/506cfae/accepted/scheduler-profile.yaml")), want: twoRequests, annotated: true},
		"an extender binds":  {config: header + "extenders: [{bindVerb: bind, urlPrefix: " + c.bindingExtender(t) + "}]\n", want: threeRequests[:2]},
		"only in multiPoint": {config: header + inMultiPoint, want: twoRequests, annotated: true},
		"not in bind":        {config: header + inMultiPoint + "    bind: {disabled: [{name: RoleFit}]}\n", want: threeRequests},
	} {
		t.Run(name, func(t *testing.T) {
			c.reset(t)
			c.createNode(t, "app", "app", "app")
			c.createPolicy(t, "default", appRole)
			var requests podWrites
			config := test.config + fmt.Sprintf("clientConnection: {kubeconfig: %q}\n", c.Front(t, "", requests.record).Kubeconfig)
			c.RunScheduler(t, "role-scheduler", "--leader-elect=false", "--feature-gates="+test.gates, "--config", writeFile(t, "config.yaml", []byte(config)))
			c.caughtUp(t, "default", "app", 1)

			written := c.bound(t, c.createPod(t, newPod("default", "written", "100m").Obj()))
			rendered := c.bound(t, c.createPod(t, newPod("default", "rendered", "100m").Toleration("app").NodeSelector(map[string]string{"pool": "app"}).Obj()))
			gated := c.bound(t, c.createPod(t, newPod("default", "gated", "100m").SchedulingGates([]string{v1alpha1.RulesGate}).Obj()))
			assert.Equal(t, "role=app; node=pool In app; tolerate=app:", gated.Annotations[v1alpha1.AppliedAnnotation])
			assert.Len(t, requests.startingWith("gated"), len(test.want))
			assert.Equal(t, "true", written.Annotations[policy.DoNotDisruptAnnotation])
			assert.NotContains(t, gated.Annotations, policy.DoNotDisruptAnnotation)
			assert.NotContains(t, rendered.Annotations, policy.DoNotDisruptAnnotation)
			assert.Contains(t, written.Spec.Tolerations, appToleration)
			assert.Len(t, written.Spec.Tolerations, len(rendered.Spec.Tolerations))
			assert.Equal(t, test.want, requests.startingWith("written"))
			assert.LessOrEqual(t, len(requests.startingWith("rendered")), 1)
			if test.annotated {
				assert.Equal(t, "policy=default; role=app; rule=only-node; tolerate=app:", written.Annotations[v1alpha1.PlacementAnnotation])
				assert.Equal(t, "policy=default; role=app; rule=only-node", rendered.Annotations[v1alpha1.PlacementAnnotation])
			}
		})
	}
}

func TestAnnotationNamesTheDecidingRule(t *testing.T) {
	t.Parallel()
	c := cluster{controlplane.Start(t)}
	for name, pool := range map[string]string{"fast-1": "fast", "fast-2": "fast", "slow": "slow"} {
		c.createNode(t, name, pool)
	}
	c.Create(t, []byte(`{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 1000}`))
	c.createPolicy(t, "default", `{name: web, workloads: [web], prefer: [{matchLabels: {pool: fast}}]}`)
	c.RunScheduler(t, "role-scheduler")
	placement := func(pod *corev1.Pod) string { return c.bound(t, pod).Annotations[v1alpha1.PlacementAnnotation] }
	for i, step := range []struct{ cpu, rule string }{
		{"1500m", "stock-scores"}, // The fast nodes tie.
		{"100m", "spread"},        // One of them has a replica.
		{"1", "node-preference"},  // They tie again, but one has no room.
		{"1500m", "only-node"},
	} {
		pod := newPod("default", fmt.Sprint("web-", i), step.cpu).Obj()
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "StatefulSet", Name: "web", UID: "web", Controller: new(true)}}
		// A victim that goes at once can be gone before the nomination is stored.
		pod.Spec.TerminationGracePeriodSeconds = new(int64(3600))
		assert.Equal(t, "policy=default; role=web; rule="+step.rule, placement(c.createPod(t, pod)), pod.Name)
	}
	roleless := newPod("default", "urgent", "2").Obj()
	roleless.Spec.PriorityClassName = "high"
	c.createPod(t, roleless)
	var nominated string
	require.Eventually(t, func() bool {
		nominated = c.current(t, roleless).Status.NominatedNodeName
		return nominated != ""
	}, patience, poll)
	c.shell(t, "kubectl delete pods --force --field-selector spec.nodeName="+nominated)
	assert.Equal(t, "rule=nominated-node", placement(roleless))
	require.Contains(t, c.shell(t, "kubectl describe pod urgent"), v1alpha1.PlacementAnnotation+": rule=nominated-node")
}
