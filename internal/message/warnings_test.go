package message

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWarningsNameTheFirstFewAndCountTheRest(t *testing.T) {
	var w Warnings
	nodes, pods := Topic{Noun: "node", Text: "with no size", Examples: 2}, Topic{Noun: "pod", Text: "dropped", Examples: 2}
	w.Add("plain")
	for _, name := range []string{"a", "b", "c", "d", "e", "f", "g"} {
		w.Add("named", name, "a")
		w.Count(nodes, name)
	}
	w.Count(pods, "x\x1b")
	w.Add("plain")
	assert.Equal(t, []string{
		"plain", "named: a, b, c, d, e and 2 more", "7 nodes with no size (a, b and 5 more)", `1 pod dropped (x\x1b)`,
	}, w.Lines())
	assert.Zero(t, testing.AllocsPerRun(100, func() { w.Count(nodes, "h") }))
}
