package rolectlcmd

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRenderRefusesTextThatItWouldHaveToChange(t *testing.T) {
	for manifests, want := range map[string]string{
		"kind: ConfigMap\ndata: {city: Z\xfcrich}\n": "standard input: line 2: its encoding is not UTF-8",
		"# caf\xe9\nkind: ConfigMap\n":               "standard input: line 1: its encoding is not UTF-8",
		"a\x00:\x00 \x00b\x00\n\x00":                 "UTF-16 with no byte-order mark",
	} {
		var stdout strings.Builder
		cmd := renderCommand()
		cmd.SilenceUsage, cmd.SilenceErrors = true, true
		cmd.SetArgs([]string{"--policy", "../../../testdata/cases/render/policy.yaml"})
		cmd.SetIn(strings.NewReader(manifests))
		cmd.SetOut(&stdout)
		require.ErrorContains(t, cmd.ExecuteContext(t.Context()), want)
		assert.Empty(t, stdout.String())
	}
}
