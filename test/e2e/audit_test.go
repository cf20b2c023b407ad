package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/role-scheduler/role-scheduler/internal/adopt/audit"
	"github.com/role-scheduler/role-scheduler/test/controlplane"
	"github.com/role-scheduler/role-scheduler/test/tools"
)

// shell runs a command line as a user would, with kubectl and our programs on the path.
func (c cluster) shell(t *testing.T, line string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), "bash", "-eo", "pipefail", "-c", line)
	path := filepath.Dir(tools.Path(t, "kubectl")) + ":" + filepath.Dir(controlplane.Binary(t, "rolectl")) + ":" + os.Getenv("PATH")
	command.Env = append(os.Environ(), "PATH="+path, "KUBECONFIG="+c.Kubeconfig, "KUBECACHEDIR="+t.TempDir())
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s\n%s", line, output)
	return string(output)
}

func (c cluster) audit(t *testing.T) (report audit.Report) {
	t.Helper()
	stdout, stderr, err := program(t, "rolectl", "audit", "--live", "--kubeconfig", c.Kubeconfig, "-o", "json")
	require.NoError(t, json.Unmarshal(stdout, &report), stderr)
	assert.Equal(t, len(report.Findings) > 0, err != nil)
	return report
}

func TestAuditsFixesMendItsFindings(t *testing.T) {
	tools.Path(t, "kubectl")
	c := cluster{controlplane.Start(t)}
	c.Create(t, read(t, "../../testdata/audit.yaml"))
	before := c.audit(t)
	for findingType, count := range before.Summary {
		// No command mends a share at once. TestAFloorHolds has that finding.
		if findingType != audit.OffShare {
			assert.Positive(t, count, findingType)
		}
	}
	for _, finding := range before.Findings {
		c.shell(t, finding.Fix)
	}
	mended := c.audit(t)
	require.Empty(t, mended.Findings)

	require.NotEmpty(t, mended.Dependents)
	for _, dependent := range mended.Dependents {
		c.shell(t, dependent.Fix)
	}
	left := c.audit(t)
	assert.Empty(t, left.Dependents)
	assert.Empty(t, left.Findings)
}
