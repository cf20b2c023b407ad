package file

import (
	"fmt"
	"math"
	"reflect"
	"time"

	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// aliasAllowance is how many nodes aliases may add to a document. Nested aliases multiply.
const aliasAllowance = 200_000

// decoder fills a Go value from a node tree. Unlike the stock decoders it carries on past a
// mistake, and remembers the line of every field.
type decoder struct {
	problems []problem
	lines    map[string]int
	// explained holds the paths whose values were lost to a mistake that is already reported.
	explained sets.Set[string]
	// budget is how many more nodes may be visited.
	budget int
}

func newDecoder(documentSize int) *decoder {
	return &decoder{lines: map[string]int{}, explained: sets.New[string](), budget: 2*documentSize + aliasAllowance}
}

func (d *decoder) exhausted() bool {
	return d.budget < 0
}

func pathText(path *field.Path) string {
	if path == nil {
		return ""
	}
	return path.String()
}

func (d *decoder) report(node *yaml.Node, path *field.Path, message string) {
	d.problems = append(d.problems, problem{line: node.Line, path: pathText(path), message: message})
}

// mismatch reports a value of the wrong type, which is then lost.
func (d *decoder) mismatch(node *yaml.Node, path *field.Path, want, hint string) {
	d.report(node, path, fmt.Sprintf("expected %s, got %s%s", want, found(node), hint))
	d.explained.Insert(pathText(path))
}

// addValidation places each error on the line of its field, or of the nearest field around a
// missing one. It drops those that merely follow from a mistake in decoding.
func (d *decoder) addValidation(errs field.ErrorList) {
	for _, err := range errs {
		line, explained := 0, false
		for path := range enclosingPaths(err.Field) {
			explained = explained || d.explained.Has(path)
			if line == 0 {
				line = d.lines[path]
			}
		}
		if !explained {
			d.problems = append(d.problems, problem{line: line, path: err.Field, message: err.ErrorBody()})
		}
	}
}

func (d *decoder) decode(node *yaml.Node, into reflect.Value, path *field.Path) {
	if d.budget--; d.exhausted() {
		return
	}
	if text := pathText(path); d.lines[text] == 0 {
		d.lines[text] = node.Line
	}
	node = dealias(node)
	switch into.Type() {
	case reflect.TypeFor[metav1.Time]():
		d.decodeTime(node, into, path)
	case reflect.TypeFor[*metav1.FieldsV1]():
		// The API server's own bookkeeping has no fixed fields and no bearing on a policy.
	default:
		d.decodeByKind(node, into, path)
	}
}

func (d *decoder) decodeByKind(node *yaml.Node, into reflect.Value, path *field.Path) {
	switch into.Kind() {
	case reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		d.decode(node, into.Elem(), path)
	case reflect.Struct:
		d.decodeStruct(node, into, path)
	case reflect.Map:
		d.decodeMap(node, into, path)
	case reflect.Slice:
		d.decodeList(node, into, path)
	case reflect.Bool:
		d.decodeBool(node, into, path)
	case reflect.Int64:
		d.decodeInteger(node, into, path)
	case reflect.String:
		d.decodeString(node, into, path)
	default:
		d.report(node, path, "cannot be read from a file")
	}
}

func (d *decoder) decodeList(node *yaml.Node, into reflect.Value, path *field.Path) {
	items := node.Content
	if node.Kind != yaml.SequenceNode {
		hint, isItem := listHint(node, into.Type().Elem())
		if !isItem {
			d.mismatch(node, path, "a list", hint)
			return
		}
		// Reading the lone item finds its mistakes too, and saves a policy's one namespace.
		d.report(node, path, "expected a list, got "+found(node)+hint)
		items = []*yaml.Node{node}
	}
	if d.budget -= len(items); d.exhausted() {
		return
	}
	into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
	for i, item := range items {
		d.decode(item, into.Index(i), path.Index(i))
	}
}

func (d *decoder) decodeString(node *yaml.Node, into reflect.Value, path *field.Path) {
	switch tag := tagOf(node); {
	case tag == stringTag:
		into.SetString(node.Value)
	case tag == nullTag:
		d.mismatch(node, path, "a string", `; write "" for an empty one`)
	case node.Kind == yaml.ScalarNode:
		d.mismatch(node, path, "a string", fmt.Sprintf("; quote it: %q", node.Value))
	default:
		d.mismatch(node, path, "a string", "")
	}
}

func (d *decoder) decodeBool(node *yaml.Node, into reflect.Value, path *field.Path) {
	value, isWord := booleans[node.Value]
	switch {
	case !isWord:
		d.mismatch(node, path, "true or false", "")
	case tagOf(node) != boolTag:
		d.mismatch(node, path, "true or false", "; remove the quotes")
	default:
		into.SetBool(value)
	}
}

func (d *decoder) decodeInteger(node *yaml.Node, into reflect.Value, path *field.Path) {
	var whole int64
	var number float64
	switch tag := tagOf(node); {
	case tag == intTag && node.Decode(&whole) == nil:
		into.SetInt(whole)
	case tag == floatTag && node.Decode(&number) == nil && number == math.Trunc(number) && math.Abs(number) < math.MaxInt64:
		into.SetInt(int64(number))
	default:
		d.mismatch(node, path, "a whole number", integerHint(node))
	}
}

func (d *decoder) decodeTime(node *yaml.Node, into reflect.Value, path *field.Path) {
	instant, err := time.Parse(time.RFC3339, node.Value)
	if err != nil {
		d.mismatch(node, path, "a time such as 2006-01-02T15:04:05Z", "")
		return
	}
	into.Set(reflect.ValueOf(metav1.NewTime(instant.Local())))
}
