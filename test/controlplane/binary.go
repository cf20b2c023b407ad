package controlplane

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/component-base/version"
)

var builds = map[string]func() (string, error){
	"role-scheduler":          buildOnce("role-scheduler", ".", "./cmd/scheduler"),
	"role-controller":         buildOnce("role-controller", ".", "./cmd/controller"),
	"simulate":                buildOnce("simulate", ".", "./cmd/simulate"),
	"rolectl":                 buildOnce("rolectl", ".", "./cmd/rolectl"),
	"kube-apiserver":          buildOnce("kube-apiserver", ".", "k8s.io/kubernetes/cmd/kube-apiserver"),
	"kube-scheduler":          buildOnce("kube-scheduler", ".", "k8s.io/kubernetes/cmd/kube-scheduler"),
	"kube-controller-manager": buildOnce("kube-controller-manager", ".", "k8s.io/kubernetes/cmd/kube-controller-manager"),
	"karpenter":               buildOnce("karpenter", karpenterModule, "sigs.k8s.io/karpenter/kwok"),
}

// linkFlags leave out debug information, which halves the time to link. Helm refuses an API server with no version.
const linkFlags = "-ldflags=-s -w -X k8s.io/component-base/version.gitVersion=v" + version.DefaultKubeBinaryVersion + ".0"

// inRepository returns the absolute path of a file of this repository.
func inRepository(path ...string) string {
	_, thisFile, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(thisFile), "..", "..", filepath.Join(path...))
}

// Binary builds one of our programs, or a stock one, into bin/, once for each test process, and
// returns its absolute path.
func Binary(t testing.TB, name string) string {
	t.Helper()
	build, ok := builds[name]
	require.True(t, ok, "no program is called %q", name)
	path, err := build()
	require.NoError(t, err)
	return path
}

func buildOnce(name, module, mainPackage string) func() (string, error) {
	return sync.OnceValues(func() (string, error) {
		if err := dependOnSources(inRepository()); err != nil {
			return "", err
		}
		path := inRepository("bin", name)
		command := exec.Command("go", "build", linkFlags, "-o", path, mainPackage)
		command.Dir = inRepository(module)
		if output, err := command.CombinedOutput(); err != nil {
			return "", fmt.Errorf("building %s: %w\n%s", name, err, output)
		}
		return path, nil
	})
}

// dependOnSources lists the programs' sources. go test reuses a passing result until something
// that the test itself looked at changes, and it does not see what go build reads.
func dependOnSources(root string) error {
	for _, source := range []string{"go.mod", karpenterModule, "cmd", "internal", "manifests", "pkg"} {
		err := fs.WalkDir(os.DirFS(root), source, func(_ string, _ fs.DirEntry, err error) error { return err })
		if err != nil {
			return err
		}
	}
	return nil
}
