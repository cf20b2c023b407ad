package controller

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/test/controlplane"
)

func (s *stage) create(format string, args ...any) {
	s.t.Helper()
	s.Create(s.t, fmt.Appendf(nil, format, args...))
}

// A node's name is its pool, its zone and a number, such as spot-b-1.
func poolOf(node string) string { return strings.Split(node, "-")[0] }
func zoneOf(node string) string { return strings.Split(node, "-")[1] }
func itself(node string) string { return node }

func (s *stage) addNodes(names ...string) {
	s.t.Helper()
	s.markBack(names...)
	for _, name := range names {
		s.create(`{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {kubernetes.io/hostname: %[1]s, pool: %s, topology.kubernetes.io/zone: %s}},
  status: {allocatable: {cpu: "8", memory: 32Gi, pods: "110"}, capacity: {cpu: "8", memory: 32Gi, pods: "110"}}}`, name, poolOf(name), zoneOf(name))
	}
}

// removeNodes waits until their pods have gone. One that the scheduler still binds there goes too, and never gets ready.
func (s *stage) removeNodes(names ...string) {
	s.t.Helper()
	for _, name := range names {
		require.NoError(s.t, client.IgnoreNotFound(s.Client.CoreV1().Nodes().Delete(s.t.Context(), name, metav1.DeleteOptions{})))
	}
	s.markLost(names...)
	require.Eventually(s.t, func() bool { return len(s.onLostNodes()) == 0 }, patience, poll)
}

func (s *stage) patchNode(name, patch string) {
	s.t.Helper()
	_, err := s.Client.CoreV1().Nodes().Patch(s.t.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	require.NoError(s.t, err)
}

// app is a workload. By default it is a Deployment in the stage's namespace, for role-scheduler, of small pods.
type app struct {
	name, namespace, kind, scheduler, cpu string
	// podSpec holds more fields, in flow style.
	podSpec string
}

func (s *stage) createApp(a app, replicas int) {
	s.t.Helper()
	count := fmt.Sprint("replicas: ", replicas, ",")
	if a.kind == "DaemonSet" {
		count = ""
	}
	if cmp.Or(a.kind, "Deployment") == "Deployment" && s.noSurge {
		count += "strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}},"
	}
	s.create(`{apiVersion: apps/v1, kind: %s, metadata: {name: %s, namespace: %s}, spec: {%s selector: {matchLabels: {app: %[2]s}},
  template: {metadata: {labels: {app: %[2]s}}, spec: {schedulerName: %[5]s, containers: [{name: main, image: "app:1", resources: {requests: {cpu: %q}}}], %s}}}}`,
		cmp.Or(a.kind, "Deployment"), a.name, cmp.Or(a.namespace, s.namespace), count, cmp.Or(a.scheduler, v1alpha1.SchedulerName), cmp.Or(a.cpu, "10m"), a.podSpec)
}

// place creates a workload with a ready pod on each of the nodes. No scheduler may be running.
func (s *stage) place(a app, nodes ...string) {
	s.t.Helper()
	s.createApp(a, len(nodes))
	bound := map[types.UID]bool{}
	s.eventually(func(collect *assert.CollectT) {
		for _, pod := range s.podsOf(a.name) {
			if !bound[pod.UID] {
				// A pod that has the scheduler's gate cannot be bound.
				_, err := s.Client.CoreV1().Pods(pod.Namespace).Patch(s.t.Context(), pod.Name, types.MergePatchType, []byte(`{"spec": {"schedulingGates": null}}`), metav1.PatchOptions{})
				require.NoError(collect, err)
				binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod.Name}, Target: corev1.ObjectReference{Name: nodes[len(bound)]}}
				require.NoError(collect, s.Client.CoreV1().Pods(pod.Namespace).Bind(s.t.Context(), binding, metav1.CreateOptions{}))
				bound[pod.UID] = true
			}
		}
		assert.Len(collect, bound, len(nodes))
	})
}

func (s *stage) awaitAllReady() {
	s.t.Helper()
	s.eventually(func(collect *assert.CollectT) {
		for _, pod := range s.podsOf("") {
			require.True(collect, podutil.IsPodReady(pod), pod.Name)
		}
	})
}

func (s *stage) patchDeployment(name, patch string) {
	s.t.Helper()
	_, err := s.Client.AppsV1().Deployments(s.namespace).Patch(s.t.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	require.NoError(s.t, err)
}

func (s *stage) scale(name string, replicas int) {
	s.t.Helper()
	s.patchDeployment(name, fmt.Sprintf(`{"spec": {"replicas": %d}}`, replicas))
}

func (s *stage) roll(name string) {
	s.t.Helper()
	s.patchDeployment(name, fmt.Sprintf(`{"spec": {"template": {"metadata": {"annotations": {"kubectl.kubernetes.io/restartedAt": "%d"}}}}}`, time.Now().UnixNano()))
}

// awaitWhole waits until a Deployment has just so many pods, all ready and all in the ReplicaSet of its template.
func (s *stage) awaitWhole(name string, replicas int) {
	s.t.Helper()
	s.eventually(func(collect *assert.CollectT) {
		pods := s.podsOf(name)
		require.Len(collect, pods, replicas)
		for _, pod := range pods {
			deployment, err := s.Client.AppsV1().Deployments(pod.Namespace).Get(s.t.Context(), name, metav1.GetOptions{})
			require.NoError(collect, err)
			require.Subset(collect, pod.Annotations, deployment.Spec.Template.Annotations)
			require.NotContains(collect, pod.Annotations, v1alpha1.ReleasedAnnotation)
			require.Equal(collect, "ReplicaSet", metav1.GetControllerOf(pod).Kind)
			require.True(collect, podutil.IsPodReady(pod))
		}
	})
}

func (s *stage) deletePolicy() {
	assert.NoError(s.t, s.Dynamic.Resource(v1alpha1.RolePolicies).Delete(s.t.Context(), s.namespace, metav1.DeleteOptions{}))
}

// shape counts a workload's ready pods by something of their nodes, and the others as "unready".
func (s *stage) shape(name string, by func(node string) string) map[string]int {
	counts := map[string]int{}
	for _, pod := range s.podsOf(name) {
		if podutil.IsPodReady(pod) {
			counts[by(pod.Spec.NodeName)]++
		} else {
			counts["unready"]++
		}
	}
	return counts
}

func (s *stage) awaitShape(name string, by func(node string) string, want map[string]int) {
	s.t.Helper()
	s.eventually(func(collect *assert.CollectT) { assert.Equal(collect, want, s.shape(name, by)) })
}

// setPolicy creates the stage's policy, or merges these fields into its spec.
func (s *stage) setPolicy(fields string) {
	s.t.Helper()
	manifest, err := yaml.YAMLToJSON(fmt.Appendf(nil,
		"{apiVersion: role-scheduler.dev/v1alpha1, kind: RolePolicy, metadata: {name: %s}, spec: {namespaces: [%[1]s], %s}}", s.namespace, fields))
	require.NoError(s.t, err)
	_, err = s.Dynamic.Resource(v1alpha1.RolePolicies).Patch(s.t.Context(), s.namespace, types.MergePatchType, manifest, metav1.PatchOptions{})
	if apierrors.IsNotFound(err) {
		err = s.TryCreate(s.t.Context(), manifest)
	}
	require.NoError(s.t, err)
}

// awaitStatus waits for a status that is about the present spec, and passes the check.
func (s *stage) awaitStatus(check func(*assert.CollectT, v1alpha1.RolePolicyStatus)) v1alpha1.RolePolicyStatus {
	s.t.Helper()
	var p v1alpha1.RolePolicy
	s.eventually(func(collect *assert.CollectT) {
		object, err := s.Dynamic.Resource(v1alpha1.RolePolicies).Get(s.t.Context(), s.namespace, metav1.GetOptions{})
		require.NoError(collect, err)
		p = v1alpha1.RolePolicy{}
		require.NoError(collect, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &p))
		require.Equal(collect, p.Generation, p.Status.ObservedGeneration)
		check(collect, p.Status)
	})
	return p.Status
}

func (s *stage) awaitCondition(kind, reason string) v1alpha1.RolePolicyStatus {
	s.t.Helper()
	return s.awaitStatus(func(collect *assert.CollectT, status v1alpha1.RolePolicyStatus) {
		condition := meta.FindStatusCondition(status.Conditions, kind)
		require.NotNil(collect, condition)
		assert.Equal(collect, reason, condition.Reason, condition.Message)
	})
}

// awaitRest waits until the controller gives that reason for moving nothing, and still does after it has gone quiet.
func (s *stage) awaitRest(reason string) v1alpha1.RolePolicyStatus {
	s.t.Helper()
	s.awaitCondition(v1alpha1.ConditionRebalancing, reason)
	s.awaitQuiet()
	return s.awaitCondition(v1alpha1.ConditionRebalancing, reason)
}

// events returns the notes of the controller's Events about the stage's objects of a kind.
func (s *stage) events(kind, reason string) (notes []string) {
	s.t.Helper()
	list, err := s.Client.EventsV1().Events(metav1.NamespaceAll).List(s.t.Context(), metav1.ListOptions{FieldSelector: "regarding.kind=" + kind + ",reason=" + reason})
	require.NoError(s.t, err)
	for _, event := range list.Items {
		if slices.Contains([]string{event.Regarding.Namespace, event.Regarding.Name}, s.namespace) {
			notes = append(notes, event.Note)
		}
	}
	return notes
}

// simulate asks a question with -o json, and decodes the answer.
func simulate[T any](s *stage, args ...string) (answer T) {
	s.t.Helper()
	require.NoError(s.t, json.Unmarshal(s.ask("simulate", append(args, "-o", "json")...), &answer))
	return answer
}

// installAdmission applies the output of rolectl admission for the stage's policy.
func (s *stage) installAdmission() {
	s.t.Helper()
	stored, err := s.Dynamic.Resource(v1alpha1.RolePolicies).Get(s.t.Context(), s.namespace, metav1.GetOptions{})
	require.NoError(s.t, err)
	manifest, err := stored.MarshalJSON()
	require.NoError(s.t, err)
	command := exec.CommandContext(s.t.Context(), controlplane.Binary(s.t, "rolectl"), "admission", "--policy", "-")
	command.Stdin = bytes.NewReader(manifest)
	output, err := command.Output()
	require.NoError(s.t, err)
	s.Create(s.t, output)
}
