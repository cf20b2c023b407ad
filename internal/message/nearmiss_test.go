package message

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestClosest(t *testing.T) {
	for name, test := range map[string]struct {
		word       string
		candidates []string
		want       string
	}{
		"missing letter":   {"nodeSelector", []string{"podSelector", "nodeSelectors"}, "nodeSelectors"},
		"case":             {"IN", []string{"In", "NotIn"}, "In"},
		"swap is one edit": {"kye", []string{"key", "value"}, "key"},
		"itself":           {"meta", []string{"Meta", "meta"}, "meta"},
		"tie":              {"pool-c", []string{"pool-b", "pool-a"}, "pool-a"},
		"nearer wins":      {"workspaces", []string{"a-workspace", "workspace"}, "workspace"},
		"runes, not bytes": {"größe", []string{"grüße"}, "grüße"},
		"unrelated":        {"database", []string{"meta", "ide"}, ""},
		"too short":        {"a", []string{"b"}, ""},
		"shared prefix":    {"gitpod.io/workload_meta", []string{"gitpod.io/workload_ide"}, ""},
		"no candidates":    {"meta", nil, ""},
	} {
		t.Run(name, func(t *testing.T) {
			for range 2 {
				got, found := Closest(test.word, test.candidates)
				assert.Equal(t, test.want, got)
				assert.Equal(t, test.want != "", found)
				slices.Reverse(test.candidates)
			}
		})
	}
}

func TestHint(t *testing.T) {
	assert.Equal(t, `; did you mean "meta"?`, Hint("mtea", []string{"meta"}))
	assert.Empty(t, Hint("meta", []string{"meta"}))
	assert.Empty(t, Hint("other", []string{"meta"}))
}
