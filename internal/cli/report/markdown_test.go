package report

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/role-scheduler/role-scheduler/internal/sim/replay"
)

func markdownOf(t *testing.T, change *replay.ChangeReport) string {
	t.Helper()
	var text strings.Builder
	require.NoError(t, DiffDocument(change).WriteMarkdown(&text))
	return text.String()
}

func TestMarkdownKeepsUsersTextInACodeSpan(t *testing.T) {
	text := markdownOf(t, &replay.ChangeReport{Worse: []replay.Difference{{Type: "pending", Namespace: "a", Workload: "b", Message: "`@all | <b>\n# x"}}})
	assert.Contains(t, text, "| `a/b` | pending | - | `'@all ¦ <b>\\n# x` |\n")
}

func TestMarkdownFitsInAComment(t *testing.T) {
	long := strings.Repeat("word ", 200)
	many := slices.Repeat([]replay.Difference{{Type: "pending", Workload: long, Message: long}}, 1000)
	text := markdownOf(t, &replay.ChangeReport{Worse: many, Better: many, Input: replay.Input{Warnings: slices.Repeat([]string{long}, 1000)}})
	assert.Less(t, len(text), 65536)
	assert.Contains(t, text, "And 970 more")
}
