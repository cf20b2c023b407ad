package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-base/version"

	"github.com/role-scheduler/role-scheduler/test/controlplane"
	"github.com/role-scheduler/role-scheduler/test/tools"
)

const (
	oldAPIServer   = "kube-apiserver-1.34"
	thisKubernetes = "--kube-version=" + version.DefaultKubeBinaryVersion + ".0"

	shopPolicy = `{namespaces: [shop], roles: [{name: app, workloads: [web, db, agent, huge],
  nodeSelectors: [{matchLabels: {pool: app}}], tolerations: [{key: app, operator: Exists}]}]}`
	shopValues     = `{audit: {enabled: true}, policies: {shop: ` + shopPolicy + `}}`
	shopRolePolicy = `{apiVersion: role-scheduler.dev/v1alpha1, kind: RolePolicy, metadata: {name: shop}, spec: ` + shopPolicy + `}`
)

func TestChart(t *testing.T) {
	t.Parallel()
	c := startForChart(t, "")
	c.RunControllers(t)
	c.InstallCRD(t)
	c.createNamespace(t, chartRelease)
	// The linked-in API server calls itself v0.0.0, which helm install would refuse.
	c.Create(t, []byte(c.helm(t, "helm4", "template", thisKubernetes, "--values", writeFile(t, "values.yaml", []byte(shopValues)))))
	leader := c.smokeTest(t)
	c.testAuditJob(t, true)
	c.testAlertsMetrics(t, leader)

	standby := c.runSchedulerPod(t)
	standby.awaitProbes(t)
	c.assertNothingForbidden(t, chartRelease, chartRelease+"-audit")
}

func TestChartOnTheOldestKubernetes(t *testing.T) {
	t.Parallel()
	c := startForChart(t, tools.Path(t, oldAPIServer))
	c.RunControllers(t, "--emulated-version=1.34")
	values := writeFile(t, "values.yaml", []byte(shopValues))
	c.helm(t, "helm3", "install", "--create-namespace", "--values", values)
	assert.Contains(t, c.smokeTest(t).Output(), "--emulated-version=1.34")
	c.testAuditJob(t, false)
	c.assertNothingForbidden(t, chartRelease, chartRelease+"-audit")
	c.testUninstall(t, "helm3")

	c.helm(t, "helm4", "install", "--values", values)
	c.helm(t, "helm4", "upgrade", "--reset-then-reuse-values", "--set=requireRole=true")
	assert.Contains(t, c.shell(t, "kubectl get rolepolicies"), "shop")
	c.testUninstall(t, "helm4")
}

func (c chartCluster) testUninstall(t *testing.T, helm string) {
	t.Helper()
	c.helm(t, helm, "uninstall")
	assert.Empty(t, c.shell(t, "kubectl get clusterroles,clusterrolebindings,rolebindings,priorityclasses,rolepolicies,"+
		"flowschemas,validatingadmissionpolicies,validatingadmissionpolicybindings -A -o name -l app.kubernetes.io/name=role-scheduler"))
	c.shell(t, "kubectl delete crd rolepolicies.role-scheduler.dev")
}

func TestChartsPlainManifestOnTheOldestKubernetes(t *testing.T) {
	t.Parallel()
	c := startForChart(t, tools.Path(t, oldAPIServer))
	c.RunControllers(t, "--emulated-version=1.34")
	c.applyPlainManifest(t, false)

	tooNew := c.runSchedulerPod(t, "--emulated-version=1.35")
	require.Eventually(t, tooNew.Exited, patience, poll)
	require.Error(t, tooNew.Wait())
	assert.Contains(t, tooNew.Output(), "give --emulated-version=1.34")

	adapted := c.smokeTest(t)
	assert.NotContains(t, strings.Join(adapted.container.Args, " "), "--emulated-version")
	assert.Contains(t, adapted.Output(), "--emulated-version=1.34")
	c.assertNothingForbidden(t, chartRelease)
}

func TestChartsPlainManifestOnEmulatedKubernetes(t *testing.T) {
	t.Parallel()
	for minor, admits := range map[string]bool{"1.35": false, "1.36": true} {
		t.Run(minor, func(t *testing.T) {
			emulated := "--emulated-version=" + minor
			c := startForChart(t, controlplane.Binary(t, "kube-apiserver"), emulated)
			c.RunControllers(t, emulated)
			c.applyPlainManifest(t, admits)
			assert.Contains(t, c.smokeTest(t).Output(), emulated)
			c.assertNothingForbidden(t, chartRelease)
			if admits {
				c.admit(t, []byte(shopRolePolicy))
			}
		})
	}
}

// Such an API server tells Helm the version of its binary, which is too new for the scheduler to emulate, and for the gate.
func TestChartOnEmulatedKubernetes(t *testing.T) {
	t.Parallel()
	const emulated = "--emulated-version=1.35"
	c := startForChart(t, controlplane.Binary(t, "kube-apiserver"), emulated)
	assert.Contains(t, c.helm(t, "helm4", "install", "--create-namespace"), "New pods get no gate here")
	scheduler := c.runSchedulerPod(t)
	c.createNode(t, "plain", "plain")
	c.bound(t, c.createPod(t, newPod("default", "web", "100m").Obj()))
	assert.Contains(t, scheduler.Output(), emulated)
}

func (c chartCluster) applyPlainManifest(t *testing.T, withGate bool) {
	t.Helper()
	if withGate {
		c.shell(t, "kubectl apply -f ../../manifests/install.yaml")
		c.AwaitGate(t, true)
	} else {
		c.shell(t, "kubectl apply -f ../../manifests/install-no-gate.yaml")
	}
	c.AwaitCRD(t)
	c.Create(t, []byte(shopRolePolicy))
}

// smokeTest runs the installed scheduler, and has it place each kind of workload on tainted nodes.
func (c chartCluster) smokeTest(t *testing.T) *schedulerPod {
	t.Helper()
	scheduler := c.runSchedulerPod(t)
	c.testOwnPodsAreAdmitted(t)
	c.createNamespace(t, "shop")
	c.createNode(t, "other", "other")
	for _, name := range []string{"app-1", "app-2", "app-3"} {
		c.createNode(t, name, "app", "app")
	}
	scheduler.awaitProbes(t)
	c.caughtUp(t, "shop", "app", 4)

	c.Create(t, shopWorkload("Deployment", "web", "replicas: 6,"))
	c.Create(t, shopWorkload("StatefulSet", "db", "replicas: 3,"))
	// The DaemonSet controller picks its nodes from the template alone.
	c.shell(t, "kubectl get rolepolicies -o yaml >"+c.folder+"/policy.yaml; rolectl render --policy "+c.folder+"/policy.yaml <"+
		writeFile(t, "agent.yaml", shopWorkload("DaemonSet", "agent", ""))+" | kubectl create -f -")
	c.awaitEven(t, "web", "app:1", 2)
	c.awaitEven(t, "db", "app:1", 1)
	c.awaitEven(t, "agent", "app:1", 1)

	c.shell(t, "kubectl -n shop set image deployment/web statefulset/db daemonset/agent main=app:2")
	c.awaitEven(t, "web", "app:2", 2)
	c.awaitEven(t, "db", "app:2", 1)
	c.awaitEven(t, "agent", "app:2", 1)

	lease, err := c.Client.CoordinationV1().Leases(chartRelease).Get(t.Context(), chartRelease, metav1.GetOptions{})
	require.NoError(t, err)
	assert.NotEmpty(t, lease.Spec.HolderIdentity)
	return scheduler
}

func shopWorkload(kind, name, fields string) []byte {
	return fmt.Appendf(nil, `apiVersion: apps/v1
kind: %s
metadata: {name: %s, namespace: shop}
spec: {%s selector: {matchLabels: {app: %[2]s}}, template: {metadata: {labels: {app: %[2]s}},
  spec: {schedulerName: role-scheduler, containers: [{name: main, image: "app:1"}]}}}
`, kind, name, fields)
}

// awaitEven waits until the app has only running pods of the image, as many on each node of its role.
func (c chartCluster) awaitEven(t *testing.T, app, image string, perNode int) {
	t.Helper()
	require.EventuallyWithT(t, func(collect *assert.CollectT) {
		pods, err := c.Client.CoreV1().Pods("shop").List(t.Context(), metav1.ListOptions{LabelSelector: "app=" + app})
		require.NoError(collect, err)
		counts := map[string]int{}
		for _, pod := range pods.Items {
			require.Equal(collect, image, pod.Spec.Containers[0].Image, pod.Name)
			require.Equal(collect, corev1.PodRunning, pod.Status.Phase, "%s: %v", pod.Name, pod.Status.Conditions)
			counts[pod.Spec.NodeName]++
		}
		require.Equal(collect, map[string]int{"app-1": perNode, "app-2": perNode, "app-3": perNode}, counts, app)
	}, patience, 2*poll)
}

func (c chartCluster) testOwnPodsAreAdmitted(t *testing.T) {
	t.Helper()
	deployments, err := c.Client.AppsV1().Deployments(chartRelease).List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	replicas := 0
	for _, deployment := range deployments.Items {
		replicas += int(*deployment.Spec.Replicas)
	}
	require.EventuallyWithT(t, func(collect *assert.CollectT) {
		pods, err := c.Client.CoreV1().Pods(chartRelease).List(t.Context(), metav1.ListOptions{})
		require.NoError(collect, err)
		require.Len(collect, pods.Items, replicas)
		require.Positive(collect, *pods.Items[0].Spec.Priority)
	}, patience, poll)
	c.shell(t, "kubectl label --warnings-as-errors namespace "+chartRelease+" pod-security.kubernetes.io/enforce=restricted")
}

func (c chartCluster) testAuditJob(t *testing.T, hasGate bool) {
	t.Helper()
	job, err := c.Client.BatchV1().CronJobs(chartRelease).Get(t.Context(), chartRelease+"-audit", metav1.GetOptions{})
	require.NoError(t, err)
	spec := job.Spec.JobTemplate.Spec.Template.Spec
	_, err = c.Client.CoreV1().Pods(chartRelease).Create(t.Context(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "audit"}, Spec: spec}, dryRun)
	require.NoError(t, err)
	require.Equal(t, []string{"/usr/local/bin/rolectl"}, spec.Containers[0].Command)
	args := slices.Concat(spec.Containers[0].Args, []string{"--kubeconfig", c.KubeconfigOf(t, chartRelease, spec.ServiceAccountName)})

	stdout, stderr, err := program(t, "rolectl", args...)
	if hasGate {
		require.NoError(t, err, "%s%s", stdout, stderr)
	} else {
		assert.Regexp(t, "^unseen: 2\n", string(stdout))
		assert.Contains(t, stderr, "2 findings")
	}
	c.createPod(t, newPod("shop", "huge", "1").Node("other").Obj())
	stdout, _, err = program(t, "rolectl", args...)
	require.EqualError(t, err, "exit status 1")
	assert.Contains(t, string(stdout), "misplaced")
}

// testAlertsMetrics reads the metrics as Prometheus would, and looks for those that the alerts use.
func (c chartCluster) testAlertsMetrics(t *testing.T, leader *schedulerPod) {
	t.Helper()
	c.shell(t, `kubectl create serviceaccount prometheus
kubectl create clusterrolebinding prometheus --clusterrole=system:monitoring --serviceaccount=default:prometheus`)
	token := c.Token(t, metav1.NamespaceDefault, "prometheus")
	var metrics string
	require.EventuallyWithT(t, func(collect *assert.CollectT) {
		var err error
		metrics, err = leader.get("/metrics", token)
		require.NoError(collect, err)
	}, patience, poll)
	_, err := leader.get("/metrics", "")
	require.ErrorContains(t, err, "403")

	rules := c.helm(t, "helm4", "template", thisKubernetes, "--set=serviceMonitor.enabled=true,prometheusRule.enabled=true", "--show-only=templates/prometheusrule.yaml")
	// This leaves out "up", which is Prometheus's own.
	used := regexp.MustCompile(`(\w+_\w+)\{job=`).FindAllStringSubmatch(rules, -1)
	require.NotEmpty(t, used)
	for _, match := range used {
		assert.Contains(t, metrics, "\n"+match[1]+"{")
	}
}
