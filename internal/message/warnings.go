package message

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// shown is how many names a warning lists before it only counts.
const shown = 5

// Warnings holds warnings in the order in which they first came up. The zero value is ready for use.
type Warnings struct {
	order  []*note
	byText map[string]*note
}

type note struct {
	text  string
	names []string
	seen  sets.Set[string]
}

// Add notes that text holds for the named things, if any.
func (n *Warnings) Add(text string, names ...string) {
	entry := n.byText[text]
	if entry == nil {
		if n.byText == nil {
			n.byText = map[string]*note{}
		}
		entry = &note{text: text, seen: sets.New[string]()}
		n.byText[text], n.order = entry, append(n.order, entry)
	}
	for _, name := range names {
		if !entry.seen.Has(name) {
			entry.seen.Insert(name)
			entry.names = append(entry.names, name)
		}
	}
}

// Lines returns one line for each warning.
func (n *Warnings) Lines() []string {
	lines := make([]string, len(n.order))
	for i, entry := range n.order {
		if lines[i] = entry.text; len(entry.names) > 0 {
			lines[i] += ": " + List(entry.names)
		}
	}
	return lines
}

// List names the first few things and counts the rest.
func List(names []string) string {
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}
