package e2e

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-base/version"

	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/test/controlplane"
	"github.com/role-scheduler/role-scheduler/test/tools"
)

var shellBlock = regexp.MustCompile("(?s)(<!-- needs [^>]* -->\n)?```sh\n(.*?)```")

// commandsOf returns a page's shell blocks as one script, less those that no test can run.
func commandsOf(t *testing.T, page string) string {
	t.Helper()
	return commandsIn(string(read(t, "../../"+page)))
}

// commandsUnder is commandsOf for one section of the page.
func commandsUnder(t *testing.T, page, heading string) string {
	t.Helper()
	_, rest, found := strings.Cut(string(read(t, "../../"+page)), heading+"\n")
	require.True(t, found, "%s has no heading %q", page, heading)
	section, _, _ := strings.Cut(rest, "\n## ")
	return commandsIn(section)
}

func commandsIn(text string) string {
	var script strings.Builder
	for _, block := range shellBlock.FindAllStringSubmatch(text, -1) {
		if block[1] == "" {
			script.WriteString(block[2])
		}
	}
	// This is the command that runs this test.
	commands := regexp.MustCompile(`(?m)^make test\b.*$`).ReplaceAllString(script.String(), "")
	return regexp.MustCompile(`(?m)^(.*)# exits 1\b.*$`).ReplaceAllString(commands, `status=0; $1 || status=$$?; test $$status = 1`)
}

// withHelm begins a script that may run helm, which keeps its files in the folder.
func withHelm(t *testing.T, folder string) string {
	t.Helper()
	home := message.Command(folder)
	return "helm() { " + message.Command(tools.Path(t, "helm4")) + ` "$@"; }` + "\n" +
		"export HELM_CACHE_HOME=" + home + " HELM_CONFIG_HOME=" + home + " HELM_DATA_HOME=" + home + "\n"
}

// outputShownBy returns a page's text blocks, and checks that the page has the example's policy.
func outputShownBy(t *testing.T, page, policy string) (blocks []string) {
	t.Helper()
	text := string(read(t, "../../"+page))
	assert.Contains(t, text, string(read(t, "../../"+policy)))
	shown := regexp.MustCompile("(?s)```text\n(.*?)```").FindAllStringSubmatch(text, -1)
	require.NotEmpty(t, shown)
	for _, block := range shown {
		blocks = append(blocks, block[1])
	}
	return blocks
}

const shop = `
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      nodeSelector: {pool: web}
      tolerations: [{key: web, effect: NoSchedule}]
      containers: [{name: main, image: app}]`

func TestTheCommandsOfTheManual(t *testing.T) {
	t.Parallel()
	// Helm refuses the API server that is linked in, which reports no version.
	c := cluster{controlplane.StartExternal(t, tools.Path(t, "kube-apiserver-1.34"), controlplane.WithoutCRD())}
	c.RunControllers(t, "--emulated-version=1.34")
	c.RunScheduler(t, "kube-scheduler", "--emulated-version=1.34")
	c.createNode(t, "web-1", "web", "web")
	c.createNode(t, "web-2", "web", "web")
	c.Create(t, []byte(shop))
	awaitBound := func(schedulerName string) {
		require.EventuallyWithT(t, func(collect *assert.CollectT) {
			pods, err := c.Client.CoreV1().Pods("shop").List(t.Context(), metav1.ListOptions{FieldSelector: "spec.nodeName!=,spec.schedulerName=" + schedulerName})
			require.NoError(collect, err)
			require.NotEmpty(collect, pods.Items)
		}, patience, poll)
	}
	awaitBound("default-scheduler")

	// The pages run make, which must find nothing to write while other tests run these programs.
	for _, name := range []string{"role-scheduler", "role-controller", "simulate", "rolectl"} {
		controlplane.Binary(t, name)
	}
	follow := func(page, folder string) string {
		scratch := message.Command(folder)
		return c.shell(t, withHelm(t, folder)+"cd ../..; export GOBIN="+scratch+" TMPDIR="+scratch+"; PATH=$GOBIN:$PATH\n"+commandsOf(t, page))
	}
	installed := t.TempDir()
	output := follow("docs/tutorial.md", installed)
	for _, want := range []string{"RolePolicy shop is valid", "role  web", "STATUS: deployed", "no findings", "deployment shop/web"} {
		assert.Contains(t, output, want)
	}
	// With no kubelet, the chart's pods do not start, so the test stands in for them.
	scheduler := controlplane.Run(t, filepath.Join(installed, "role-scheduler"), "--kubeconfig", c.Kubeconfig, "--secure-port=0")
	awaitBound(v1alpha1.SchedulerName)
	assert.Contains(t, scheduler.Output(), `"Starting Kubernetes Scheduler" version="v`+version.DefaultKubeBinaryVersion+".")

	assert.Regexp(t, `misplaced +6 +0 +0 +0`, follow("README.md", t.TempDir()))
}

func TestTheCommandsOfTheSpotTask(t *testing.T) {
	t.Parallel()
	const page = "docs/tasks/spot.md"
	controlplane.Binary(t, "simulate")
	c := cluster{controlplane.Start(t)}
	c.RunControllers(t)
	c.RunKubelets(t)
	c.Create(t, read(t, "../../examples/spot/cluster.yaml"))
	// The pods name the scheduler already, and all run on demand.
	c.shell(t, `kubectl cordon -l karpenter.sh/capacity-type=spot
kubectl patch deployment web --type merge -p '{"spec": {"template": {"spec": {"schedulerName": "role-scheduler"}}}}'`)
	c.RunScheduler(t, "role-scheduler")
	c.shell(t, "kubectl rollout status deployment/web\nkubectl uncordon -l karpenter.sh/capacity-type=spot")

	output := c.shell(t, "cd ../..\n"+commandsOf(t, page))
	assert.Contains(t, output, "6 moves made")
	assert.Equal(t, "6\n", c.shell(t, "kubectl get pods -o wide | grep -c 'Running.* spot-'"))
	assert.Contains(t, output, "no findings")
	for _, block := range outputShownBy(t, page, "examples/spot/policy.yaml") {
		assert.Contains(t, output, block)
	}
}

func TestTheExampleOfTheConcepts(t *testing.T) {
	t.Parallel()
	const page = "docs/concepts.md"
	command := exec.CommandContext(t.Context(), "bash", "-ec", "cd ../..\n"+commandsOf(t, page))
	command.Env = []string{"PATH=" + filepath.Dir(controlplane.Binary(t, "simulate"))}
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
	for _, block := range outputShownBy(t, page, "examples/shop/policy.yaml") {
		// A column is as wide as the times that a run took.
		assert.Contains(t, strings.Join(strings.Fields(string(output)), " "), strings.Join(strings.Fields(block), " "))
	}
}
