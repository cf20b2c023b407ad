// Package stream cuts YAML and JSON text into Kubernetes objects. It holds one object at a
// time, however long the list that the object is in, and knows the line of each.
package stream

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/input/limits"
)

const (
	bufferBytes = 64 << 10
	// lookahead is how much text is looked at to tell what comes next.
	lookahead = 1 << 10

	// kubectl cluster-info dump prints each container's log between these.
	logStart = "==== START logs for "
	logEnd   = "==== END logs for "
)

var (
	causeTooLarge = fmt.Sprintf("a single document is over the limit of %d MiB", limits.DocumentBytes>>20)
	causeTooWide  = fmt.Sprintf("a single document is over the limit of %d lines and commas", limits.DocumentValues)
	causeTooDeep  = fmt.Sprintf("nested deeper than the limit of %d levels", limits.DocumentDepth)

	// jsonStart tells JSON from YAML's flow style, whose keys are bare.
	jsonStart = regexp.MustCompile(`^[ \t]*(\[\s*)*(\{\s*["}/]|\[\s*["\]])`)
	// terminalNoise is what a terminal or a web page leaves around a document.
	terminalNoise = regexp.MustCompile("^(%YAML|%TAG|//|Warning: |Cluster info dumped to |\\s*(```|~~~))" +
		`|^((\S+ ){0,3}\S*[$%>❯➜] *)?(kubectl|oc|helm|kustomize|cat|k)(\.exe)? `)
)

type stream struct {
	text *bufio.Reader
	// line is the number of the line that the next byte is on.
	line  int
	visit func(Object) error
	// err is the first failure to read, after which the text seems to end.
	err error
}

// Read visits every object in text, which is UTF-8 with LF line ends. A problem in the text is
// returned as an *Error, and a failure of the reader or of visit as it is.
func Read(text io.Reader, visit func(Object) error) error {
	s := &stream{text: bufio.NewReaderSize(text, bufferBytes), line: 1, visit: visit}
	for {
		more, err := s.skipToDocument()
		if more {
			err = s.readDocument()
		}
		if s.err != nil {
			return s.err
		}
		if textErr, ok := errors.AsType[*Error](err); ok {
			textErr.Affects = append(textErr.Affects, s.laterTypes()...)
		}
		if err != nil || !more {
			return err
		}
	}
}

func (s *stream) readDocument() error {
	d := &document{visit: s.visit, line: s.line}
	var err error
	if jsonStart.Match(s.peek(lookahead)) {
		err = s.readJSON(d)
	} else {
		err = s.readYAML(d)
	}
	if textErr, ok := errors.AsType[*Error](err); ok {
		d.addAffectedTypes(textErr)
	}
	return err
}

// laterTypes returns the types of the next few documents, which an error keeps from being read.
func (s *stream) laterTypes() []metav1.TypeMeta {
	documents := bytes.Split(append([]byte{'\n'}, s.peek(bufferBytes)...), []byte("\n---"))
	var types []metav1.TypeMeta
	for _, text := range documents[1:] {
		if t := guessType(text); t.APIVersion != "" {
			types = append(types, t)
		}
	}
	return types
}

// skipToDocument passes over all that stands between documents, and reports whether one follows.
func (s *stream) skipToDocument() (bool, error) {
	for skipped := 0; skipped <= limits.DocumentBytes; {
		line := s.peekLine()
		content := bytes.TrimSpace(line)
		switch {
		case len(line) == 0:
			return false, nil
		case bytes.HasPrefix(line, []byte(logStart)):
			if err := s.skipLog(); err != nil {
				return false, err
			}
		case len(content) == 0:
			skipped += s.discard(line)
		case isSeparator(content):
			skipped += s.discard(line[:bytes.IndexByte(line, content[0])+len("---")])
		case content[0] == '#', content[0] != '{' && terminalNoise.Match(line):
			skipped += s.skipLine()
		default:
			return true, nil
		}
	}
	return false, &Error{Line: s.line, Cause: causeTooLarge}
}

func isSeparator(content []byte) bool {
	if !bytes.HasPrefix(content, []byte("---")) && !bytes.HasPrefix(content, []byte("...")) {
		return false
	}
	return len(content) == 3 || content[3] == ' ' || content[3] == '\t' || content[3] == '\n'
}

func (s *stream) skipLog() error {
	start := s.line
	for {
		// A log with no final line end puts the marker in the middle of a line.
		chunk := s.peek(bufferBytes)
		if at := bytes.Index(chunk, []byte(logEnd)); at >= 0 {
			s.discard(chunk[:at])
			s.skipLine()
			return nil
		}
		if len(chunk) < bufferBytes {
			return &Error{Line: start, Cause: "the file ends inside this log: it is cut off"}
		}
		s.discard(chunk[:len(chunk)-len(logEnd)])
	}
}

// peek returns the next n bytes, or fewer at the end of the text.
func (s *stream) peek(n int) []byte {
	if s.err != nil {
		return nil
	}
	next, err := s.text.Peek(n)
	if err != nil && !errors.Is(err, io.EOF) {
		s.err = err
		return nil
	}
	return next
}

// buffered returns what can be had without reading, and is empty only at the end of the text.
func (s *stream) buffered() []byte {
	return s.peek(max(s.text.Buffered(), 1))
}

// peekLine returns the rest of the line with its end, or the start of a long one.
func (s *stream) peekLine() []byte {
	next := s.peek(lookahead)
	if end := bytes.IndexByte(next, '\n'); end >= 0 {
		return next[:end+1]
	}
	return next
}

// discard consumes peeked text and returns its length.
func (s *stream) discard(peeked []byte) int {
	s.line += countLines(peeked)
	n, _ := s.text.Discard(len(peeked)) // It cannot fail for what is buffered.
	return n
}

func (s *stream) skipLine() int { return len(s.appendLine(nil)) }

// appendLine moves the rest of the line to text. It stops early once text is over the limit.
func (s *stream) appendLine(text []byte) []byte {
	for len(text) <= limits.DocumentBytes {
		part := s.peekLine()
		text = append(text, part...)
		s.discard(part)
		if len(part) == 0 || text[len(text)-1] == '\n' {
			break
		}
	}
	return text
}
