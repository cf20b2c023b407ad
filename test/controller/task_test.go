package controller

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/role-scheduler/role-scheduler/test/controlplane"
	"github.com/role-scheduler/role-scheduler/test/tools"
)

// A block that follows a comment is one that no test can run.
var shellBlock = regexp.MustCompile("(?s)\n\n```sh\n(.*?)```")

// runBlocks runs the shell blocks of a part of the manual, and returns what they print.
func (s *stage) runBlocks(text string) string {
	s.t.Helper()
	var script strings.Builder
	for _, block := range shellBlock.FindAllStringSubmatch(text, -1) {
		script.WriteString(strings.ReplaceAll(block[1], "shop", s.namespace))
	}
	path := os.Getenv("PATH")
	for _, program := range []string{tools.Path(s.t, "kubectl"), controlplane.Binary(s.t, "simulate"), controlplane.Binary(s.t, "rolectl")} {
		path = filepath.Dir(program) + ":" + path
	}
	ctx, cancel := context.WithTimeout(s.t.Context(), 2*patience)
	defer cancel()
	shell := exec.CommandContext(ctx, "bash", "-o", "pipefail", "-euc", script.String())
	shell.Env, shell.WaitDelay = []string{"HOME=" + s.t.TempDir(), "KUBECONFIG=" + s.Kubeconfig, "PATH=" + path}, time.Second
	output, err := shell.CombinedOutput()
	require.NoError(s.t, err, "%s", output)
	return string(output)
}

func testTheTask(t *testing.T, s *stage) {
	s.placeOnTwoZones()
	s.setPolicy(webRole)
	s.start()

	output := s.runBlocks(string(read(t, "../../docs/tasks/rebalance.md")))
	for _, want := range []string{`SATISFIED.*\n\S+ +\S+ +False +12`, `surge web-\S+: web-[ab]-\d to web-c-\d, uneven`, `Moving pod web-`} {
		assert.Regexp(t, want, output)
	}
	s.awaitShape("web", zoneOf, even)
	s.eventually(func(collect *assert.CollectT) { assert.Len(collect, s.costs(), 12) })
}
