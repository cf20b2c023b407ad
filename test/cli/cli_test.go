// Package cli runs the built programs through the scripts in testdata.
package cli

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"

	"github.com/role-scheduler/role-scheduler/test/controlplane"
)

func TestScripts(t *testing.T) {
	bin := filepath.Dir(controlplane.Binary(t, "simulate"))
	controlplane.Binary(t, "role-scheduler")
	controlplane.Binary(t, "rolectl")
	root, err := filepath.Abs("../..")
	require.NoError(t, err)
	data := filepath.Join(root, "..", "shared", "data")
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", bin+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Setenv("GITPOD", filepath.Join(root, "examples", "gitpod"))
			env.Setenv("CASES", filepath.Join(root, "testdata", "cases"))
			env.Setenv("DATA", data)
			return nil
		},
		Condition: func(name string) (bool, error) {
			if name != "shared-data" {
				return false, fmt.Errorf("there is no condition %q", name)
			}
			_, err := os.Stat(data)
			return err == nil, nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": status},
	})
}

// status is exec with an exact exit status: status 2 simulate --bogus.
func status(ts *testscript.TestScript, _ bool, args []string) {
	got := 0
	err := ts.Exec(args[1], args[2:]...)
	if exited, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exited.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}

func TestRolectlDoesNotLinkTheScheduler(t *testing.T) {
	schedulerPackages := func(program string) []string {
		output, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "../../cmd/"+program).Output()
		require.NoError(t, err)
		return slices.DeleteFunc(strings.Fields(string(output)), func(path string) bool {
			return !strings.HasPrefix(path, "k8s.io/kubernetes/pkg/scheduler") && !strings.HasPrefix(path, "k8s.io/kube-scheduler")
		})
	}
	require.NotEmpty(t, schedulerPackages("simulate"))
	// Kubernetes' quota evaluator, which rolectl move asks, imports these helpers and types.
	require.Subset(t, []string{"k8s.io/kube-scheduler/extender/v1", "k8s.io/kubernetes/pkg/scheduler/util"}, schedulerPackages("rolectl"))
}
