package cli

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/role-scheduler/role-scheduler/test/controlplane"
	"github.com/role-scheduler/role-scheduler/test/tools"
)

const (
	renderPolicy = `apiVersion: role-scheduler.dev/v1alpha1
kind: RolePolicy
spec:
  namespaces: [shop]
  roles:
  - {name: front, workloads: [web, migrate], tolerations: [{key: front, value: "on"}]}
metadata:
  name: shop
`
	renderDeployment = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  template:
    spec:
      containers: [{name: main, image: "app:1"}]
`
	renderHook = `apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations: {helm.sh/hook: pre-install}
spec:
  template:
    spec:
      containers: [{name: main, image: "app:1"}]
`
	renderedScheduler = "schedulerName: role-scheduler"
)

// workbench is a folder in which a tool runs, with nothing of the user's own settings.
type workbench struct {
	dir string
	env []string
}

func newWorkbench(t *testing.T, files map[string]string) workbench {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o750))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	}
	w := workbench{dir: dir, env: []string{"PATH=/usr/bin:/bin"}}
	for _, name := range []string{"HOME", "KUBECONFIG", "HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME"} {
		w = w.with(name + "=" + filepath.Join(dir, name))
	}
	return w
}

func newChart(t *testing.T) workbench {
	t.Helper()
	return newWorkbench(t, map[string]string{
		"policy.yaml":               renderPolicy,
		"chart/Chart.yaml":          "{apiVersion: v2, name: shop, version: 1.0.0}",
		"chart/templates/web.yaml":  renderDeployment,
		"chart/templates/hook.yaml": renderHook,
	})
}

func (w workbench) with(variable string) workbench {
	return workbench{dir: w.dir, env: append(slices.Clone(w.env), variable)}
}

func (w workbench) try(program string, args ...string) (string, error) {
	command := exec.Command(program, args...)
	command.Dir, command.Env = w.dir, w.env
	output, err := command.CombinedOutput()
	return string(output), err
}

func (w workbench) run(t *testing.T, program string, args ...string) string {
	t.Helper()
	output, err := w.try(program, args...)
	require.NoError(t, err, output)
	return output
}

// requireNamespaces checks each way to tell a post-renderer the namespace, which Helm does not.
func (w workbench) requireNamespaces(t *testing.T, templates int, helm string, args ...string) {
	t.Helper()
	output, err := w.try(helm, append(slices.Clip(args), "-n", "shop")...)
	require.Error(t, err)
	// Elsewhere the Helm 4 plugin can reach only a terminal.
	if runtime.GOOS == "linux" {
		assert.Contains(t, output, "it has no namespace")
	}

	output = w.run(t, helm, append(slices.Clip(args), "-n", "shop", "--post-renderer-args=--namespace=shop")...)
	assert.Equal(t, templates, strings.Count(output, renderedScheduler), output)
	assert.Contains(t, output, `value: "on"`)
	assert.Contains(t, output, "name: migrate")
	assert.Equal(t, output, w.with("HELM_NAMESPACE=shop").run(t, helm, args...))
}

func TestHelm3PostRenderer(t *testing.T) {
	helm := tools.Path(t, "helm3")
	// Helm 3 keeps hooks from a post-renderer.
	newChart(t).requireNamespaces(t, 1, helm, "template", "chart", "--post-renderer", controlplane.Binary(t, "rolectl"),
		"--post-renderer-args=render", "--post-renderer-args=--policy=policy.yaml")
}

func TestHelm4Plugin(t *testing.T) {
	helm, rolectl, w := tools.Path(t, "helm4"), controlplane.Binary(t, "rolectl"), newChart(t)
	plugin := filepath.Join(w.dir, "the plugin")
	require.NoError(t, os.CopyFS(plugin, os.DirFS("../../manifests/helm-plugin")))
	w.run(t, helm, "plugin", "install", plugin)
	args := []string{"template", "chart", "--post-renderer", "rolectl", "--post-renderer-args=--policy=policy.yaml"}

	onPath := w.with("PATH=" + filepath.Dir(rolectl) + ":/usr/bin:/bin")
	onPath.requireNamespaces(t, 2, helm, args...)

	require.NoError(t, os.Symlink(rolectl, filepath.Join(plugin, "rolectl")))
	w.requireNamespaces(t, 2, helm, args...)
}

func TestKustomizeFunction(t *testing.T) {
	kustomize, rolectl := tools.Path(t, "kustomize"), controlplane.Binary(t, "rolectl")
	function := "  annotations:\n    config.kubernetes.io/function: |\n      exec: {path: rolectl%s}\n"
	configMap := "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: roles\n"
	for name, test := range map[string]struct{ namespace, config string }{
		"policy":    {"namespace: shop\n", renderPolicy + fmt.Sprintf(function, "")},
		"arguments": {"", renderPolicy + fmt.Sprintf(function, ", args: [render, --namespace=shop]")},
		"settings":  {"", configMap + fmt.Sprintf(function, "") + "data: {policy: policy.yaml, namespace: shop}\n"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkbench(t, map[string]string{
				"app/kustomization.yaml": test.namespace + "resources: [web.yaml]\ntransformers: [roles.yaml]\n",
				"app/web.yaml":           renderDeployment, "app/roles.yaml": test.config, "app/policy.yaml": renderPolicy,
			})
			output := w.with("PATH="+filepath.Dir(rolectl)).run(t, kustomize, "build", "--enable-alpha-plugins", "--enable-exec", "app")
			assert.Contains(t, output, renderedScheduler)
			assert.Contains(t, output, `value: "on"`)
			assert.NotContains(t, output, "config.kubernetes.io")
		})
	}
}
