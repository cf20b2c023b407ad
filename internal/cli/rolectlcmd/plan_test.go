package rolectlcmd

import (
	"io"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/role-scheduler/role-scheduler/internal/input/files"
	"github.com/role-scheduler/role-scheduler/internal/move"
	"github.com/role-scheduler/role-scheduler/internal/report"
)

func TestReadPlan(t *testing.T) {
	surgeFrom := func(node string) []move.Request {
		return []move.Request{{Namespace: "shop", Pod: "web-1", From: node, Way: move.Way{How: report.Surge}}}
	}
	const pod = `"namespace": "shop", "pod": "web-1"`
	for name, test := range map[string]struct {
		plan string
		want []move.Request
	}{
		"escapes that only JSON has": {`{"kind": "MovePlan", "assumes": ["\ud83d\ude00 a\/b"], "moves": [{` + pod + `, "from": "a", "to": "b", "how": "surge"}]}`, surgeFrom("a")},
		"YAML":                       {"kind: MovePlan\nmoves: [{" + pod + ", from: a, to: b, how: surge}]", surgeFrom("a")},
		"a move that names no node":  {`{"kind": "MovePlan", "moves": [{` + pod + `, "how": "surge"}]}`, surgeFrom("")},
		"keys in another case":       {`{"kind": "MovePlan", "Moves": [{` + pod + `, "From": "a", "to": "b", "how": "surge"}]}`, surgeFrom("a")},
		"a restart":                  {`{"kind": "MovePlan", "moves": [{` + pod + `, "from": "a", "to": "b", "how": "restart"}]}`, surgeFrom("a")},
		"a restart in place":         {`{"kind": "MovePlan", "moves": [{` + pod + `, "from": "a", "to": "a", "how": "restart"}]}`, nil},
	} {
		t.Run(name, func(t *testing.T) {
			cmd := &cobra.Command{}
			cmd.SetContext(t.Context())
			cmd.SetIn(strings.NewReader(test.plan))
			cmd.SetErr(io.Discard)
			got, err := readPlan(cmd, files.StdinPath)
			require.NoError(t, err)
			assert.Equal(t, test.want, got)
		})
	}
}
