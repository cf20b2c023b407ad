package input

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/role-scheduler/role-scheduler/internal/message"
)

const (
	// maxSkipWarnings is how many causes of skipped text get a warning each.
	maxSkipWarnings = 20
	// placesShown is how many more places such a warning names, after the first.
	placesShown = 3

	unreadColumns  = "these columns are not read, as their titles do not tell which label they show; use --show-labels"
	unclearColumns = "the label columns of these nodes are not read, as their rows have empty cells and are not aligned; use --show-labels"
)

// Each of these is an assumption that gets one warning, however many objects it is made for.
var (
	givenTwice     = objectTopic("object", "given twice with different content; the later one counts")
	finishedPods   = objectTopic("finished pod", "dropped")
	testHooks      = objectTopic("Helm test hook", "dropped")
	tablePods      = objectTopic("pod", "from a table, so taken to have no requests, selectors or tolerations")
	describedPods  = objectTopic("pod", "from a node's description, so taken to have no selectors or tolerations, and to request only CPU and memory")
	unplacedPods   = objectTopic("running pod", "from a table with no NODE column, so taken as unbound; use kubectl get pods -o wide")
	cutRows        = objectTopic("row", "that a terminal seems to have wrapped or cut, so that node names and labels may be wrong; send kubectl's output straight to a file")
	tableNodes     = objectTopic("node", "from a table, so taken as unlimited, and as untainted unless cordoned or not ready")
	namedOnlyNodes = objectTopic("node", "known only by name, so taken as ready and unlimited")
	capacityNodes  = objectTopic("node", "with no allocatable, so taken to offer full capacity")
	sizelessNodes  = objectTopic("node", "with no allocatable and no capacity, so taken as unlimited")
	podlessNodes   = objectTopic("node", "with no pod count, so taken to hold any number of pods")
	forbiddenKinds = kindTopic("that you are forbidden to list, so missing from the cluster")
	oneNamespace   = kindTopic("that you may list in one namespace only, so missing from the others")
)

func objectTopic(noun, text string) message.Topic {
	return message.Topic{Noun: noun, Text: text, Examples: 3}
}

// kindTopic names every kind, because each one that is missing changes what the results mean.
func kindTopic(text string) message.Topic {
	return message.Topic{Noun: "kind", Text: text, Examples: len(builtInKinds) + 1}
}

// skippedText is the rows or documents that were skipped for one cause.
type skippedText struct {
	// cause is why the first was skipped, without the names in it.
	cause   string
	warning string
	// repeats counts the others, and places has the first few of them.
	repeats int
	places  []string
}

var quotedName = regexp.MustCompile(`"[^"]*"`)

// skipText warns of a row or a document that could not be read.
func (c *collector) skipText(at position, why string) {
	cause := quotedName.ReplaceAllString(why, "")
	for i, earlier := range c.skippedTexts {
		if earlier.cause != cause && i < maxSkipWarnings {
			continue
		}
		earlier.repeats++
		if len(earlier.places) < placesShown {
			earlier.places = append(earlier.places, at.String())
		}
		return
	}
	c.skippedTexts = append(c.skippedTexts, &skippedText{cause: cause, warning: fmt.Sprintf("%s: skipped: %s", at, why)})
}

func (c *collector) allWarnings() []string {
	var lines []string
	for _, text := range c.skippedTexts {
		line := text.warning
		if text.repeats > 0 {
			line += fmt.Sprintf("; %d more skipped, starting at %s", text.repeats, strings.Join(text.places, ", "))
		}
		lines = append(lines, line)
	}
	return append(lines, c.warnings.Lines()...)
}
