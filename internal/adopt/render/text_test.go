package render_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// textRoles render the files in testdata.
const textRoles = `{name: web, workloads: [web], nodeSelectors: [{matchLabels: {pool: a}}, {matchLabels: {pool: "on"}}], tolerations: [{key: a}]},
  {name: job, workloads: [job], tolerations: [{key: a}]}`

// sides returns the text before and after a diff whose lines start with a space, - or +.
func sides(diff string) (before, after string) {
	for line := range strings.Lines(diff) {
		mark, text := line[0], line[1:]
		if line == "\n" {
			text = line
		}
		if mark != '+' {
			before += text
		}
		if mark != '-' {
			after += text
		}
	}
	return before, after
}

func diffs(t testing.TB) map[string]string {
	t.Helper()
	paths, err := filepath.Glob("testdata/*.diff")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	texts := map[string]string{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		texts[filepath.Base(path)] = string(text)
	}
	return texts
}

func TestText(t *testing.T) {
	options, noRole := withRoles(t, textRoles), withRoles(t, `{name: unused}`)
	for name, diff := range diffs(t) {
		t.Run(name, func(t *testing.T) {
			before, after := sides(diff)
			assert.Equal(t, after, rendered(t, before, options))
			assert.Equal(t, after, rendered(t, after, options))
			assert.Equal(t, strings.TrimSuffix(after, "\n"), rendered(t, strings.TrimSuffix(before, "\n"), options))
			assert.Equal(t, before, rendered(t, before, noRole))
			// An alias that was written out stays so.
			if name != "aliases.diff" {
				assert.Equal(t, before, rendered(t, after, noRole))
			}
		})
	}
}
