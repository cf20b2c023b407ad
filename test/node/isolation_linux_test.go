// Package node runs the image and the chart on real kubelets. All of it, the control plane too, runs in
// namespaces of its own, since outside a user namespace a kubelet changes the machine's kernel settings.
package node

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/role-scheduler/role-scheduler/test/controlplane"
	"github.com/role-scheduler/role-scheduler/test/tools"
)

var built = flag.String("built", "", "the `folder` with the image and the server; make test-node fills it")

const (
	// stageVariable is set inside the namespaces, and names the folder that holds all that is needed there.
	stageVariable = "NODE_TEST_STAGE"
	// The IDs cover the image's user, and have no rights on the machine.
	firstID, idCount = 100_000, 70_000
	namespaces       = syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID | syscall.CLONE_NEWNET | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC
)

func isolated(command *exec.Cmd) *exec.Cmd {
	ids := []syscall.SysProcIDMap{{HostID: firstID, Size: idCount}}
	command.Dir, command.SysProcAttr = "/", &syscall.SysProcAttr{
		Cloneflags: namespaces, UidMappings: ids, GidMappings: ids, GidMappingsEnableSetgroups: true, Credential: &syscall.Credential{},
	}
	return command
}

// runIsolated runs the calling test again inside the namespaces. Every process there ends with it.
func runIsolated(t *testing.T) {
	t.Helper()
	if *built == "" {
		t.Skip("make test-node runs this")
	}
	if output, err := isolated(exec.CommandContext(t.Context(), "mount", "-t", "proc", "proc", "/proc")).CombinedOutput(); err != nil {
		t.Skipf("this user may not make a user namespace with %d IDs and mount in it; root on Linux usually may: %v %s", idCount, err, output)
	}
	const containerd = "../../.tools/containerd"
	if _, err := os.Stat(containerd); err != nil {
		t.Skip("hack/install-node-tools.sh has unpacked no containerd, as it needs Debian's packages")
	}
	// The IDs inside may not enter the checkout, nor the test's own temporary folder.
	stage, err := os.MkdirTemp("", "node") //nolint:usetesting // See above.
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(stage)) })
	self, err := os.Executable()
	require.NoError(t, err)
	sources := []string{self, tools.Path(t, "kubelet"), tools.Path(t, "kubectl"), tools.Path(t, "helm3"), containerd, "../../manifests/chart", *built + "/."}
	for _, name := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
		sources = append(sources, controlplane.Binary(t, name))
	}
	execute(t, "cp", slices.Concat([]string{"-RH"}, sources, []string{stage})...)
	execute(t, "chown", "-R", fmt.Sprint(firstID, ":", firstID), stage)

	inside := isolated(exec.CommandContext(t.Context(), filepath.Join(stage, filepath.Base(self)), "-test.v", "-test.timeout=10m", "-test.run=^"+t.Name()+"$"))
	unpacked := filepath.Join(stage, "containerd/usr")
	libraries, _ := filepath.Glob(unpacked + "/lib/*-linux-gnu")
	inside.Env = []string{
		stageVariable + "=" + stage, "HOME=" + stage, "TMPDIR=" + stage, "LD_LIBRARY_PATH=" + strings.Join(libraries, ":"),
		"PATH=" + strings.Join([]string{stage, unpacked + "/bin", unpacked + "/sbin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"}, ":"),
	}
	inside.Stdout, inside.Stderr = t.Output(), t.Output()
	require.NoError(t, inside.Run())
}

func execute(t *testing.T, program string, args ...string) string {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput()
	require.NoError(t, err, "%s %v: %s", program, args, output)
	return string(output)
}
