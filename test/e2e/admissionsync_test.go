package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"

	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/test/controlplane"
	"github.com/role-scheduler/role-scheduler/test/tools"
)

const allAdmission = "mutatingadmissionpolicies,mutatingadmissionpolicybindings,validatingadmissionpolicies,validatingadmissionpolicybindings " +
	"-l app.kubernetes.io/managed-by=rolectl"

// admissionKeeper is the chart's controller with the admission duty alone, run as a process.
type admissionKeeper struct {
	*controlplane.Process
	metricsAddress string
}

var keeperValues = []string{thisKubernetes, "--set=controller.enabled=true,controller.rebalance.enabled=false,controller.orderScaleDown.enabled=false",
	"--set=gate.enabled=false,controller.admission.enabled=true,controller.admission.enforce=true,controller.admission.keepScheduler=true"}

func (c chartCluster) installKeeper(t *testing.T) {
	t.Helper()
	c.InstallCRD(t)
	c.createNamespace(t, chartRelease)
	c.Create(t, []byte(c.helm(t, "helm4", "template", keeperValues...)))
}

// runKeeper changes only what differs outside a pod: the path, the kubeconfig and the addresses.
func (c chartCluster) runKeeper(t *testing.T) admissionKeeper {
	t.Helper()
	deployment, err := c.Client.AppsV1().Deployments(chartRelease).Get(t.Context(), chartRelease+"-controller", metav1.GetOptions{})
	require.NoError(t, err)
	spec := deployment.Spec.Template.Spec
	container, kubeconfig := spec.Containers[0], c.KubeconfigOf(t, chartRelease, spec.ServiceAccountName)
	addresses := map[string]string{}
	outside := []string{container.VolumeMounts[0].MountPath, c.mountConfig(t, spec.Volumes[0].ConfigMap.Name, kubeconfig)}
	for _, port := range container.Ports {
		addresses[port.Name] = net.JoinHostPort(controlplane.Loopback, controlplane.FreePort(t))
		outside = append(outside, fmt.Sprint("=:", port.ContainerPort), "="+addresses[port.Name])
	}
	args := []string{"--kubeconfig=" + kubeconfig}
	for _, arg := range container.Args {
		args = append(args, strings.NewReplacer(outside...).Replace(arg))
	}
	k := admissionKeeper{controlplane.Run(t, controlplane.Binary(t, "role-controller"), args...), addresses["metrics"]}
	awaitPage(t, addresses[container.LivenessProbe.HTTPGet.Port.String()]+container.LivenessProbe.HTTPGet.Path, "ok")
	awaitPage(t, addresses[container.ReadinessProbe.HTTPGet.Port.String()]+container.ReadinessProbe.HTTPGet.Path, "ok")
	return k
}

func awaitPage(t *testing.T, address, text string) {
	t.Helper()
	require.EventuallyWithT(t, func(collect *assert.CollectT) {
		response, err := http.Get("http://" + address)
		require.NoError(collect, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		require.NoError(collect, err)
		require.Equal(collect, http.StatusOK, response.StatusCode)
		require.Contains(collect, string(body), text, address)
	}, patience, 2*poll)
}

func (k admissionKeeper) awaitInStep(t *testing.T, value int) {
	t.Helper()
	awaitPage(t, k.metricsAddress+"/metrics", fmt.Sprintf("\nrole_controller_admission_in_step %d\n", value))
}

// admissionWrites counts the requests to write admission policies, those that changed nothing included.
func (c chartCluster) admissionWrites(t *testing.T) (count int) {
	t.Helper()
	log := read(t, c.requestLog())
	for line := range bytes.Lines(log[:bytes.LastIndexByte(log, '\n')+1]) {
		var event auditv1.Event
		require.NoError(t, json.Unmarshal(line, &event))
		isRead := slices.Contains([]string{"get", "list", "watch"}, event.Verb)
		if !isRead && strings.Contains(event.RequestURI, "admissionregistration") {
			count++
		}
	}
	return count
}

// awaitOutputOf waits until the cluster has what rolectl prints for the policies, and no more.
func (c chartCluster) awaitOutputOf(t *testing.T, policies []byte) {
	t.Helper()
	const specs = ` -o jsonpath='{range .items[*]}{.kind} {.metadata.name} {.metadata.annotations} {.spec}{"\n"}{end}' | sort`
	// Under other names, a dry run adds the server's defaults and is not merged with what is there.
	output := pipe(t, policies, controlplane.Binary(t, "rolectl"), "admission", "--policy=-", "--enforce", "--keep-scheduler")
	renamed := writeFile(t, "output.yaml", bytes.ReplaceAll(output, []byte("\n  name: role-scheduler"), []byte("\n  name: dry-run")))
	want := c.shell(t, "kubectl create --dry-run=server -f "+renamed+
		` -o jsonpath='{.kind} {.metadata.name} {.metadata.annotations} {.spec}{"\n"}' | sed 's/ dry-run/ role-scheduler/' | sort`)
	require.Contains(t, want, "MutatingAdmissionPolicyBinding role-scheduler ")
	require.EventuallyWithT(t, func(collect *assert.CollectT) {
		require.Equal(collect, want, c.shell(t, "kubectl get "+allAdmission+specs))
	}, patience, 4*poll)
}

func TestAdmissionIsKeptInStep(t *testing.T) {
	t.Parallel()
	c := startForChart(t, "")
	c.installKeeper(t)
	c.createNode(t, "a", "a", "a")
	c.createNode(t, "b", "b", "b")
	both, onlyA, neither := fmt.Appendf(nil, guardedRoles, true, true), fmt.Appendf(nil, guardedRoles, true, false), fmt.Appendf(nil, guardedRoles, false, false)

	t.Log("It takes over from kubectl, whose guard for warnings must become idle.")
	c.applyAdmission(t, both)
	c.apply(t, onlyA)
	keeper := c.runKeeper(t)
	c.awaitOutputOf(t, onlyA)
	keeper.awaitInStep(t, 1)
	c.assertAlertsMatch(t, keeper)
	c.awaitVerdict(t, "a", "refused")
	c.awaitVerdict(t, "b", "passed")

	t.Log("A changed role reaches new pods.")
	c.patchPolicy(t, "p", `[{"op": "replace", "path": "/spec/roles/1/name", "value": "new"}, {"op": "add", "path": "/spec/roles/1/workloads/-", "value": "new"}]`)
	c.awaitRole(t, "new")
	c.apply(t, neither)
	c.awaitOutputOf(t, neither)
	c.apply(t, both)
	c.awaitOutputOf(t, both)

	t.Log("It mends drift, however it was written.")
	for _, drift := range []string{
		"kubectl delete " + allAdmission + " --wait=false",
		"kubectl label mutatingadmissionpolicy role-scheduler app.kubernetes.io/managed-by-",
		`kubectl patch mutatingadmissionpolicybinding role-scheduler --type=merge -p '{"spec": {"matchResources": {"objectSelector": {"matchLabels": {"a": "b"}}}}}'`,
		`kubectl apply --server-side -f - <<<'{"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingAdmissionPolicy",
  "metadata": {"name": "role-scheduler-dedicated"}, "spec": {"matchConditions": [{"name": "never", "expression": "false"}]}}'`,
	} {
		c.shell(t, drift)
		c.awaitOutputOf(t, both)
	}

	t.Log("Neither a restart nor a change that leaves the rules alone causes a write.")
	writes := c.admissionWrites(t)
	keeper.Kill()
	c.shell(t, "kubectl -n "+chartRelease+" delete lease role-controller")
	keeper = c.runKeeper(t)
	keeper.awaitInStep(t, 1)
	c.shell(t, "kubectl label mutatingadmissionpolicy role-scheduler team=platform")
	c.patchPolicy(t, "p", `[{"op": "add", "path": "/spec/roles/0/spreadScope", "value": "Role"}]`)
	assert.Never(t, func() bool { return c.admissionWrites(t) != writes }, 2*time.Second, 4*poll)

	t.Log("Policies that admission cannot hold leave the last rules in place.")
	c.Create(t, oversizedPolicy())
	keeper.awaitInStep(t, 0)
	awaitOutput(t, keeper.Process, "admission is left as it is")
	assert.Equal(t, writes, c.admissionWrites(t))

	t.Log("With no policy left, all of it goes, and nothing else.")
	require.NoError(t, c.Dynamic.Resource(v1alpha1.RolePolicies).DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	require.Eventually(t, func() bool { return c.shell(t, "kubectl get -o name "+allAdmission) == "" }, patience, 4*poll)
	keeper.awaitInStep(t, 1)
	c.shell(t, "kubectl get validatingadmissionpolicybinding role-scheduler-pods")
	c.assertNothingForbidden(t, chartRelease+"-controller")
}

// assertAlertsMatch looks for the alerts' series that only a running leader has.
func (c chartCluster) assertAlertsMatch(t *testing.T, k admissionKeeper) {
	t.Helper()
	rules := c.helm(t, "helm4", "template", append([]string{"--set=serviceMonitor.enabled=true,prometheusRule.enabled=true",
		"--show-only=templates/controller-prometheusrule.yaml"}, keeperValues...)...)
	for name, series := range map[string]string{
		"role_controller_admission_in_step":           " 1\n",
		"leader_election_master_status":               `{name="role-controller"} 1`,
		"role_controller_plan_duration_seconds_count": `{scope="all"}`,
	} {
		assert.Contains(t, rules, name+"{")
		awaitPage(t, k.metricsAddress+"/metrics", "\n"+name+series)
	}
}

// oversizedPolicy is valid, but its one role needs a longer expression than the API server takes.
func oversizedPolicy() []byte {
	var globs []string
	for i := range 500 {
		globs = append(globs, fmt.Sprintf(`"%s%d*"`, strings.Repeat("a.", 120), i))
	}
	return fmt.Appendf(nil, `{apiVersion: role-scheduler.dev/v1alpha1, kind: RolePolicy, metadata: {name: large},
  spec: {namespaces: [large], roles: [{name: r, workloads: [%s]}]}}`, strings.Join(globs, ", "))
}

func TestAdmissionIsNotServedByTheOldestKubernetes(t *testing.T) {
	t.Parallel()
	c := startForChart(t, tools.Path(t, oldAPIServer))
	c.installKeeper(t)
	c.Create(t, []byte(shopRolePolicy))
	keeper := c.runKeeper(t)
	keeper.awaitInStep(t, 0)
	c.shell(t, "kubectl wait --for=condition=Valid rolepolicy/shop --timeout=1m")
	awaitOutput(t, keeper.Process, "does not serve MutatingAdmissionPolicy")
	assert.False(t, keeper.Exited())
	c.assertNothingForbidden(t, chartRelease+"-controller")
}
