package e2e

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"github.com/role-scheduler/role-scheduler/test/controlplane"
	"github.com/role-scheduler/role-scheduler/test/tools"
)

// chartRelease names the release, its namespace, and the scheduler's objects.
const chartRelease = "role-scheduler"

// chartCluster has RBAC on, no CRD, and a log of the service accounts' requests.
type chartCluster struct {
	cluster
	folder string
	// scheduler is the program in the chart's image. Empty: this commit's.
	scheduler string
}

// startForChart uses the given kube-apiserver program, or with none the one that is linked in.
func startForChart(t *testing.T, apiServer string, flags ...string) chartCluster {
	t.Helper()
	tools.Path(t, "kubectl")
	c := chartCluster{folder: t.TempDir()}
	// go test reuses a result until a file that the test itself read changes.
	require.NoError(t, os.CopyFS(c.folder, os.DirFS("../../manifests")))
	logged := writeFile(t, "audit.yaml", []byte(`apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules: [{level: Metadata, userGroups: ["system:serviceaccounts"]}]`))
	options := []controlplane.Option{controlplane.WithoutCRD(), controlplane.WithAPIServerFlags(flags...), controlplane.WithAPIServerFlags(
		"--authorization-mode=RBAC", "--audit-policy-file="+logged, "--audit-log-path="+c.requestLog())}
	if apiServer == "" {
		c.Cluster = controlplane.Start(t, options...)
	} else {
		c.Cluster = controlplane.StartExternal(t, apiServer, options...)
	}
	c.RunKubelets(t)
	return c
}

func (c chartCluster) requestLog() string {
	return filepath.Join(c.folder, "requests.log")
}

func (c chartCluster) helm(t *testing.T, helm, verb string, flags ...string) string {
	t.Helper()
	args := []string{verb, chartRelease, "--namespace", chartRelease}
	if verb != "uninstall" {
		args = append(args, filepath.Join(c.folder, "chart"))
	}
	command := exec.CommandContext(t.Context(), tools.Path(t, helm), append(args, flags...)...)
	command.Env = []string{"HOME=" + t.TempDir(), "KUBECONFIG=" + c.Kubeconfig}
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return string(output)
}

// assertNothingForbidden also makes sure that each of the accounts shows in the log.
func (c chartCluster) assertNothingForbidden(t *testing.T, accounts ...string) {
	t.Helper()
	requests := map[string]int{}
	log := read(t, c.requestLog())
	// The last line may be half written.
	for line := range bytes.Lines(log[:bytes.LastIndexByte(log, '\n')+1]) {
		var event auditv1.Event
		require.NoError(t, json.Unmarshal(line, &event))
		requests[event.User.Username]++
		forbidden := event.ResponseStatus != nil && event.ResponseStatus.Code == http.StatusForbidden
		assert.False(t, forbidden, "%s may not %s %s", event.User.Username, event.Verb, event.RequestURI)
	}
	for _, account := range accounts {
		assert.Positive(t, requests[serviceaccount.MakeUsername(chartRelease, account)], account)
	}
}

// schedulerPod is the installed Deployment's container, run as a process.
type schedulerPod struct {
	replica
	container corev1.Container
}

// runSchedulerPod changes only what differs outside a pod: paths, the kubeconfig, the address and the port.
func (c chartCluster) runSchedulerPod(t *testing.T, extraFlags ...string) *schedulerPod {
	t.Helper()
	deployment, err := c.Client.AppsV1().Deployments(chartRelease).Get(t.Context(), chartRelease, metav1.GetOptions{})
	require.NoError(t, err)
	spec := deployment.Spec.Template.Spec
	pod := &schedulerPod{replica: replica{port: controlplane.FreePort(t)}, container: spec.Containers[0]}
	require.Empty(t, pod.container.Command, "the image's entrypoint is the scheduler")
	kubeconfig := c.KubeconfigOf(t, chartRelease, spec.ServiceAccountName)

	outside := strings.NewReplacer(
		pod.container.VolumeMounts[0].MountPath, c.mountConfig(t, spec.Volumes[0].ConfigMap.Name, kubeconfig),
		fmt.Sprint("--secure-port=", pod.container.Ports[0].ContainerPort), "--secure-port="+pod.port)
	args := []string{"--bind-address=" + controlplane.Loopback, "--authentication-kubeconfig=" + kubeconfig, "--authorization-kubeconfig=" + kubeconfig}
	for _, arg := range slices.Concat(pod.container.Args, extraFlags) {
		args = append(args, outside.Replace(arg))
	}
	c.admitAsKubelets(t)
	pod.Process = controlplane.Run(t, cmp.Or(c.scheduler, controlplane.Binary(t, "role-scheduler")), args...)
	return pod
}

func (c chartCluster) mountConfig(t *testing.T, name, kubeconfig string) (folder string) {
	t.Helper()
	configMap, err := c.Client.CoreV1().ConfigMaps(chartRelease).Get(t.Context(), name, metav1.GetOptions{})
	require.NoError(t, err)
	folder = t.TempDir()
	for file, text := range configMap.Data {
		text = strings.Replace(text, "clientConnection:\n", fmt.Sprintf("clientConnection:\n  kubeconfig: %q\n", kubeconfig), 1)
		require.NoError(t, os.WriteFile(filepath.Join(folder, file), []byte(text), 0o600))
	}
	return folder
}

// awaitProbes asks as the kubelet does, with no credentials.
func (p *schedulerPod) awaitProbes(t *testing.T) {
	t.Helper()
	for _, probe := range []*corev1.Probe{p.container.StartupProbe, p.container.LivenessProbe, p.container.ReadinessProbe} {
		require.Equal(t, corev1.URISchemeHTTPS, probe.HTTPGet.Scheme)
		require.Equal(t, p.container.Ports[0].Name, probe.HTTPGet.Port.String())
		require.EventuallyWithT(t, func(collect *assert.CollectT) {
			_, err := p.get(probe.HTTPGet.Path, "")
			require.NoError(collect, err)
		}, patience, 2*poll)
	}
}
