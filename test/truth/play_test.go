package truth

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/adopt/admission"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

const restartedAt = "kubectl.kubernetes.io/restartedAt"

// play is one scenario on the real control plane.
type play struct {
	*plane
	*scenario
	t *testing.T
	// nodes is always current, as only the test writes nodes.
	nodes map[string]*corev1.Node
	// lost names the nodes that have no kubelet.
	lost sets.Set[string]
	// generations holds, by app, the generation that its controller has to see.
	generations map[string]int64
	// A probe names the latest probeRole, and selects the latest probeValue.
	probeRole, probeValue string
	// clock gives each pod a start time of its own, by which preemption breaks ties.
	clock time.Time
	// refused holds the pods that a drain could not evict.
	refused  []*corev1.Pod
	hasQuota bool
}

// setUp creates the scenario's cluster and lets it settle.
func setUp(t *testing.T, shared *plane, s *scenario) *play {
	t.Helper()
	p := &play{
		plane: shared, scenario: s, t: t, nodes: map[string]*corev1.Node{}, lost: sets.New[string](),
		generations: map[string]int64{}, clock: time.Now().Add(-time.Hour),
	}
	t.Cleanup(p.tearDown)
	p.gating.Store(false)
	p.Create(t, manifest(t, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.namespace()}}))
	for _, n := range s.Nodes {
		created, err := p.Client.CoreV1().Nodes().Create(t.Context(), n.object(), metav1.CreateOptions{})
		require.NoError(t, err)
		p.nodes[n.Name] = created
		if n.Devices > 0 {
			p.Create(t, manifest(t, n.deviceSlice()))
		}
	}
	p.applyPolicy()
	for _, a := range s.Apps {
		p.Create(t, manifest(t, a.objects(s.namespace(), s.Change.Kind == movedRole)...))
	}
	p.settle()

	for _, a := range s.Apps {
		if a.Paused {
			p.patchApp(a, `{"spec": {"paused": true}}`)
		}
		if a.NewMilliCPU != 0 {
			p.patchApp(a, fmt.Sprintf(`{"spec": {"template": {"spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "%dm"}}}]}}}}`, a.NewMilliCPU))
		}
	}
	if s.Change.Kind == movedRole {
		s.Apps[0].Role = otherPool(s.Apps[0].Role)
		p.applyPolicy()
	}
	if s.Quota != nil {
		p.addQuota()
	}
	p.settle()
	p.preempted.Clear()
	p.readiness.restart()
	return p
}

// applyPolicy returns once the scheduler has the policy, and admission too if the scenario uses it.
func (p *play) applyPolicy() {
	p.probeRole = fmt.Sprint("probe-", p.probes)
	rolePolicy := p.policy(p.probeRole)
	_, err := p.Dynamic.Resource(v1alpha1.RolePolicies).Patch(p.t.Context(), rolePolicy.Name, types.ApplyPatchType,
		manifest(p.t, rolePolicy), metav1.PatchOptions{FieldManager: "test"})
	require.NoError(p.t, err)
	p.syncNodes()
	if p.Change.Kind != movedRole {
		return
	}
	objects, err := admission.Objects(policy.NewSet(rolePolicy), admission.Options{})
	require.NoError(p.t, err)
	p.removeAdmission()
	p.Create(p.t, manifest(p.t, objects...))
	require.EventuallyWithT(p.t, func(collect *assert.CollectT) {
		pod, err := p.Client.CoreV1().Pods(p.namespace()).Create(p.t.Context(), p.probePod(), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		require.NoError(collect, err)
		require.Equal(collect, p.probeRole, policy.RenderedRole(pod.Annotations))
	}, patience, 50*time.Millisecond)
}

type deleteCollection func(context.Context, metav1.DeleteOptions, metav1.ListOptions) error

// deleteAll spares the probes' node. It also works in a cleanup, after the test's context has ended.
func deleteAll(t *testing.T, collections ...deleteCollection) {
	t.Helper()
	now := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), PropagationPolicy: new(metav1.DeletePropagationBackground)}
	for _, remove := range collections {
		require.NoError(t, remove(context.WithoutCancel(t.Context()), now, metav1.ListOptions{FieldSelector: "metadata.name!=" + probeNode}))
	}
}

func (p *play) removeAdmission() {
	api := p.Client.AdmissionregistrationV1()
	deleteAll(p.t, api.MutatingAdmissionPolicyBindings().DeleteCollection, api.MutatingAdmissionPolicies().DeleteCollection,
		api.ValidatingAdmissionPolicyBindings().DeleteCollection, api.ValidatingAdmissionPolicies().DeleteCollection)
}

func (p *play) tearDown() {
	namespace, apps := p.namespace(), p.Client.AppsV1()
	// A pod that a controller still makes must not reach the next scenario's nodes.
	p.gating.Store(true)
	if p.Change.Kind == movedRole {
		p.removeAdmission()
	}
	deleteAll(p.t, p.Client.PolicyV1().PodDisruptionBudgets(namespace).DeleteCollection,
		apps.Deployments(namespace).DeleteCollection, apps.ReplicaSets(namespace).DeleteCollection,
		apps.StatefulSets(namespace).DeleteCollection, apps.DaemonSets(namespace).DeleteCollection,
		p.Client.BatchV1().Jobs(namespace).DeleteCollection, p.Client.CoreV1().Pods(namespace).DeleteCollection,
		p.Client.CoreV1().ResourceQuotas(namespace).DeleteCollection, p.Client.ResourceV1().ResourceSlices().DeleteCollection,
		p.Client.CoreV1().Nodes().DeleteCollection, p.Dynamic.Resource(v1alpha1.RolePolicies).DeleteCollection)
}

// makeChange makes the scenario's change for real, and lets the cluster settle.
func (p *play) makeChange() {
	c := p.Change
	p.gating.Store(true)
	if c.Labelled != "" {
		p.editNode(c.Labelled, func(n *corev1.Node) { n.Labels[poolLabel] = c.Pool })
	}
	if c.Tainted != "" {
		p.editNode(c.Tainted, func(n *corev1.Node) { n.Spec.Taints = []corev1.Taint{{Key: taintKey, Effect: c.Effect}} })
	}
	for _, name := range c.Drains {
		// The taint is the node controller's part of a cordon.
		p.editNode(name, func(n *corev1.Node) {
			n.Spec.Unschedulable, n.Spec.Taints = true, []corev1.Taint{{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}}
		})
	}
	if c.LostZone != "" {
		p.loseZone()
	}
	p.syncNodes()
	if c.Scaled != "" {
		p.patchApp(p.app(c.Scaled), fmt.Sprintf(`{"spec": {"replicas": %d}}`, c.Replicas))
	}
	if c.Rolled != "" {
		p.patchApp(p.app(c.Rolled), fmt.Sprintf(`{"spec": {"template": {"metadata": {"annotations": {%q: "now"}}}}}`, restartedAt))
	}
	if len(c.Drains) > 0 {
		p.drain()
	}
	p.settle()
}

func (p *play) editNode(name string, edit func(*corev1.Node)) {
	edit(p.nodes[name])
	updated, err := p.Client.CoreV1().Nodes().Update(p.t.Context(), p.nodes[name], metav1.UpdateOptions{})
	require.NoError(p.t, err)
	p.nodes[name] = updated
}

func (p *play) patchApp(a *app, patch string) {
	var patched metav1.PartialObjectMetadata
	body, err := p.Client.AppsV1().RESTClient().Patch(types.StrategicMergePatchType).SetHeader("Accept", "application/json").
		Namespace(p.namespace()).Resource(strings.ToLower(a.Kind) + "s").Name(a.Name).Body([]byte(patch)).DoRaw(p.t.Context())
	require.NoError(p.t, err)
	require.NoError(p.t, json.Unmarshal(body, &patched))
	p.generations[a.Name] = patched.Generation
}

// loseZone does what the node controller does once a zone's kubelets fall silent.
func (p *play) loseZone() {
	for _, n := range p.Nodes {
		if n.Zone == p.Change.LostZone {
			p.lost.Insert(n.Name)
		}
	}
	for _, pod := range p.pods() {
		if p.lost.Has(pod.Spec.NodeName) {
			p.patchPod(pod, `{"status": {"conditions": [{"type": "Ready", "status": "False"}]}}`, "status")
		}
	}
	for _, effect := range []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute} {
		for name := range p.lost {
			p.editNode(name, func(n *corev1.Node) {
				n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: corev1.TaintNodeUnreachable, Effect: effect})
			})
		}
	}
}

// drain evicts as kubectl does: it lists the pods once, and tries the refused ones again. It gives
// up when a settled cluster lets none go.
func (p *play) drain() {
	p.refused = slices.DeleteFunc(p.pods(), func(pod *corev1.Pod) bool {
		return !slices.Contains(p.Change.Drains, pod.Spec.NodeName) || p.appOf(pod).Kind == policy.KindDaemonSet
	})
	for {
		before := len(p.refused)
		p.refused = slices.DeleteFunc(p.refused, p.evict)
		if len(p.refused) == before {
			return
		}
		p.settle()
	}
}

func (p *play) evict(pod *corev1.Pod) (gone bool) {
	eviction := &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		DeleteOptions: &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID))},
	}
	err := p.Client.PolicyV1().RESTClient().Post().AbsPath("/api/v1").Namespace(pod.Namespace).Resource("pods").Name(pod.Name).
		SubResource("eviction").MaxRetries(0).Body(eviction).Do(p.t.Context()).Error()
	if apierrors.IsTooManyRequests(err) || err != nil && strings.Contains(err.Error(), "more than one PodDisruptionBudget") {
		return false
	}
	require.NoError(p.t, err)
	p.awaitPod(pod, "to be evicted", func(current *corev1.Pod) bool { return current.DeletionTimestamp != nil })
	return true
}
