package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/test/tools"
)

const (
	patchOfCost        = `{"metadata": {"annotations": {"controller.kubernetes.io/pod-deletion-cost": "-3"}}}`
	patchOfNoCost      = `{"metadata": {"annotations": {"controller.kubernetes.io/pod-deletion-cost": null}}}`
	patchOfTolerations = `[{"op": "add", "path": "/spec/tolerations/-", "value": {"key": "app", "operator": "Exists"}}]`
	patchOfAffinity    = `{"spec": {"affinity": {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1, "preference": {}}]}}}}`
	patchOfLabel       = `{"metadata": {"labels": {"a": "b"}}}`
)

// Each of these may be made to a pod by someone with the right to patch it.
var otherPodPatches = []string{
	`{"metadata": {"finalizers": ["example.com/a"]}}`,
	`{"metadata": {"ownerReferences": [{"apiVersion": "v1", "kind": "Pod", "name": "a", "uid": "a"}]}}`,
	`{"spec": {"activeDeadlineSeconds": 1}}`,
	`[{"op": "replace", "path": "/spec/containers/0/image", "value": "app:2"}]`,
}

// Any scheduler can make these through a pod's status.
var metadataPatches = []string{
	patchOfLabel,
	`{"metadata": {"labels": null}}`,
	`{"metadata": {"annotations": {"a": "b"}}}`,
	`{"metadata": {"annotations": {"a": "b", "controller.kubernetes.io/pod-deletion-cost": "1"}}}`,
}

// patcher sends a JSON patch or a merge patch to one object.
type patcher func(patch string) error

func clientOf(t *testing.T, kubeconfig string) kubernetes.Interface {
	t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	require.NoError(t, err)
	config.QPS = -1
	client, err := kubernetes.NewForConfig(config)
	require.NoError(t, err)
	return client
}

func patcherOf(t *testing.T, client kubernetes.Interface, pod string) patcher {
	return func(patch string) error {
		kind := types.MergePatchType
		if patch[0] == '[' {
			kind = types.JSONPatchType
		}
		_, err := client.CoreV1().Pods("shop").Patch(t.Context(), pod, kind, []byte(patch), metav1.PatchOptions{})
		return err
	}
}

// assertRefuses first waits until the guard is in force. Each probe is a change.
func (p patcher) assertRefuses(t *testing.T, field string, patches ...string) {
	t.Helper()
	require.EventuallyWithT(t, func(collect *assert.CollectT) {
		require.ErrorContains(collect, p(`{"metadata": {"finalizers": ["example.com/`+string(uuid.NewUUID())+`"]}}`), field)
	}, patience, 4*poll)
	for _, patch := range patches {
		err := p(patch)
		assert.True(t, apierrors.IsForbidden(err), "%s: %v", patch, err)
		assert.ErrorContains(t, err, field, patch)
	}
}

func TestGuards(t *testing.T) {
	t.Parallel()
	testGuards(t, startForChart(t, "", "--enable-admission-plugins=PodTolerationRestriction"))
}

func TestGuardsOnTheOldestKubernetes(t *testing.T) {
	t.Parallel()
	testGuards(t, startForChart(t, tools.Path(t, oldAPIServer)))
}

func testGuards(t *testing.T, c chartCluster) {
	c.InstallCRD(t)
	c.createNamespace(t, chartRelease)
	c.createNamespace(t, "shop")
	c.Create(t, []byte(c.helm(t, "helm4", "template", thisKubernetes, "--set=controller.enabled=true,gate.enabled=false")))
	c.Create(t, shopWorkload("Deployment", "web", ""))
	c.createPod(t, newPod("shop", "guarded", "100m").Label("app", "guarded").SchedulerName("none").
		SchedulingGates([]string{v1alpha1.RulesGate, otherGate}).Obj())

	schedulersPod := patcherOf(t, clientOf(t, c.KubeconfigOf(t, chartRelease, chartRelease)), "guarded")
	schedulersPod.assertRefuses(t, "may change only spec.tolerations", append([]string{
		patchOfAffinity, `{"spec": {"schedulingGates": null}}`, `{"spec": {"nodeSelector": {"a": "b"}}}`,
	}, otherPodPatches...)...)

	controller := clientOf(t, c.KubeconfigOf(t, chartRelease, chartRelease+"-controller"))
	pod := patcherOf(t, controller, "guarded")
	pod.assertRefuses(t, "may change only the annotation", slices.Concat([]string{patchOfTolerations, patchOfAffinity}, otherPodPatches, metadataPatches)...)
	_, err := controller.AppsV1().Deployments("shop").Patch(t.Context(), "web", types.MergePatchType, []byte(patchOfLabel), metav1.PatchOptions{})
	require.ErrorContains(t, err, `cannot patch resource "deployments"`)
	testReleaseGuard(t, c, controller)
	testDryRunGuard(t, controller)

	assert.NoError(t, schedulersPod(patchOfTolerations))
	assert.NoError(t, pod(patchOfCost), "the pod's first annotation")
	assert.NoError(t, pod(patchOfNoCost), "its last annotation")

	adminsPod := patcherOf(t, c.Client, "guarded")
	assert.NoError(t, adminsPod(`{"metadata": {"annotations": {"kept": "yes"}}}`))
	assert.NoError(t, pod(patchOfCost), "beside another annotation")
	pod.assertRefuses(t, "may change only the annotation", `{"metadata": {"annotations": {"kept": null}}}`)

	c.Create(t, []byte(shopRolePolicy))
	c.createNode(t, "app-1", "app", "app")
	c.runSchedulerPod(t)
	bound := c.bound(t, c.createPod(t, newPod("shop", "db", "100m").Obj()))
	assert.Contains(t, string(asJSON(t, bound.Spec.Tolerations)), `"key":"app"`)
}

// patchOfOwner sets a pod's controller, its hash label and its note of a release. The last two are JSON.
func patchOfOwner(kind, name, hash, note string) string {
	return fmt.Sprintf(`{"metadata": {"ownerReferences": [{"apiVersion": "apps/v1", "kind": %q, "name": %q, "uid": %[2]q, "controller": true}],
		"labels": {"pod-template-hash": %s}, "annotations": {%q: %s}}}`, kind, name, hash, v1alpha1.ReleasedAnnotation, note)
}

func testReleaseGuard(t *testing.T, c chartCluster, controller kubernetes.Interface) {
	const refusal = "or release a pod from its ReplicaSet and undo that"
	release, undo := patchOfOwner("Deployment", "web", "null", `"{}"`), patchOfOwner("ReplicaSet", "web-abc", `"abc"`, "null")
	c.createPod(t, newPod("shop", "replica", "100m").Label("app", "replica").SchedulerName("none").Obj())
	pod, adminsPod := patcherOf(t, controller, "replica"), patcherOf(t, c.Client, "replica")
	pod.assertRefuses(t, refusal, release, undo)

	require.NoError(t, adminsPod(undo))
	pod.assertRefuses(t, refusal,
		patchOfOwner("Deployment", "other", "null", `"{}"`),
		patchOfOwner("StatefulSet", "web", "null", `"{}"`),
		patchOfOwner("Deployment", "web", `"abc"`, `"{}"`),
		patchOfOwner("Deployment", "web", "null", "null"),
		patchOfOwner("Deployment", "web", `null, "app": "other"`, `"{}"`),
		patchOfOwner("Deployment", "web", "null", `"{}", "a": "b"`),
		`{"metadata": {"ownerReferences": null}}`,
	)
	require.NoError(t, pod(release))
	pod.assertRefuses(t, refusal,
		patchOfOwner("ReplicaSet", "other-abc", `"abc"`, "null"),
		patchOfOwner("ReplicaSet", "web-abc", `"def"`, "null"),
		patchOfOwner("ReplicaSet", "web-abc", `"abc", "app": "other"`, "null"),
	)
	assert.NoError(t, pod(undo))

	require.NoError(t, pod(release))
	require.NoError(t, adminsPod(`{"metadata": {"ownerReferences": null}}`))
	assert.NoError(t, pod(undo), "a pod whose Deployment was deleted with --cascade=orphan")
}

func testDryRunGuard(t *testing.T, controller kubernetes.Interface) {
	const refusal = "may create pods only in a dry run, and may delete none"
	pods, dryRun := controller.CoreV1().Pods("shop"), []string{metav1.DryRunAll}
	// A dry run of a deletion shows that the guard is in force, and harms nothing before that.
	require.EventuallyWithT(t, func(collect *assert.CollectT) {
		require.ErrorContains(collect, pods.Delete(t.Context(), "guarded", metav1.DeleteOptions{DryRun: dryRun}), refusal)
	}, patience, 4*poll)
	require.ErrorContains(t, pods.Delete(t.Context(), "guarded", metav1.DeleteOptions{}), refusal)

	_, err := pods.Create(t.Context(), newPod("shop", "made", "100m").Obj(), metav1.CreateOptions{})
	require.ErrorContains(t, err, refusal)
	_, err = pods.Create(t.Context(), newPod("shop", "made", "100m").Obj(), metav1.CreateOptions{DryRun: dryRun})
	assert.NoError(t, err)
	assert.NoError(t, pods.EvictV1(t.Context(), &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "replica"}}))
}
