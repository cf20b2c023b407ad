package file

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/role-scheduler/role-scheduler/internal/message"
)

// parse returns the document as a tree whose nodes know their lines.
func parse(document []byte) (*yaml.Node, *problem) {
	document = bytes.TrimPrefix(document, []byte("\uFEFF"))
	if json.Valid(document) {
		return parseJSON(document)
	}
	return parseYAML(document)
}

// jsonString matches a string, and the colon after it if it is a key.
var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"(\s*:)?`)

// parseJSON first rewrites, line for line, the JSON that the YAML parser refuses: some escapes,
// tabs, and a key that is not on the line of its colon.
func parseJSON(document []byte) (*yaml.Node, *problem) {
	text := jsonString.ReplaceAllStringFunc(string(document), func(match string) string {
		end := strings.LastIndex(match, `"`) + 1
		var value string
		_ = json.Unmarshal([]byte(match[:end]), &value) // The document is valid JSON.
		if end < len(match) {
			return "? " + strconv.QuoteToASCII(value) + match[end:]
		}
		return strconv.QuoteToASCII(value)
	})
	var parsed yaml.Node
	if err := yaml.Unmarshal([]byte(strings.ReplaceAll(text, "\t", " ")), &parsed); err != nil {
		return nil, syntaxProblem(err)
	}
	return parsed.Content[0], nil
}

func parseYAML(document []byte) (*yaml.Node, *problem) {
	var root *yaml.Node
	stream := yaml.NewDecoder(bytes.NewReader(document))
	for {
		var next yaml.Node
		err := stream.Decode(&next)
		switch {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, &problem{message: "the document is empty; expected a " + kind}
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, syntaxProblem(err)
		case len(next.Content) == 0 || isNull(next.Content[0]):
		case root != nil:
			return nil, &problem{line: next.Line, message: "a second document starts here; expected one " + kind}
		default:
			root = next.Content[0]
		}
	}
}

func syntaxProblem(err error) *problem {
	parsed := message.ParseYAMLError(err)
	p := &problem{line: parsed.Line, message: "invalid YAML: " + parsed.Problem}
	switch {
	case strings.Contains(p.message, "unknown anchor"), strings.Contains(p.message, "expected alphabetic or numeric"):
		p.message += `; quote a glob that starts with *, as in "*"`
	case strings.Contains(p.message, "cannot start any token"):
		p.message += "; indent with spaces, not tabs"
	}
	return p
}
