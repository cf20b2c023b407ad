package stream

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/role-scheduler/role-scheduler/internal/input/limits"
)

// read lists each object as "apiVersion kind name:line".
func read(text io.Reader) ([]string, error) {
	var got []string
	err := Read(text, func(o Object) error {
		if o.List || o.Kind == "" {
			return nil
		}
		got = append(got, strings.TrimSpace(fmt.Sprintf("%s %s %s:%d %s", o.APIVersion, o.Kind, o.Name(), o.Line, o.Event)))
		return o.Decode(&struct{}{})
	})
	return got, err
}

const (
	jsonNode = `{"apiVersion":"v1","kind":"Node","metadata":{"name":"a"}}`
	yamlNode = "apiVersion: v1\nkind: Node\nmetadata: {name: a}\n"
)

var goodTexts = map[string]struct {
	text string
	want []string
}{
	"documents":        {"# top\n---\n" + yamlNode + "--- # next\n\n---\n" + yamlNode + "...\n", []string{"v1 Node a:3", "v1 Node a:9"}},
	"joined documents": {yamlNode + yamlNode, []string{"v1 Node a:1", "v1 Node a:4"}},
	"pasted YAML":      {"me@box:~$ kubectl get no -o yaml\n```yaml\n" + yamlNode + "```\n", []string{"v1 Node a:3"}},
	"indented YAML":    {"  apiVersion: v1\n  kind: Node\n  metadata: {name: a}", []string{"v1 Node a:1"}},
	"YAML list, kind last": {
		"apiVersion: v1\nitems:\n# first\n- metadata:\n    name: a\n  note: |\n    - not an item\n    ---\n\n-\n  metadata: {name: b}\nkind: NodeList\n",
		[]string{"v1 Node a:4", "v1 Node b:10"},
	},
	"anchors across items": {
		"kind: NodeList\napiVersion: v1\nx: &x a\nitems:\n  - metadata: &m {name: *x}\n  - metadata: *m\n",
		[]string{"v1 Node a:5", "v1 Node a:6"},
	},
	"YAML sequence":     {"- " + jsonNode + "\n- " + jsonNode, []string{"v1 Node a:1", "v1 Node a:2"}},
	"flow style":        {"---\n{\n  apiVersion: \"v1\",\n  items: [{metadata: {name: \"a\"},}],\n  kind: \"PodList\",\n}\n", []string{"v1 Pod a:2"}},
	"concatenated JSON": {jsonNode + jsonNode + "\n" + jsonNode + "\n---\n" + yamlNode, []string{"v1 Node a:1", "v1 Node a:1", "v1 Node a:2", "v1 Node a:4"}},
	"JSON list, kind last": {
		"{\"items\": [\n{\"metadata\":{\"name\":\"a\\\"]\",\"managedFields\":[{}]}},\n" + jsonNode + "],\"kind\":\"NodeList\",\"apiVersion\":\"v1\"}",
		[]string{"v1 Node a\"]:2", "v1 Node a:3"},
	},
	"custom list":  {`{"kind":"NodeList","items":[{"metadata":{"name":"a"}}],"apiVersion":"longhorn.io/v1"}`, []string{"longhorn.io/v1 Node a:1"}},
	"nested lists": {`[{"kind":"List","items":[` + jsonNode + `]}]`, []string{"v1 Node a:1"}},
	"shapes": {
		`[{"metadata":{"name":"a"},"spec":{"containers":[]}}, {"metadata":{"name":"b"},"status":{"allocatable":{}}}]`,
		[]string{"v1 Pod a:1", "v1 Node b:1"},
	},
	"items of an object": {"apiVersion: a.io/v1\nkind: Menu\nmetadata: {name: a}\nitems:\n- " + jsonNode, []string{"a.io/v1 Menu a:1"}},
	"cluster-info dump": {
		jsonNode + "\n==== START logs for container c of pod a/b ====\n" + jsonNode + "\n---\n{no end==== END logs for container c of pod a/b ====\n" + jsonNode,
		[]string{"v1 Node a:1", "v1 Node a:6"},
	},
	"simulator JSON": {`{"pods":null,"pvs":[{"metadata":{"name":"a"}}],"schedulerConfig":{"kind":"X"}}`, []string{"v1 PersistentVolume a:1"}},
	"simulator YAML": {"nodes:\n- metadata: {name: a}\npods: [{metadata: {name: b}}]\n", []string{"v1 Node a:2", "v1 Pod b:1"}},
	"Helm values":    {"nodes:\n- role: worker\nnamespaces: [a]\n", nil},
	"recording":      {`{"time":"t","event":"Delete","resource":` + jsonNode + "}\n", []string{"v1 Node a:1 Delete"}},
}

func TestReadFindsObjectsAndTheirLines(t *testing.T) {
	for name, test := range goodTexts {
		for _, text := range []io.Reader{strings.NewReader(test.text), iotest.OneByteReader(strings.NewReader(test.text))} {
			got, err := read(text)
			require.NoError(t, err, name)
			assert.Equal(t, test.want, got, name)
		}
	}
}

func TestReadNamesTheLineAndCauseOfAFault(t *testing.T) {
	laughs := "a0: &a0 [x, x]\n"
	for i := range 40 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for name, test := range map[string]struct{ text, want string }{
		"bad JSON in an item":   {"{\"items\":[\n" + jsonNode + ",\n{\"kind\":\"Pod\",\n\"a\":nope}]}", "line 4: invalid JSON"},
		"bad JSON after items":  {"{\"items\":[\n" + jsonNode + "\n],\n\"a\":nope}", "line 4: invalid JSON"},
		"missing comma":         {"[" + jsonNode + "\n" + jsonNode + "]", "line 2: invalid JSON: expected a comma"},
		"cut-off JSON":          {"{\"items\":[\n" + jsonNode[:30], "line 2: the JSON ends too early"},
		"cut-off YAML list":     {"apiVersion: v1\nitems:\n- " + jsonNode + "\n", "line 4: the list has no kind"},
		"cut-off log":           {jsonNode + "\n==== START logs for x\n", "line 2: the file ends inside this log"},
		"bad YAML in an item":   {"items:\n- a: b\n- a: b\n  c: d: e\n", "line 4: invalid YAML: mapping values"},
		"bad YAML after items":  {"items:\n- a: b\n- a: b\nc: d: e\n", "line 4: invalid YAML: mapping values"},
		"outdented item field":  {"items:\n- a: b\n c: d\n", "line 3: invalid YAML"},
		"indented first line":   {" " + yamlNode, "line 2: invalid YAML"},
		"text after flow style": {"{a: b}\n{c: d}\n", "line 2: invalid YAML"},
		"tab":                   {"a:\n\tb: c\n", "line 2: invalid YAML: found character that cannot start any token; indent with spaces"},
		"template":              {"a: {{ .Values.a }}\n", "pass the output of helm template"},
		"two kinds":             {"kind: A\nkind: B\n", "line 2: kind is given twice"},
		"nested aliases":        {laughs, "aliases expand past the limit"},
		"one long alias":        {"a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 90) + "]", "aliases expand past the limit"},
		"deep JSON":             {`{"a":` + strings.Repeat("[", 1<<20), "nested deeper than the limit"},
		"deep YAML":             {"a: " + strings.Repeat("[", 300) + strings.Repeat("]", 300), "nested deeper than the limit"},
		"very deep YAML":        {"a: " + strings.Repeat("[", 1<<20), "nested deeper than the limit"},
		"large JSON":            {`{"a":"` + strings.Repeat("x", limits.DocumentBytes+1), "over the limit of 16 MiB"},
		"large YAML":            {"a: " + strings.Repeat("x", limits.DocumentBytes+1), "over the limit of 16 MiB"},
		"wide YAML":             {"a: [" + strings.Repeat("a,", limits.DocumentValues+1) + "]", "lines and commas"},
		"endless padding":       {strings.Repeat(" ", 2*limits.DocumentBytes), "over the limit of 16 MiB"},
	} {
		_, err := read(strings.NewReader(test.text))
		assert.ErrorContains(t, err, test.want, name)
	}
}

func TestFaultsDoNotQuoteTheText(t *testing.T) {
	for _, value := range []string{"*hunter2", "{{ hunter2 }}", "!!int hunter2", "&hunter2 [*hunter2]", "{~: hunter2}", `"\hunter2"`} {
		_, err := read(strings.NewReader("kind: Secret\npassword: " + value + "\n"))
		require.Error(t, err, value)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestReadVisitsItemsBeforeTheListEnds(t *testing.T) {
	broken := errors.New("broken pipe")
	for start, item := range map[string]string{`{"items":[`: jsonNode + ",", "items:\n": "- " + jsonNode + "\n"} {
		got, err := read(io.MultiReader(strings.NewReader(start+strings.Repeat(item, 200)), iotest.ErrReader(broken)))
		require.ErrorIs(t, err, broken)
		assert.Greater(t, len(got), 100)
	}
}

func FuzzRead(f *testing.F) {
	for _, test := range goodTexts {
		f.Add(test.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		whole, err := read(strings.NewReader(text))
		if err != nil {
			require.ErrorAs(t, err, new(*Error))
		}
		trickled, trickledErr := read(iotest.OneByteReader(strings.NewReader(text)))
		require.Equal(t, whole, trickled)
		require.Equal(t, err == nil, trickledErr == nil)
	})
}
