package controller

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/role-scheduler/role-scheduler/test/tools"
)

// A block that follows a comment is one that no test can run.
var shellBlock = regexp.MustCompile("(?s)\n\n```sh\n(.*?)```")

func testTheTask(t *testing.T, s *stage) {
	kubectl := tools.Path(t, "kubectl")
	s.placeOnTwoZones()
	s.setPolicy(webRole)
	s.start()
	var script strings.Builder
	for _, block := range shellBlock.FindAllStringSubmatch(string(read(t, "../../docs/tasks/rebalance.md")), -1) {
		script.WriteString(strings.ReplaceAll(block[1], "shop", s.namespace))
	}
	shell := exec.CommandContext(t.Context(), "bash", "-euc", script.String())
	shell.Env = []string{"HOME=" + t.TempDir(), "KUBECONFIG=" + s.Kubeconfig, "PATH=" + filepath.Dir(kubectl) + ":" + os.Getenv("PATH")}
	output, err := shell.CombinedOutput()
	require.NoError(t, err, "%s", output)
	for _, want := range []string{`SATISFIED.*\n\S+ +\S+ +False +12`, `evict web-\S+: web-[ab]-\d to web-c-\d, uneven`, `Moving pod web-`} {
		assert.Regexp(t, want, string(output))
	}
	s.awaitShape("web", zoneOf, even)
	s.eventually(func(collect *assert.CollectT) { assert.Len(collect, s.costs(), 12) })
}
