package stream

import (
	"bytes"
	"regexp"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/input/limits"
)

// keyLine captures a key and, if it is a plain word, its value.
var keyLine = regexp.MustCompile(`^["']?(\w+)["']?[ \t]*:(?:$|\s+["']?([\w./-]*))`)

// yamlReader cuts a document into its head and its list items by indentation alone, because
// YAML parsers return no item until they have read the whole list.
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
	indent, content := splitIndent(s.peekLine())
	r := &yamlReader{stream: s, doc: d, indent: indent, keys: sets.New[string]()}
	if isItemStart(content) {
		if err := r.streamItems(bareKey); err != nil {
			return err
		}
	}
	if err := r.readHead(); err != nil {
		return err
	}
	head, textErr := r.anchors.parse(d.head, d.line)
	if textErr != nil {
		textErr.Line = d.lineInFile(textErr.Line)
		return textErr
	}
	// kubectl prints a list's kind last, and YAML that is cut off is often still valid.
	if d.isList && head.Kind == "" && head.APIVersion != "" {
		return newError(s.line, nil, "the list has no kind: the file may be cut off")
	}
	return d.finish(head)
}

func (r *yamlReader) readHead() error {
	for {
		indent, content, more := r.nextLine()
		key, value, hasValue := "", "", false
		if indent == r.indent {
			key, value, hasValue = splitKey(content)
		}
		// The first line is always taken, so that the stream moves on.
		if (!more || r.startsNextDocument(key)) && r.line > r.doc.line || len(content) == 0 && indent == 0 {
			return nil
		}
		if err := r.noteKey(key, value); err != nil {
			return err
		}
		if err := r.copyLine(&r.doc.head, r.doc.line); err != nil {
			return err
		}
		if !hasValue && r.doc.holdsObjects(key) {
			if err := r.streamItems(key); err != nil {
				return err
			}
		}
	}
}

// splitKey returns no key for a line that starts with none, and a value only if it is a plain word.
func splitKey(content []byte) (key, value string, hasValue bool) {
	match := keyLine.FindSubmatch(content)
	if match == nil {
		return "", "", false
	}
	return string(match[1]), string(match[2]), !isBlank(content[bytes.IndexByte(content, ':')+1:])
}

// startsNextDocument finds where the next file starts, in files that were joined with no ---.
func (r *yamlReader) startsNextDocument(key string) bool {
	return key != "" && key == r.firstKey && r.keys.HasAll("apiVersion", "kind") && r.keys.HasAny("metadata", itemsKey)
}

func (r *yamlReader) noteKey(key, value string) error {
	if r.keys.Has(key) && (key == "kind" || key == itemsKey) {
		return newError(r.line, r.doc.head, key+" is given twice: put a line of --- between documents")
	}
	if r.firstKey == "" {
		r.firstKey = key
	}
	r.keys.Insert(key)
	r.doc.noteField(key, value)
	return nil
}

// streamItems reads the block sequence that comes next, if one does.
func (r *yamlReader) streamItems(key string) error {
	dashIndent, content, more := r.nextLine()
	for ; more && isBlank(content); dashIndent, content, more = r.nextLine() {
		if err := r.copyLine(&r.doc.head, r.doc.line); err != nil {
			return err
		}
	}
	start := r.line
	if isItemStart(content) {
		r.anchors.remember(r.doc.head)
	}
	for {
		indent, content, more := r.nextLine()
		if !more || indent != dashIndent || !isItemStart(content) {
			r.doc.noteGap(start-1, r.line-start)
			return nil
		}
		item, err := r.readItem(dashIndent)
		if err != nil {
			return err
		}
		if err := r.doc.addItem(key, item); err != nil {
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
	item, textErr := r.anchors.parse(text, line)
	if textErr != nil {
		return Object{}, textErr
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
	*text = r.appendLine(*text)
	if len(*text) > limits.DocumentBytes {
		return newError(line, *text, causeTooLarge)
	}
	return nil
}

func splitIndent(line []byte) (indent int, content []byte) {
	content = bytes.TrimLeft(line, " ")
	return len(line) - len(content), content
}

func isItemStart(content []byte) bool {
	return bytes.HasPrefix(content, []byte("- ")) || bytes.HasPrefix(content, []byte("-\n"))
}

func isBlank(content []byte) bool {
	content = bytes.TrimSpace(content)
	return len(content) == 0 || content[0] == '#'
}
