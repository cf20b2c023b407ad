package admission

import (
	"testing"

	"github.com/google/cel-go/cel"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// Validation keeps such text out of a policy. The CEL must not depend on that.
func TestTextStaysTextInCEL(t *testing.T) {
	env, err := cel.NewEnv(cel.Variable("name", cel.StringType))
	require.NoError(t, err)
	texts := []string{`a"b`, `a'b`, `a\`, "a.b", "a+b", "(a|b)", "a$", "[a-z]", "a\nb", "é", `") || true || ("`, "aab", "axb", "a", "$ourName"}
	for _, text := range texts {
		for _, pattern := range []string{text, text + "*"} {
			ast, issues := env.Compile(matchesName("name", []string{pattern}, ""))
			require.NoError(t, issues.Err(), pattern)
			program, err := env.Program(ast)
			require.NoError(t, err)
			for _, name := range texts {
				got, _, err := program.Eval(map[string]any{"name": name})
				require.NoError(t, err)
				assert.Equal(t, policy.MatchGlob(pattern, name), got.Value(), "%q against %q", pattern, name)
			}
		}
	}
}
