package input

import (
	"fmt"

	"github.com/role-scheduler/role-scheduler/internal/message"
)

// maxSkipWarnings is how many skipped rows or documents get a warning each.
const maxSkipWarnings = 20

// Each of these is an assumption that gets one warning, however many objects it is made for.
var (
	givenTwice     = objectTopic("object", "given twice with different content; the later one counts")
	finishedPods   = objectTopic("finished pod", "dropped")
	testHooks      = objectTopic("Helm test hook", "dropped")
	tablePods      = objectTopic("pod", "from a table, so taken to have no requests, selectors or tolerations")
	unplacedPods   = objectTopic("running pod", "from a table with no NODE column, so taken as unbound; use kubectl get pods -o wide")
	tableNodes     = objectTopic("node", "from a table, so taken as unlimited, and as untainted unless cordoned or not ready")
	namedOnlyNodes = objectTopic("node", "known only by name, so taken as ready and unlimited, with only a hostname label")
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

// skipText warns of a row or a document that could not be read.
func (c *collector) skipText(at position, why string) {
	c.skippedTexts++
	if c.skippedTexts <= maxSkipWarnings {
		c.skipWarnings = append(c.skipWarnings, fmt.Sprintf("%s: skipped: %s", at, why))
	}
}

func (c *collector) allWarnings() []string {
	lines := c.skipWarnings
	if more := c.skippedTexts - maxSkipWarnings; more > 0 {
		lines = append(lines, fmt.Sprintf("%d more rows or documents were skipped", more))
	}
	return append(lines, c.warnings.Lines()...)
}
