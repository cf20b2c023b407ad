package output

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/role-scheduler/role-scheduler/internal/report"
)

func markdownOf(t *testing.T, change *report.ChangeReport) string {
	t.Helper()
	var text strings.Builder
	require.NoError(t, DiffDocument(change).WriteMarkdown(&text))
	return text.String()
}

func TestMarkdownKeepsUsersTextInACodeSpan(t *testing.T) {
	text := markdownOf(t, &report.ChangeReport{Worse: []report.Difference{{Type: "pending", Namespace: "a", Workload: "b", Message: "`@all | <b>\n# x"}}})
	assert.Contains(t, text, "| `a/b` | pending | - | `'@all ¦ <b>\\n# x` |\n")
}

func TestMarkdownFitsInAComment(t *testing.T) {
	long := strings.Repeat("word ", 200)
	many := slices.Repeat([]report.Difference{{Type: "pending", Workload: long, Message: long}}, 1000)
	text := markdownOf(t, &report.ChangeReport{Worse: many, Better: many, Input: report.Input{Warnings: slices.Repeat([]string{long}, 1000)}})
	assert.Less(t, len(text), 65536)
	assert.Contains(t, text, "And 970 more")
}
