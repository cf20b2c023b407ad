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
)

var builds = map[string]func() (string, error){
	"role-scheduler":          buildOnce("role-scheduler", "./cmd/scheduler"),
	"role-controller":         buildOnce("role-controller", "./cmd/controller"),
	"simulate":                buildOnce("simulate", "./cmd/simulate"),
	"rolectl":                 buildOnce("rolectl", "./cmd/rolectl"),
	"kube-apiserver":          buildOnce("kube-apiserver", "k8s.io/kubernetes/cmd/kube-apiserver"),
	"kube-scheduler":          buildOnce("kube-scheduler", "k8s.io/kubernetes/cmd/kube-scheduler"),
	"kube-controller-manager": buildOnce("kube-controller-manager", "k8s.io/kubernetes/cmd/kube-controller-manager"),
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

func buildOnce(name, mainPackage string) func() (string, error) {
	return sync.OnceValues(func() (string, error) {
		_, thisFile, _, _ := runtime.Caller(0)
		root := filepath.Join(filepath.Dir(thisFile), "..", "..")
		if err := dependOnSources(root); err != nil {
			return "", err
		}
		path := filepath.Join(root, "bin", name)
		// Without debug information, linking takes half the time.
		command := exec.Command("go", "build", "-ldflags=-s -w", "-o", path, mainPackage)
		command.Dir = root
		if output, err := command.CombinedOutput(); err != nil {
			return "", fmt.Errorf("building %s: %w\n%s", name, err, output)
		}
		return path, nil
	})
}

// dependOnSources lists the programs' sources. go test reuses a passing result until something
// that the test itself looked at changes, and it does not see what go build reads.
func dependOnSources(root string) error {
	for _, source := range []string{"go.mod", "cmd", "internal", "manifests", "pkg"} {
		err := fs.WalkDir(os.DirFS(root), source, func(_ string, _ fs.DirEntry, err error) error { return err })
		if err != nil {
			return err
		}
	}
	return nil
}
