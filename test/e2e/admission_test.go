package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/pkg/snapshot"
	"github.com/role-scheduler/role-scheduler/test/controlplane"
	"github.com/role-scheduler/role-scheduler/test/random"
)

var dryRun = metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}

func writeFile(t *testing.T, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return path
}

func asJSON[T any](t *testing.T, values ...T) []byte {
	t.Helper()
	var stream []byte
	for _, value := range values {
		text, err := json.Marshal(value)
		require.NoError(t, err)
		stream = append(append(stream, text...), '\n')
	}
	return stream
}

// admit replaces the cluster's admission policies with those that rolectl prints, and waits until
// they are in force. A policy for a namespace of its own tells when that is.
func (c cluster) admit(t *testing.T, policies []byte, flags ...string) {
	t.Helper()
	marker, err := c.Client.CoreV1().Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "marker-"}}, metav1.CreateOptions{})
	require.NoError(t, err)
	markerPolicy := fmt.Sprintf(`{apiVersion: role-scheduler.dev/v1alpha1, kind: RolePolicy, metadata: {name: "0"},
  spec: {namespaces: [%s], roles: [{name: %[1]s, podSelector: {}}]}}`, marker.Name)
	stdout, stderr, err := program(t, "rolectl", append([]string{
		"admission", "--policy", writeFile(t, "policies", policies), "--policy", writeFile(t, "marker", []byte(markerPolicy)),
	}, flags...)...)
	require.NoError(t, err, stderr)

	api, all := c.Client.AdmissionregistrationV1(), metav1.ListOptions{LabelSelector: "app.kubernetes.io/managed-by=rolectl"}
	for _, deleteAll := range []func(context.Context, metav1.DeleteOptions, metav1.ListOptions) error{
		api.MutatingAdmissionPolicies().DeleteCollection, api.MutatingAdmissionPolicyBindings().DeleteCollection,
		api.ValidatingAdmissionPolicies().DeleteCollection, api.ValidatingAdmissionPolicyBindings().DeleteCollection,
	} {
		require.NoError(t, deleteAll(t.Context(), metav1.DeleteOptions{}, all))
	}
	c.Create(t, stdout)
	require.EventuallyWithT(t, func(collect *assert.CollectT) {
		pod, err := c.Client.CoreV1().Pods(marker.Name).Create(t.Context(), newPod(marker.Name, "marker", "1").Obj(), dryRun)
		require.NoError(collect, err)
		require.Equal(collect, marker.Name, policy.RenderedRole(pod.Annotations))
	}, patience, poll)
}

func TestAdmission(t *testing.T) {
	t.Parallel()
	// The default tolerations would come before the role's here, and after them in a rendered pod.
	c := cluster{controlplane.Start(t, controlplane.WithAPIServerFlags("--disable-admission-plugins=DefaultTolerationSeconds"))}
	c.createNamespace(t, "team")
	t.Run("same as render", c.testAdmissionEqualsRender)
	t.Run("overlapping tolerations", c.testOverlapsEqualRender)
	t.Run("text stays text", c.testAdmissionText)
	t.Run("custom workloads", c.testCustomWorkloads)
	t.Run("operator's StatefulSet", c.testOperatorsStatefulSet)
	t.Run("dedicated nodes", c.testDedicatedGuard)
}

// placementOf returns the fields that a role changes, as JSON, in which empty and absent are alike.
func placementOf(t *testing.T, annotations map[string]string, spec corev1.PodSpec) string {
	t.Helper()
	return annotations[v1alpha1.AppliedAnnotation] + "\n" +
		string(asJSON(t, corev1.PodSpec{SchedulerName: spec.SchedulerName, Tolerations: spec.Tolerations, Affinity: spec.Affinity}))
}

func (c cluster) testAdmissionEqualsRender(t *testing.T) {
	changed := 0
	for seed := range 20 {
		s := random.New(seed)
		policies, keep := []*v1alpha1.RolePolicy{s.Policy("b"), s.Policy("a")}, seed%4 == 3
		c.admit(t, asJSON(t, policies...), fmt.Sprint("--keep-scheduler=", keep))
		set := policy.NewSet(policies...)
		for range 40 {
			pod := drawForAdmission(s, set)
			want, got := c.renderAndAdmit(t, s, set, pod, keep)
			require.Equal(t, want, got, "seed %d: %s", seed, asJSON(t, pod))
			if want != placementOf(t, pod.Annotations, pod.Spec) {
				changed++
			}
		}
	}
	assert.Greater(t, changed, 400)
}

// drawForAdmission adds the forms of name, label and earlier render that admission must read as render does.
func drawForAdmission(s *random.Source, set *policy.Set) *corev1.Pod {
	pod := s.Pod()
	pod.UID, pod.Spec.SchedulerName = "", random.Pick(s, []string{corev1.DefaultSchedulerName, v1alpha1.SchedulerName, "other"})
	switch owner := metav1.GetControllerOfNoCopy(pod); {
	case owner == nil && s.OneIn(2):
		pod.Name, pod.GenerateName = "", pod.Labels["app"]+"-"
	case owner != nil && owner.Kind == policy.KindReplicaSet && s.OneIn(2):
		pod.Labels[policy.RolloutHashLabel] = pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]
		delete(pod.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
	case owner != nil && owner.Kind == policy.KindJob:
		owner.Name += random.Pick(s, []string{"", "-2", "-29000000"})
	}
	if s.OneIn(8) {
		pod.Labels[v1alpha1.RoleLabel] = "role0"
	}
	if s.OneIn(20) {
		pod.Labels[policy.OwnPodLabel] = v1alpha1.SchedulerName
		return pod
	}
	if held := slices.ContainsFunc(set.Policies(), func(p *policy.Policy) bool { return p.Holds(pod.Namespace) }); !held {
		delete(pod.Labels, v1alpha1.RoleLabel)
	} else if s.OneIn(2) {
		pod = policy.RenderPod(pod, random.Pick(s, append(set.Roles(), policy.NewSet(s.Policy("old")).Roles()...)), s.OneIn(2))
	}
	return pod
}

// renderAndAdmit sends the pod, or a DaemonSet of it, both ways.
func (c cluster) renderAndAdmit(t *testing.T, s *random.Source, set *policy.Set, pod *corev1.Pod, keep bool) (rendered, admitted string) {
	t.Helper()
	template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels, Annotations: pod.Annotations}, Spec: pod.Spec}
	role, roleErr := set.RoleOf(pod)
	if s.OneIn(5) {
		daemonSet, err := c.Client.AppsV1().DaemonSets(pod.Namespace).Create(t.Context(), &appsv1.DaemonSet{
			ObjectMeta: metav1.ObjectMeta{Name: pod.Labels["app"]},
			Spec:       appsv1.DaemonSetSpec{Selector: &metav1.LabelSelector{MatchLabels: pod.Labels}, Template: template},
		}, dryRun)
		require.NoError(t, err)
		role, roleErr = set.RoleOfTemplate(policy.KindDaemonSet, &daemonSet.ObjectMeta, &template.ObjectMeta)
		admitted = placementOf(t, daemonSet.Spec.Template.Annotations, daemonSet.Spec.Template.Spec)
	} else {
		created, err := c.Client.CoreV1().Pods(pod.Namespace).Create(t.Context(), pod, dryRun)
		require.NoError(t, err, string(asJSON(t, pod)))
		admitted = placementOf(t, created.Annotations, created.Spec)
	}
	require.NoError(t, roleErr)
	template = policy.Render(template, role, keep)
	return placementOf(t, template.Annotations, template.Spec), admitted
}

func (c cluster) testAdmissionText(t *testing.T) {
	const text = `{apiVersion: role-scheduler.dev/v1alpha1, kind: RolePolicy, metadata: {name: p}, spec: {namespaces: ["*"], roles: [{name: r, workloads: [%q]}]}}`
	c.admit(t, fmt.Appendf(nil, text, "a.b*"))
	admitted := func(pod *corev1.Pod) string {
		created, err := c.Client.CoreV1().Pods(pod.Namespace).Create(t.Context(), pod, dryRun)
		require.NoError(t, err)
		return created.Spec.SchedulerName + " " + policy.RenderedRole(created.Annotations)
	}
	const touched, untouched = "role-scheduler r", "default-scheduler "
	named := func(namespace, name string) *corev1.Pod { return newPod(namespace, name, "1").SchedulerName("").Obj() }
	assert.Equal(t, touched, admitted(named("default", "a.b1")))
	assert.Equal(t, untouched, admitted(named("default", "axb1")), "a dot is no wildcard")
	assert.Equal(t, untouched, admitted(named("kube-system", "a.b1")))
	assert.Equal(t, untouched, admitted(newPod("default", "a.b1", "1").SchedulerName("").Node("n").Obj()))
	assert.Equal(t, "role-scheduler ", admitted(newPod("default", "x", "1").SchedulerName("").Label(v1alpha1.RoleLabel, "none").Obj()))

	stdout, stderr, err := program(t, "rolectl", "admission", "--policy", writeFile(t, "p", fmt.Appendf(nil, text, `a") || true || ("`)))
	require.EqualError(t, err, "exit status 2")
	assert.Empty(t, stdout)
	assert.Contains(t, stderr, "spec.roles[0].workloads[0]")
}

func (c cluster) testCustomWorkloads(t *testing.T) {
	const definition = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[1]s.%[2]s},
  spec: {group: %[2]s, scope: Namespaced, names: {plural: %[1]s, kind: %[3]s}, versions: [{name: v1alpha1, served: true, storage: true,
    schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, x-kubernetes-preserve-unknown-fields: true}}}}}]}}`
	const object = `{apiVersion: %s/v1alpha1, kind: %s, metadata: {name: agent}, spec: {template: {spec: {containers: [{name: c, image: i}]}}}}`
	c.admit(t, []byte(`{apiVersion: role-scheduler.dev/v1alpha1, kind: RolePolicy, metadata: {name: p},
  spec: {namespaces: [default], roles: [{name: r, workloads: [agent, "shop-*"], nodeSelectors: [{matchLabels: {pool: db}}]}]}}`))
	c.Create(t, fmt.Appendf(nil, definition, "daemonsets", policy.KruiseGroup, policy.KindDaemonSet))
	c.Create(t, fmt.Appendf(nil, definition, "rollouts", policy.ArgoGroup, policy.KindRollout))
	for group, kind := range map[string]string{policy.KruiseGroup: policy.KindDaemonSet, policy.ArgoGroup: policy.KindRollout} {
		require.EventuallyWithT(t, func(collect *assert.CollectT) {
			require.NoError(collect, c.TryCreate(t.Context(), fmt.Appendf(nil, object, group, kind)))
		}, patience, poll)
	}
	live, err := snapshot.Load(t.Context(), nil, snapshot.Options{Cluster: c.Config})
	require.NoError(t, err)
	roles := map[string]string{}
	for _, w := range live.Workloads {
		roles[w.Kind] = policy.RenderedRole(w.Template.Annotations)
	}
	assert.Equal(t, map[string]string{policy.KindDaemonSet: "r", policy.KindRollout: ""}, roles)
	assert.True(t, live.Admission)

	pod := newPod("default", "p", "1").Label(policy.RolloutHashLabel, "6d48").Obj()
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: policy.KindReplicaSet, Name: "shop-6d48", UID: "1", Controller: new(true)}}
	created, err := c.Client.CoreV1().Pods("default").Create(t.Context(), pod, dryRun)
	require.NoError(t, err)
	assert.Equal(t, "r", policy.RenderedRole(created.Annotations), "a glob for a Rollout's ReplicaSets")
}

func (c cluster) testOperatorsStatefulSet(t *testing.T) {
	for _, name := range []string{"db-1", "db-2", "db-3"} {
		c.createNode(t, name, "db", "db")
	}
	c.createNode(t, "plain", "plain")
	// This makes the stock scores favour db-1 and db-2.
	c.createPod(t, newPod("team", "filler", "1500m").Node("db-3").Obj())
	c.createPolicy(t, "default", `{name: db, workloads: [rabbitmq], nodeSelectors: [{matchLabels: {pool: db}}], tolerations: [{key: db}]}`)
	stored, err := c.Dynamic.Resource(v1alpha1.RolePolicies).List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	c.admit(t, asJSON(t, stored))
	c.RunScheduler(t, "role-scheduler")
	c.RunControllers(t)
	c.caughtUp(t, "default", "db", 4)
	c.Create(t, []byte(`
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: rabbitmq}
spec:
  replicas: 6
  podManagementPolicy: Parallel
  selector: {matchLabels: {app: rabbitmq}}
  template:
    metadata: {labels: {app: rabbitmq}}
    spec:
      containers: [{name: main, image: "app:1", resources: {requests: {cpu: 100m}}}]
      affinity: {podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [
        {weight: 1, podAffinityTerm: {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: rabbitmq}}}}]}}`))
	perNode := map[string]int{}
	for i := range 6 {
		perNode[c.bound(t, newPod("default", fmt.Sprint("rabbitmq-", i), "1").Obj()).Spec.NodeName]++
	}
	assert.Equal(t, map[string]int{"db-1": 2, "db-2": 2, "db-3": 2}, perNode)
}

type warningLog struct{ texts []string }

func (w *warningLog) HandleWarningHeader(_ int, _, text string) { w.texts = append(w.texts, text) }

func (c cluster) testDedicatedGuard(t *testing.T) {
	c.reset(t)
	c.createNode(t, "db-1", "db", "db")
	c.createNode(t, "plain", "plain")
	policies := []byte(`{apiVersion: role-scheduler.dev/v1alpha1, kind: RolePolicy, metadata: {name: p}, spec: {namespaces: [default], roles: [
  {name: db, workloads: [mysql], dedicated: true, nodeSelectors: [{matchLabels: {pool: db}}], tolerations: [{key: db}, {key: shared}]},
  {name: web, workloads: [web], tolerations: [{key: shared}]}]}}`)
	pod := func(namespace, name string, edits ...func(*corev1.Pod)) *corev1.Pod {
		p := newPod(namespace, name, "1").SchedulerName("").Obj()
		for _, edit := range edits {
			edit(p)
		}
		return p
	}
	greedy := func(p *corev1.Pod) { p.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}} }
	on := func(node string) func(*corev1.Pod) { return func(p *corev1.Pod) { p.Spec.NodeName = node } }
	selecting := func(key, value string) func(*corev1.Pod) {
		return func(p *corev1.Pod) { p.Spec.NodeSelector = map[string]string{key: value} }
	}
	ours := func(p *corev1.Pod) { p.Spec.SchedulerName = v1alpha1.SchedulerName }
	daemon := func(p *corev1.Pod) {
		p.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "DaemonSet", Name: "logs", UID: "1", Controller: new(true)}}
	}
	static := func(p *corev1.Pod) { p.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: "1"} }
	stopped := []*corev1.Pod{
		pod("team", "greedy", greedy), pod("team", "mysql", on("db-1")), pod("team", "pinned", ours, on("db-1")), pod("default", "web", greedy),
		pod("team", "by-host", selecting(corev1.LabelHostname, "db-1")), pod("team", "by-pool", selecting("pool", "db")), pod("team", "logs", ours, daemon, greedy),
	}
	passed := []*corev1.Pod{
		pod("default", "mysql"), pod("default", "mysql", on("db-1")), pod("default", "web"), pod("team", "plain", on("plain")),
		pod("team", "kept-off", ours, greedy), pod("kube-system", "logs", daemon, greedy), pod("team", "static", static, greedy, on("db-1")),
	}

	warnings, config := &warningLog{}, rest.CopyConfig(c.Config)
	config.WarningHandler = warnings
	client, err := kubernetes.NewForConfig(config)
	require.NoError(t, err)
	for _, enforce := range []bool{false, true} {
		c.admit(t, policies, "--keep-scheduler", fmt.Sprint("--enforce=", enforce))
		require.EventuallyWithT(t, func(collect *assert.CollectT) {
			for _, p := range slices.Concat(stopped, passed) {
				warnings.texts = nil
				_, err := client.CoreV1().Pods(p.Namespace).Create(t.Context(), p, dryRun)
				assert.Equal(collect, enforce && slices.Contains(stopped, p), err != nil, "%s/%s: %v", p.Namespace, p.Name, err)
				said := strings.Contains(fmt.Sprint(err, warnings.texts), "does not have")
				assert.Equal(collect, slices.Contains(stopped, p), said, "%s/%s: %v %v", p.Namespace, p.Name, err, warnings.texts)
			}
		}, patience, 4*poll)
	}
}
