package objectstream

import (
	"bytes"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// keyLine captures a key and, if it is a plain word, its value.
var keyLine = regexp.MustCompile(`^["']?(\w+)["']?[ \t]*:(?:[ \t]+["']?([\w./-]*)["']?)?(?:[ \t]*(#.*)?\n?$|([ \t]))`)

// yamlReader cuts a document into its head and its list items by indentation alone, as YAML
// parsers cannot give up one item before they have read them all.
type yamlReader struct {
	*stream
	doc *document
	// indent is that of the document's top level.
	indent   int
	firstKey string
	keys     sets.Set[string]
	anchors  anchors
}

func (s *stream) readYAML(d *document) error {
	r := &yamlReader{stream: s, doc: d, keys: sets.New[string]()}
	var content []byte
	if r.indent, content = splitIndent(s.peekLine()); isItemStart(content) {
		if err := r.streamItems(bareKey); err != nil {
			return err
		}
	}
	if err := r.readHead(); err != nil {
		return err
	}
	head, fault := r.anchors.parse(d.head, d.line)
	if fault != nil {
		fault.Line = d.lineInFile(fault.Line)
		return fault
	}
	// kubectl prints a list's kind last, and YAML that stops short is still YAML.
	if d.isList && head.Kind == "" && head.APIVersion != "" {
		return newFault(s.line, nil, "the list has no kind: the file may be cut off")
	}
	return d.finish(head)
}

func (r *yamlReader) readHead() error {
	// listKey is set while the last line with content is a key that may be followed by items.
	listKey := ""
	for {
		indent, content, more := r.nextLine()
		if !more && (len(r.doc.head) > 0 || r.doc.isList || len(content) == 0) {
			return nil
		}
		if listKey != "" && isItemStart(content) {
			if err := r.streamItems(listKey); err != nil {
				return err
			}
			listKey = ""
			continue
		}
		if !isBlank(content) {
			listKey = ""
		}
		if indent == r.indent {
			if match := keyLine.FindSubmatch(content); match != nil {
				key, value := string(match[1]), string(match[2])
				if r.startsNextDocument(key) {
					return nil
				}
				if err := r.noteKey(key, value); err != nil {
					return err
				}
				if value == "" && match[4] == nil && r.doc.holdsObjects(key) {
					listKey = key
				}
			}
		}
		if err := r.copyLine(&r.doc.head, r.doc.line); err != nil {
			return err
		}
	}
}

// startsNextDocument finds the seam between files that were joined with no separator.
func (r *yamlReader) startsNextDocument(key string) bool {
	return key == r.firstKey && r.keys.HasAll("apiVersion", "kind") && r.keys.HasAny("metadata", itemsKey)
}

func (r *yamlReader) noteKey(key, value string) error {
	if r.keys.Has(key) && (key == "kind" || key == itemsKey) {
		return newFault(r.line, r.doc.head, key+" is given twice: put a line of --- between documents")
	}
	if r.firstKey == "" {
		r.firstKey = key
	}
	r.keys.Insert(key)
	r.doc.noteField(key, value)
	return nil
}

func (r *yamlReader) streamItems(key string) error {
	start := r.line
	r.anchors.remember(r.doc.head)
	dashIndent, _, _ := r.nextLine()
	for {
		indent, content, more := r.nextLine()
		if !more || indent != dashIndent || !isItemStart(content) {
			r.doc.gaps = append(r.doc.gaps, gap{afterLine: start - 1, lines: r.line - start})
			return nil
		}
		item, err := r.readItem(dashIndent)
		if err != nil {
			return err
		}
		if err := r.doc.item(key, item); err != nil {
			return err
		}
	}
}

func (r *yamlReader) readItem(dashIndent int) (Object, error) {
	line := r.line
	var text []byte
	for {
		if err := r.copyLine(&text, line); err != nil {
			return Object{}, err
		}
		if indent, content, more := r.nextLine(); !more || indent <= dashIndent && !isBlank(content) {
			break
		}
	}
	// Without its dash, the item is a document of its own with every line and column in place.
	text[dashIndent] = ' '
	item, fault := r.anchors.parse(text, line)
	if fault != nil {
		return Object{}, fault
	}
	r.anchors.remember(text)
	return item, nil
}

// nextLine looks at the next line, and reports whether it belongs to the document.
func (r *yamlReader) nextLine() (indent int, content []byte, more bool) {
	line := r.peekLine()
	indent, content = splitIndent(line)
	ends := indent <= r.indent && (isSeparator(content) || bytes.HasPrefix(content, []byte("```")) ||
		bytes.HasPrefix(content, []byte("~~~")) || bytes.HasPrefix(content, []byte(logStart)))
	return indent, content, len(line) > 0 && !ends
}

// copyLine moves the next line to text, which starts at the given line.
func (r *yamlReader) copyLine(text *[]byte, line int) error {
	next := r.peekLine()
	indent, content := splitIndent(next)
	r.discard(next[:len(next)-len(content)])
	var fits bool
	if *text, fits = r.appendLine(append(*text, strings.Repeat(" ", indent)...)); !fits {
		return newFault(line, *text, causeTooLarge)
	}
	return nil
}

// splitIndent counts no-break spaces as spaces, since web pages indent with them.
func splitIndent(line []byte) (indent int, content []byte) {
	for ; ; indent++ {
		switch {
		case len(line) > 0 && line[0] == ' ':
			line = line[1:]
		case bytes.HasPrefix(line, []byte("\u00a0")):
			line = line[len("\u00a0"):]
		default:
			return indent, line
		}
	}
}

func isItemStart(content []byte) bool {
	return bytes.HasPrefix(content, []byte("- ")) || bytes.HasPrefix(content, []byte("-\n"))
}

func isBlank(content []byte) bool {
	content = bytes.TrimSpace(content)
	return len(content) == 0 || content[0] == '#'
}
