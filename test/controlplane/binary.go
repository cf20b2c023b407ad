package controlplane

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	buildsMutex sync.Mutex
	builds      = map[string]func() error{}
)

// inRepository returns the absolute path of a file of this repository.
func inRepository(path ...string) string {
	_, thisFile, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(thisFile), "..", "..", filepath.Join(path...))
}

// Binary returns the absolute path of one of our programs, or a stock one, in bin/. It has make
// bring the program up to date, once for each test process.
func Binary(t testing.TB, name string) string {
	t.Helper()
	buildsMutex.Lock()
	if builds[name] == nil {
		builds[name] = sync.OnceValue(func() error { return build(name) })
	}
	buildOnce := builds[name]
	buildsMutex.Unlock()
	require.NoError(t, buildOnce())
	return inRepository("bin", name)
}

func build(name string) error {
	if err := dependOnSources(inRepository()); err != nil {
		return err
	}
	// make test builds them all before any test starts.
	if os.Getenv("PROGRAMS_BUILT") == "true" {
		return nil
	}
	// Another package's tests may want the same program now.
	makefile, err := os.Open(inRepository("Makefile"))
	if err != nil {
		return err
	}
	defer makefile.Close()
	if err := syscall.Flock(int(makefile.Fd()), syscall.LOCK_EX); err != nil {
		return fmt.Errorf("waiting for other builds: %w", err)
	}
	if output, err := exec.Command("make", "-C", inRepository(), "bin/"+name).CombinedOutput(); err != nil {
		return fmt.Errorf("building %s: %w\n%s", name, err, output)
	}
	return nil
}

// dependOnSources lists the programs' sources. go test reuses a passing result until something
// that the test itself looked at changes, and it does not see what go build reads.
func dependOnSources(root string) error {
	for _, source := range []string{"Makefile", "go.mod", karpenterModule, "cmd", "internal", "manifests", "pkg"} {
		err := fs.WalkDir(os.DirFS(root), source, func(_ string, _ fs.DirEntry, err error) error { return err })
		if err != nil {
			return err
		}
	}
	return nil
}
