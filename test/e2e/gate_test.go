package e2e

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/test/controlplane"
)

const otherGate = "example.com/quota"

func (c cluster) podsOf(t *testing.T, namespace string) []corev1.Pod {
	t.Helper()
	pods, err := c.Client.CoreV1().Pods(namespace).List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	return pods.Items
}

func (c cluster) current(t *testing.T, pod *corev1.Pod) *corev1.Pod {
	t.Helper()
	current, err := c.Client.CoreV1().Pods(pod.Namespace).Get(t.Context(), pod.Name, metav1.GetOptions{})
	require.NoError(t, err)
	return current
}

func (c cluster) awaitNoGate(t *testing.T) {
	t.Helper()
	require.Eventually(t, func() bool {
		return !slices.ContainsFunc(c.podsOf(t, metav1.NamespaceAll), func(pod corev1.Pod) bool { return policy.HasGate(&pod.Spec) })
	}, patience, 2*poll)
}

// installWebhook stamps each update of a pod. On creation, it sets the field that the pod's label "set" names to its label "to".
func (c cluster) installWebhook(t *testing.T) {
	t.Helper()
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		var pod corev1.Pod
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&review))
		assert.NoError(t, json.Unmarshal(review.Request.Object.Raw, &pod))
		patch := fmt.Sprintf(`[{"op": "add", "path": "/spec/%s", "value": %q}]`, pod.Labels["set"], pod.Labels["to"])
		if review.Request.Operation == admissionv1.Update {
			patch = fmt.Sprintf(`[{"op": "add", "path": "/metadata/labels/seen", "value": %[1]q}, {"op": "add", "path": "/metadata/annotations/seen", "value": %[1]q}]`, review.Request.UID)
		}
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true, Patch: []byte(patch), PatchType: new(admissionv1.PatchTypeJSONPatch)}
		assert.NoError(t, json.NewEncoder(w).Encode(review))
	}))
	t.Cleanup(server.Close)
	authority := asJSON(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	c.Create(t, fmt.Appendf(nil, `apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: meddler}
webhooks:
- name: meddler.example.com
  clientConfig: {url: %q, caBundle: %s}
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]
  objectSelector: {matchExpressions: [{key: set, operator: Exists}]}
  admissionReviewVersions: [v1]
  sideEffects: None`, server.URL, authority))
	require.Eventually(t, func() bool {
		return c.admitted(t, newPod("default", "probe", "1").Label("set", "hostname").Label("to", "set").Obj()).Spec.Hostname == "set"
	}, patience, poll)
}

func (c cluster) admitted(t *testing.T, pod *corev1.Pod) *corev1.Pod {
	t.Helper()
	created, err := c.Client.CoreV1().Pods(pod.Namespace).Create(t.Context(), pod, dryRun)
	require.NoError(t, err)
	return created
}

func TestTheGate(t *testing.T) {
	t.Parallel()
	c := startForChart(t, "", "--enable-admission-plugins=PodTolerationRestriction")
	c.RunControllers(t)
	c.applyPlainManifest(t, true)
	c.createNamespace(t, "shop")
	c.runSchedulerPod(t)
	c.installWebhook(t)
	const wholeRole = "role=app; node=pool In app; tolerate=app:"

	t.Run("a cluster with no node learns what its first is for", func(t *testing.T) {
		pod := c.createPod(t, newPod("shop", "web", "100m").Obj())
		c.awaitNoGate(t)
		pending := c.current(t, pod)
		assert.Empty(t, pending.Spec.SchedulingGates)
		assert.Equal(t, wholeRole, pending.Annotations[v1alpha1.AppliedAnnotation])
		c.createNode(t, "other", "other")
		c.createNode(t, "app-1", "app", "app")
		assert.Equal(t, pending.Spec.Affinity, c.bound(t, pod).Spec.Affinity)
	})
	t.Run("only our unbound pods get it", func(t *testing.T) {
		stock := func() *corev1.Pod { return newPod("shop", "db", "1").SchedulerName("").Obj() }
		changed := func(pod *corev1.Pod, field, value string) *corev1.Pod {
			pod.Labels = map[string]string{"set": field, "to": value}
			return pod
		}
		for name, test := range map[string]struct {
			pod   *corev1.Pod
			gates int
		}{
			"ours":                          {newPod("shop", "db", "1").Obj(), 1},
			"has it already":                {newPod("shop", "db", "1").SchedulingGates([]string{v1alpha1.RulesGate}).Obj(), 1},
			"stock":                         {stock(), 0},
			"bound":                         {newPod("shop", "db", "1").Node("other").Obj(), 0},
			"a webhook names us":            {changed(stock(), "schedulerName", v1alpha1.SchedulerName), 1},
			"a webhook names another":       {changed(newPod("shop", "db", "1").Obj(), "schedulerName", "volcano"), 0},
			"a webhook gives it a nodeName": {changed(newPod("shop", "db", "1").Obj(), "nodeName", "other"), 0},
		} {
			assert.Len(t, c.admitted(t, test.pod).Spec.SchedulingGates, test.gates, name)
		}
	})
	t.Run("a webhook may stamp the patch", func(t *testing.T) {
		bound := c.bound(t, c.createPod(t, newPod("shop", "db", "100m").Label("set", "hostname").Label("to", "db").Obj()))
		assert.NotEmpty(t, bound.Labels["seen"])
		assert.NotEmpty(t, bound.Annotations["seen"])
		assert.Equal(t, wholeRole, bound.Annotations[v1alpha1.AppliedAnnotation])
	})
	t.Run("it waits for other gates", func(t *testing.T) {
		pod := c.createPod(t, newPod("shop", "agent", "100m").SchedulingGates([]string{otherGate}).Obj())
		roleless := c.bound(t, c.createPod(t, newPod("shop", "later", "100m").Obj()))
		assert.Equal(t, []string{v1alpha1.PlacementAnnotation}, slices.Collect(maps.Keys(roleless.Annotations)), "only the gate goes")
		assert.Equal(t, pod, c.current(t, pod))
		_, err := c.Client.CoreV1().Pods("shop").Patch(t.Context(), pod.Name, types.JSONPatchType, []byte(`[{"op": "remove", "path": "/spec/schedulingGates/0"}]`), metav1.PatchOptions{})
		require.NoError(t, err)
		assert.Equal(t, wholeRole, c.bound(t, pod).Annotations[v1alpha1.AppliedAnnotation])
	})
	t.Run("a pod with terms of its own gets the part that holds its node", func(t *testing.T) {
		c.createNamespace(t, "parts")
		c.createPolicy(t, "parts", `{name: two, podSelector: {}, nodeSelectors: [{matchLabels: {pool: absent}}, {matchLabels: {pool: other}}]}`)
		c.caughtUp(t, "parts", "two", 2)
		pod := newPod("parts", "picky", "100m").NodeAffinityNotIn("disk", []string{"hdd"}).Obj()
		assert.Equal(t, "role=two; node=pool In other", c.bound(t, c.createPod(t, pod)).Annotations[v1alpha1.AppliedAnnotation])
	})
	t.Run("a Pending pod is not held to the wrong part", c.testPartOfAPendingPod)
	t.Run("a corrected selector frees the Pending pods", c.testCorrectedSelector)
	t.Run("leases skip the queue", c.testFlowSchemas)
	t.Run("admission names us", func(t *testing.T) {
		c.admit(t, []byte(shopRolePolicy))
		assert.True(t, policy.HasGate(&c.admitted(t, newPod("shop", "agent", "1").SchedulerName("").Obj()).Spec))
		gang := c.admitted(t, newPod("shop", "agent", "1").SchedulerName("volcano").Obj())
		assert.Equal(t, []string{"volcano", wholeRole}, []string{gang.Spec.SchedulerName, gang.Annotations[v1alpha1.AppliedAnnotation]})
		assert.Empty(t, gang.Spec.SchedulingGates)
	})
	c.assertNothingForbidden(t, chartRelease)
}

func (c chartCluster) testPartOfAPendingPod(t *testing.T) {
	// The first selector's node could never hold these pods, and the second's is full.
	c.createNode(t, "closed", "absent", "closed")
	c.caughtUp(t, "parts", "two", 3)
	c.bound(t, c.createPod(t, newPod("parts", "filler", "1500m").Obj()))
	pod := c.createPod(t, newPod("parts", "large", "1").NodeAffinityNotIn("disk", []string{"hdd"}).Obj())
	c.refused(t, pod, "role two")
	assert.Equal(t, "role=two; node=pool In other", c.current(t, pod).Annotations[v1alpha1.AppliedAnnotation])

	c.Create(t, []byte(`{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db, namespace: parts}, spec: {selector: {matchLabels: {app: db}},
  template: {metadata: {labels: {app: db}}, spec: `+string(asJSON(t, newPod("", "", "1").NodeAffinityNotIn("disk", []string{"hdd"}).Spec))+`}}}`))
	replica := newPod("parts", "db-0", "1").Obj()
	c.shell(t, `kubectl -n parts wait pod/db-0 --for=create`)
	c.refused(t, c.current(t, replica), "role two")
	c.patchNode(t, "closed", `{"spec": {"taints": null}}`)
	assert.Equal(t, "closed", c.bound(t, replica).Spec.NodeName)
	c.shell(t, "kubectl -n parts delete statefulsets,pods --all; kubectl delete node closed")
}

func (c chartCluster) testCorrectedSelector(t *testing.T) {
	c.shell(t, "kubectl -n shop delete pods --all")
	const selector = `[{"op": "replace", "path": "/spec/roles/0/nodeSelectors/0/matchLabels/pool", "value": %q}]`
	c.patchPolicy(t, "shop", fmt.Sprintf(selector, "apq"))
	c.probe(t, "shop", "app", "pool In apq")

	c.Create(t, shopWorkload("Deployment", "web", "replicas: 2,"))
	c.Create(t, shopWorkload("StatefulSet", "db", "replicas: 1,"))
	bare := c.createPod(t, newPod("shop", "huge", "100m").Obj())
	countOf := func(holds func(corev1.Pod) bool) int {
		return len(slices.DeleteFunc(c.podsOf(t, "shop"), func(pod corev1.Pod) bool { return !holds(pod) }))
	}
	require.Eventually(t, func() bool {
		return countOf(func(pod corev1.Pod) bool { return strings.Contains(pod.Annotations[v1alpha1.AppliedAnnotation], "apq") }) == 4
	}, patience, poll)

	stdout, stderr, _ := program(t, "simulate", "diff", "--live", "--kubeconfig", c.Kubeconfig, "--apply", writeFile(t, "policy.yaml", []byte(shopRolePolicy)), "-o", "json")
	var change struct{ Before, After struct{ Pending int } }
	require.NoError(t, json.Unmarshal(stdout, &change), stderr)
	assert.Equal(t, []int{4, 1}, []int{change.Before.Pending, change.After.Pending}, "the simulator foresees what follows")

	c.patchPolicy(t, "shop", fmt.Sprintf(selector, "app"))
	require.Eventually(t, func() bool { return countOf(func(pod corev1.Pod) bool { return pod.Spec.NodeName == "app-1" }) == 3 }, patience, poll)
	c.refused(t, bare, "delete the pod and create it again")
	assert.Equal(t, bare.UID, c.current(t, bare).UID)
	findings := c.audit(t).Findings
	require.Len(t, findings, 1)
	assert.Equal(t, []string{string(fault.Stale), "huge"}, []string{string(findings[0].Type), findings[0].Name})
}

func (c chartCluster) testFlowSchemas(t *testing.T) {
	for account, lease := range map[string]string{chartRelease: chartRelease, chartRelease + "-controller": v1alpha1.ControllerName} {
		schema, err := c.Client.FlowcontrolV1().FlowSchemas().Get(t.Context(), account+"-leader-election", metav1.GetOptions{})
		require.NoError(t, err)
		config, err := clientcmd.BuildConfigFromFlags("", c.KubeconfigOf(t, chartRelease, account))
		require.NoError(t, err)
		client, err := rest.HTTPClientFor(config)
		require.NoError(t, err)
		schemaFor := func(path string) types.UID {
			response, err := client.Get(config.Host + path)
			require.NoError(t, err)
			require.NoError(t, response.Body.Close())
			return types.UID(response.Header.Get(flowcontrolv1.ResponseHeaderMatchedFlowSchemaUID))
		}
		assert.Equal(t, schema.UID, schemaFor("/apis/coordination.k8s.io/v1/namespaces/"+chartRelease+"/leases/"+lease))
		assert.NotEqual(t, schema.UID, schemaFor("/api/v1/pods"))
	}
}

func TestAFailedPatchOfAPendingPodIsTriedAgain(t *testing.T) {
	t.Parallel()
	c := cluster{controlplane.Start(t)}
	c.createNode(t, "other", "other")
	c.createPolicy(t, "default", appRole)
	var patches atomic.Int32
	front := c.Front(t, "", func(r *http.Request) controlplane.Fault {
		if r.Method == http.MethodPatch && strings.HasSuffix(r.URL.Path, "/pods/web") && patches.Add(1) == 1 {
			return controlplane.Refused
		}
		return controlplane.NoFault
	})
	c.RunScheduler(t, "role-scheduler", "--kubeconfig", front.Kubeconfig)
	// The first load of the policies wakes every pod, and must not stand in for the retry.
	c.caughtUp(t, "default", "app", 1)
	c.createPod(t, newPod("default", "web", "100m").SchedulingGates([]string{v1alpha1.RulesGate}).Obj())
	c.awaitNoGate(t)
	assert.EqualValues(t, 2, patches.Load())
}
