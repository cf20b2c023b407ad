package message_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/role-scheduler/role-scheduler/internal/message"
)

func TestEscape(t *testing.T) {
	assert.Equal(t, `naïve <b>"x"`, message.Escape(`naïve <b>"x"`))
	assert.Equal(t, `\x1b[2J\r\n\t\u009b\u202e`+"\ufffd", message.Escape("\x1b[2J\r\n\t\u009b\u202e\x9b"))
}

func TestAShellSeesTheWordsOfACommand(t *testing.T) {
	words := []string{"plain", "", "a b", "it's", `"$(id)"`, "`id`", "*", "~", "a;b|c&d", `\`, "{a,b}", "#", "x\ny"}
	output, err := exec.CommandContext(t.Context(), "sh", "-c", message.Command(append([]string{"printf", "%s<"}, words...)...)).Output()
	require.NoError(t, err)
	assert.Equal(t, strings.Join(words, "<")+"<", string(output))
}
