package e2e

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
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
	patchOfRestart     = `{"spec": {"template": {"metadata": {"annotations": {"kubectl.kubernetes.io/restartedAt": "2030-01-01T00:00:00Z"}}}}}`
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

var otherDeploymentPatches = []string{
	patchOfLabel,
	`{"metadata": {"annotations": {"kubectl.kubernetes.io/restartedAt": "now"}}}`,
	`{"spec": {"replicas": 0}}`,
	`{"spec": {"paused": true}}`,
	`{"spec": {"template": {"metadata": {"labels": {"a": "b"}}}}}`,
	`{"spec": {"template": {"metadata": {"annotations": {"a": "b"}}}}}`,
	`{"spec": {"template": {"spec": {"serviceAccountName": "other"}}}}`,
	`[{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "app:2"}]`,
}

// patcher sends a JSON patch or a merge patch to one object.
type patcher func(patch string) error

func (c chartCluster) patchersOf(t *testing.T, kubeconfig string) (pod, deployment patcher) {
	t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	require.NoError(t, err)
	config.QPS = -1
	client, err := kubernetes.NewForConfig(config)
	require.NoError(t, err)
	typeOf := func(patch string) types.PatchType {
		if patch[0] == '[' {
			return types.JSONPatchType
		}
		return types.MergePatchType
	}
	pod = func(patch string) error {
		_, err := client.CoreV1().Pods("shop").Patch(t.Context(), "guarded", typeOf(patch), []byte(patch), metav1.PatchOptions{})
		return err
	}
	deployment = func(patch string) error {
		_, err := client.AppsV1().Deployments("shop").Patch(t.Context(), "web", typeOf(patch), []byte(patch), metav1.PatchOptions{})
		return err
	}
	return pod, deployment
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

	schedulersPod, _ := c.patchersOf(t, c.KubeconfigOf(t, chartRelease, chartRelease))
	schedulersPod.assertRefuses(t, "may change only spec.tolerations", append([]string{
		patchOfAffinity, `{"spec": {"schedulingGates": null}}`, `{"spec": {"nodeSelector": {"a": "b"}}}`,
	}, otherPodPatches...)...)

	pod, deployment := c.patchersOf(t, c.KubeconfigOf(t, chartRelease, chartRelease+"-controller"))
	pod.assertRefuses(t, "may change only the annotation", slices.Concat([]string{patchOfTolerations, patchOfAffinity}, otherPodPatches, metadataPatches)...)
	deployment.assertRefuses(t, "may change only the template's annotation", otherDeploymentPatches...)

	assert.NoError(t, schedulersPod(patchOfTolerations))
	assert.NoError(t, pod(patchOfCost), "the pod's first annotation")
	assert.NoError(t, pod(patchOfNoCost), "its last annotation")
	assert.NoError(t, deployment(patchOfRestart))

	adminsPod, adminsDeployment := c.patchersOf(t, c.Kubeconfig)
	assert.NoError(t, adminsPod(`{"metadata": {"annotations": {"kept": "yes"}}}`))
	assert.NoError(t, adminsDeployment(patchOfLabel))
	assert.NoError(t, pod(patchOfCost), "beside another annotation")
	pod.assertRefuses(t, "may change only the annotation", `{"metadata": {"annotations": {"kept": null}}}`)

	c.Create(t, []byte(shopRolePolicy))
	c.createNode(t, "app-1", "app", "app")
	c.runSchedulerPod(t)
	bound := c.bound(t, c.createPod(t, newPod("shop", "db", "100m").Obj()))
	assert.Contains(t, string(asJSON(t, bound.Spec.Tolerations)), `"key":"app"`)
}
