package input

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const blockPod = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: a\nspec:\n  nodeName: n1\n"

func TestALegacyByteInACommentOrANoteChangesNothing(t *testing.T) {
	texts := func(word string) []string {
		comment := "# " + word + "\n"
		return []string{
			comment + blockPod + comment, "\uFEFF" + comment + validPolicy + comment, comment + "b 1/1 Running 0 5d\n",
			podWith("c, annotations: {note: "+word+"}", ""),
		}
	}
	assert.Equal(t, mustLoad(t, texts("cafe")...), mustLoad(t, texts("caf\xe9")...))
}

func TestALegacyByteThatBreaksAFileIsNamedAsTheCause(t *testing.T) {
	const noBreakSpace = "\xa0"
	for _, text := range []string{
		strings.Replace(blockPod, "  nodeName", noBreakSpace+noBreakSpace+"nodeName", 1),
		strings.ReplaceAll(blockPod, " ", noBreakSpace),
		strings.Replace(validPolicy, "  roles", noBreakSpace+noBreakSpace+"roles", 1),
	} {
		_, err := loadTexts(t, text)
		require.ErrorContains(t, err, "encoding", text)
	}
	s, err := loadFolder(t, map[string]string{"a": validPolicy, "b": strings.ReplaceAll(blockPod, " ", noBreakSpace)})
	require.NoError(t, err)
	assert.Equal(t, []string{"b:1: skipped: its encoding is not UTF-8; save it as UTF-8"}, s.Warnings)
}
