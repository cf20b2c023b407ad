// Package release builds, for the host's platform, what a user installs, and runs it outside the checkout.
package release

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/role-scheduler/role-scheduler/test/tools"
)

const (
	version = "v9.8.7"
	host    = runtime.GOOS + "/" + runtime.GOARCH
)

func run(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, args...)
	command.Dir = dir
	command.Env = append(command.Environ(), env...)
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s %q: %s", program, args, output)
	return string(output)
}

// checkout returns the repository's root. It lists the sources, because go test's cache sees only
// the files that the test itself opens.
func checkout(t *testing.T) string {
	t.Helper()
	root, err := filepath.Abs("../..")
	require.NoError(t, err)
	for _, name := range []string{"Makefile", "go.mod", "cmd", "examples", "hack/release", "internal", "manifests", "pkg"} {
		require.NoError(t, fs.WalkDir(os.DirFS(root), name, func(_ string, _ fs.DirEntry, err error) error { return err }))
	}
	return root
}

func unpack(t *testing.T, archive string) string {
	t.Helper()
	dir := t.TempDir()
	run(t, dir, nil, "tar", "-xpf", archive)
	return dir
}

func requireWorkingPrograms(t *testing.T, bin, example, stamp string) {
	t.Helper()
	elsewhere := t.TempDir()
	for _, program := range []string{"role-scheduler", "role-controller", "simulate", "rolectl"} {
		assert.Contains(t, run(t, elsewhere, nil, filepath.Join(bin, program), "--version"), stamp+" (Kubernetes v1.")
	}
	require.NoError(t, os.CopyFS(elsewhere, os.DirFS(example)))
	report := run(t, elsewhere, nil, filepath.Join(bin, "simulate"), "-n", "gitpod", "-f", "nodes.yaml", "-f", "policy.yaml", "-f", "pods.txt")
	assert.Regexp(t, `recorded +stock +stock-rendered +role-scheduler\n`, report)
	assert.Regexp(t, `(?m)^ *misplaced +6 +0 +0 +0$`, report)
	assert.Regexp(t, `(?m)^ *pending +0 +16 +0 +0$`, report)
}

func TestDist(t *testing.T) {
	t.Parallel()
	root, dist := checkout(t), filepath.Join(t.TempDir(), "the dist")
	args := []string{"dist", "VERSION=" + version, "DIST=" + dist, "RELEASE_BIN=" + t.TempDir(), "PLATFORMS=" + host, "IMAGE_PLATFORMS=" + host}
	files := 3
	if runtime.GOOS == "linux" {
		args, files = append(args, "image"), files+1
	}
	run(t, root, nil, "make", args...)
	folder := "role-scheduler_" + version + "_" + runtime.GOOS + "_" + runtime.GOARCH
	bin := filepath.Join(unpack(t, filepath.Join(dist, folder+".tar.gz")), folder)
	chart := filepath.Join(dist, "role-scheduler-9.8.7.tgz")

	t.Run("checksums", func(t *testing.T) {
		if _, err := exec.LookPath("sha256sum"); err != nil {
			t.Skip("sha256sum is not on PATH")
		}
		assert.Equal(t, files, strings.Count(run(t, dist, []string{"LC_ALL=C"}, "sha256sum", "-c", "SHA256SUMS"), ": OK\n"))
		written, err := os.ReadDir(dist)
		require.NoError(t, err)
		assert.Len(t, written, files+1)
	})
	t.Run("programs", func(t *testing.T) {
		requireWorkingPrograms(t, bin, filepath.Join(bin, "examples", "gitpod"), version)
		assert.FileExists(t, filepath.Join(bin, "LICENSE"))
	})
	t.Run("image", func(t *testing.T) {
		checkImage(t, filepath.Join(dist, "role-scheduler_"+version+"_image.tar"))
	})
	for _, helm := range []string{"helm3", "helm4"} {
		t.Run("chart in "+helm, func(t *testing.T) {
			objects := newHelm(t, helm, bin)("template", "roles", chart, "--include-crds", "--kube-version", "1.34.3")
			assert.Contains(t, objects, "kind: CustomResourceDefinition")
			assert.Regexp(t, `image: .*role-scheduler:`+version, objects)
		})
	}
	t.Run("plugin", func(t *testing.T) {
		helm, app := newHelm(t, "helm4", bin), t.TempDir()
		require.NoError(t, os.Mkdir(filepath.Join(app, "templates"), 0o750))
		require.NoError(t, os.WriteFile(filepath.Join(app, "Chart.yaml"), []byte("{apiVersion: v2, name: app, version: 1.0.0}"), 0o600))
		require.NoError(t, os.WriteFile(filepath.Join(app, "templates", "server.yaml"), []byte(server), 0o600))
		helm("plugin", "install", "--verify=false", filepath.Join(dist, "rolectl-9.8.7.tgz"))
		assert.Contains(t, helm("template", app, "--post-renderer", "rolectl",
			"--post-renderer-args=--policy="+filepath.Join(bin, "examples", "gitpod", "policy.yaml")), "schedulerName: role-scheduler")
	})
}

const server = `apiVersion: apps/v1
kind: Deployment
metadata: {name: server, namespace: gitpod}
spec:
  template:
    spec:
      containers: [{name: main, image: "app:1"}]
`

// newHelm returns a way to run Helm with bin on PATH and nothing of the user's own settings.
func newHelm(t *testing.T, name, bin string) func(args ...string) string {
	t.Helper()
	helm, home := tools.Path(t, name), t.TempDir()
	// Helm 4 installs an archive into its data folder, wherever HELM_PLUGINS has it look for plugins.
	env := []string{"PATH=" + bin + ":/usr/bin:/bin", "HELM_PLUGINS=" + filepath.Join(home, "HELM_DATA_HOME", "plugins")}
	for _, variable := range []string{"HOME", "KUBECONFIG", "HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME"} {
		env = append(env, variable+"="+filepath.Join(home, variable))
	}
	return func(args ...string) string { return run(t, home, env, helm, args...) }
}

// The clone has what is committed, so this also finds a file that was never added.
func TestInstallFromAClone(t *testing.T) {
	t.Parallel()
	root, clone, bin := checkout(t), t.TempDir(), filepath.Join(t.TempDir(), "new bin")
	if _, err := os.Stat(filepath.Join(root, ".git")); err != nil {
		t.Skip("this tree is not a git checkout, so there is nothing to clone")
	}
	run(t, clone, nil, "git", "clone", "--quiet", "--depth=1", "file://"+root, ".")
	stamp := strings.TrimSpace(run(t, clone, nil, "git", "describe", "--tags", "--always"))
	run(t, clone, []string{"GOBIN=" + bin, "MAKEFLAGS="}, "make", "install", "VERSION="+stamp)

	example := filepath.Join(t.TempDir(), "gitpod")
	require.NoError(t, os.Rename(filepath.Join(clone, "examples", "gitpod"), example))
	require.NoError(t, os.RemoveAll(clone))
	requireWorkingPrograms(t, bin, example, stamp)
}

func TestInstallFallsBackToTheFirstGOPATH(t *testing.T) {
	project, first := t.TempDir(), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(project, "go.mod"), []byte("module standin\n"), 0o600))
	for _, name := range []string{"scheduler", "controller", "simulate", "rolectl"} {
		dir := filepath.Join(project, "cmd", name)
		require.NoError(t, os.MkdirAll(dir, 0o750))
		require.NoError(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte("package main\nfunc main() { print(\""+name+"\") }\n"), 0o600))
	}
	env := []string{"GOENV=off", "GOBIN=", "MAKEFLAGS=", "GOPATH=" + first + ":" + t.TempDir()}
	run(t, project, env, "make", "-f", filepath.Join(checkout(t), "Makefile"), "install")
	for program, want := range map[string]string{"role-scheduler": "scheduler", "role-controller": "controller", "simulate": "simulate", "rolectl": "rolectl"} {
		assert.Equal(t, want, run(t, project, nil, filepath.Join(first, "bin", program)))
	}
}
