// Package manual checks the manual's links. test/e2e and test/controller run its commands.
package manual

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	code        = regexp.MustCompile("(?s)```.*?```")
	link        = regexp.MustCompile(`\]\(([^):]*)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\w -]`)
)

func prose(t *testing.T, checkout fs.FS, file string) string {
	t.Helper()
	content, err := fs.ReadFile(checkout, file)
	require.NoError(t, err)
	return code.ReplaceAllString(string(content), "")
}

// anchors names the headings as GitHub does.
func anchors(page string) (names []string) {
	for _, match := range heading.FindAllStringSubmatch(page, -1) {
		names = append(names, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return names
}

func TestEveryLinkLeadsSomewhereAndEveryPageIsInTheIndex(t *testing.T) {
	checkout := os.DirFS("../..")
	pages := []string{"README.md", "CHANGELOG.md"}
	require.NoError(t, fs.WalkDir(checkout, "docs", func(file string, _ fs.DirEntry, err error) error {
		if path.Ext(file) == ".md" {
			pages = append(pages, file)
		}
		return err
	}))
	const index = "docs/README.md"
	listed := []string{"README.md", index}
	for _, page := range pages {
		for _, match := range link.FindAllStringSubmatch(prose(t, checkout, page), -1) {
			file, anchor, _ := strings.Cut(match[1], "#")
			target := page
			if file != "" {
				target = path.Join(path.Dir(page), file)
			}
			if page == index {
				listed = append(listed, target)
			}
			_, err := fs.Stat(checkout, target)
			if assert.NoError(t, err, page) && anchor != "" {
				assert.Contains(t, anchors(prose(t, checkout, target)), anchor, "%s links to %s", page, match[1])
			}
		}
	}
	assert.ElementsMatch(t, pages, listed)
}
