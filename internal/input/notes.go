package input

import (
	"fmt"
	"strings"

	"github.com/role-scheduler/role-scheduler/internal/input/files"
)

const (
	// maxExamples is how many objects a warning names.
	maxExamples = 3
	// maxSkippedNotes is how many pieces of skipped text get a warning each.
	maxSkippedNotes = 20
)

// place is a line of a file.
type place struct {
	file string
	line int
}

func (p place) String() string {
	if p.line == 0 {
		return p.file
	}
	return fmt.Sprintf("%s:%d", p.file, p.line)
}

// placedError is an error that says where it is.
type placedError struct{ error }

func (e *placedError) Unwrap() error { return e.error }

func (p place) errorf(format string, args ...any) error {
	return &placedError{fmt.Errorf("%s: %w", p, fmt.Errorf(format, args...))}
}

// topic is something assumed of many objects, which draws one warning for them all.
type topic struct{ noun, assumption string }

var (
	givenTwice     = topic{"object", "given twice with different content; the later one counts"}
	finishedPods   = topic{"finished pod", "dropped"}
	testHooks      = topic{"Helm test hook", "dropped"}
	tablePods      = topic{"pod", "from a table, so taken to have no requests, selectors or tolerations"}
	unplacedPods   = topic{"running pod", "from a table with no NODE column, so taken as unbound; use kubectl get pods -o wide"}
	tableNodes     = topic{"node", "from a table, so taken as unlimited, and as untainted unless cordoned or not ready"}
	namedOnlyNodes = topic{"node", "known only by name, so taken as ready and unlimited, with only a hostname label"}
	capacityNodes  = topic{"node", "with no allocatable, so taken to offer full capacity"}
	sizelessNodes  = topic{"node", "with no allocatable and no capacity, so taken as unlimited"}
	forbiddenKinds = topic{"kind", "that you are forbidden to list, so missing from the cluster"}
	oneNamespace   = topic{"kind", "that you may list in one namespace only, so missing from the others"}
	podlessNodes   = topic{"node", "with no pod count, so taken to hold any number of pods"}
)

// notes gathers warnings, and stays small however large the input is.
type notes struct {
	skipped     []string
	moreSkipped int
	tallies     []*tally
}

type tally struct {
	topic
	count    int
	examples []string
}

func (n *notes) skippedText(at place, why string) {
	if len(n.skipped) == maxSkippedNotes {
		n.moreSkipped++
		return
	}
	n.skipped = append(n.skipped, fmt.Sprintf("%s: skipped: %s", at, why))
}

func (n *notes) add(about topic, example string) {
	t := n.tallyOf(about)
	// Each kind that is missing changes what the results mean, and there are few kinds.
	if t.count++; len(t.examples) < maxExamples || about.noun == forbiddenKinds.noun {
		t.examples = append(t.examples, files.Printable(example))
	}
}

func (n *notes) tallyOf(about topic) *tally {
	for _, t := range n.tallies {
		if t.topic == about {
			return t
		}
	}
	n.tallies = append(n.tallies, &tally{topic: about})
	return n.tallies[len(n.tallies)-1]
}

func (n *notes) warnings() []string {
	warnings := n.skipped
	if n.moreSkipped > 0 {
		warnings = append(warnings, fmt.Sprintf("%d more rows or documents were skipped", n.moreSkipped))
	}
	for _, t := range n.tallies {
		warnings = append(warnings, t.String())
	}
	return warnings
}

func (t *tally) String() string {
	noun, examples := t.noun, strings.Join(t.examples, ", ")
	if t.count > 1 {
		noun += "s"
	}
	if more := t.count - len(t.examples); more > 0 {
		examples += fmt.Sprintf(" and %d more", more)
	}
	return fmt.Sprintf("%d %s %s (%s)", t.count, noun, t.assumption, examples)
}
