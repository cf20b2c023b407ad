package message

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// namesShown is how many names a list shows before it only counts.
const namesShown = 5

// Warnings holds warnings in the order in which they first came up. The zero value is ready for use.
type Warnings struct {
	order   []*warning
	byTopic map[Topic]*warning
}

// Topic is something that holds for many objects, and gets one warning for them all:
// "7 nodes with no pod count (a, b, c and 4 more)".
type Topic struct {
	// Noun is singular, and Text follows it.
	Noun, Text string
	// Examples is how many objects the warning names.
	Examples int
}

type warning struct {
	Topic
	examples []string
	count    int
	// seen is filled by Add only.
	seen sets.Set[string]
}

// Add notes that text holds for the named things, if any. A name that is repeated counts once.
func (w *Warnings) Add(text string, names ...string) {
	topic := Topic{Text: text, Examples: namesShown}
	seen := w.about(topic).seen
	for _, name := range names {
		if !seen.Has(name) {
			seen.Insert(name)
			w.Count(topic, name)
		}
	}
}

// Count counts one more object under topic. It keeps only the first few names, so it takes no
// more memory for a large input than for a small one.
func (w *Warnings) Count(topic Topic, name string) {
	entry := w.about(topic)
	entry.count++
	if len(entry.examples) < topic.Examples {
		entry.examples = append(entry.examples, name)
	}
}

// Merge adds the warnings that other got through Add.
func (w *Warnings) Merge(other *Warnings) {
	for _, entry := range other.order {
		w.Add(entry.Text, entry.examples...)
		w.Add(entry.Text, sets.List(entry.seen)...)
	}
}

func (w *Warnings) about(topic Topic) *warning {
	if w.byTopic == nil {
		w.byTopic = map[Topic]*warning{}
	}
	if w.byTopic[topic] == nil {
		w.byTopic[topic] = &warning{Topic: topic, seen: sets.New[string]()}
		w.order = append(w.order, w.byTopic[topic])
	}
	return w.byTopic[topic]
}

// Lines returns one line for each warning.
func (w *Warnings) Lines() []string {
	lines := make([]string, len(w.order))
	for i, entry := range w.order {
		names := listOf(entry.examples, entry.count)
		switch {
		case entry.Noun != "":
			lines[i] = fmt.Sprintf("%s %s (%s)", Plural(entry.count, entry.Noun), entry.Text, Escape(names))
		case entry.count > 0:
			lines[i] = entry.Text + ": " + names
		default:
			lines[i] = entry.Text
		}
	}
	return lines
}

// List names the first few things and counts the rest.
func List(names []string) string {
	return listOf(names[:min(len(names), namesShown)], len(names))
}

func listOf(shown []string, total int) string {
	if total == len(shown) {
		return strings.Join(shown, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), total-len(shown))
}

// Plural returns "1 pod" or "2 pods", for a noun that takes an s.
func Plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
