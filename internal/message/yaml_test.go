package message

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

func TestParseYAMLErrorCountsLinesFromOne(t *testing.T) {
	for text, want := range map[string]YAMLError{
		"a: b\nc: d: e\n":      {Line: 2, Problem: "mapping values are not allowed in this context"},
		"a:\n  b: c\n d: e\n":  {Line: 3, Problem: "did not find expected key", Grammar: true},
		"password: *hunter2\n": {Problem: "unknown anchor 'hunter2' referenced", MayQuote: true},
	} {
		_, err := yaml.YAMLToJSON([]byte(text))
		require.Error(t, err, text)
		assert.Equal(t, want, ParseYAMLError(err), text)
	}
}
