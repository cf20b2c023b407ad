package file

import (
	"encoding/json"
	"fmt"

	"go.yaml.in/yaml/v3"
)

func dealias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// valueOf returns a scalar as kubectl reads it, and a mapping or a list without its contents.
func valueOf(node *yaml.Node) any {
	truth, isBoolean := asBoolean(node.Value)
	switch tag := node.ShortTag(); {
	case node.Kind == yaml.MappingNode:
		return map[string]any{}
	case node.Kind == yaml.SequenceNode:
		return []any{}
	case tag == "!!null", tag == "!!int", tag == "!!float":
		var value any
		_ = node.Decode(&value) // A value that does not fit its tag stays nil, which no type accepts.
		return value
	case isBoolean && (node.Style == 0 || tag == "!!bool"):
		return truth
	}
	return node.Value
}

// asBoolean reads an unquoted word as kubectl does, by YAML 1.1, in which yes and on are true too.
func asBoolean(word string) (truth, ok bool) {
	node := yaml.Node{Kind: yaml.ScalarNode, Value: word}
	err := node.Decode(&truth)
	return truth, err == nil && !isNull(&node)
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

// encode returns nil, which no type accepts, for a number that JSON lacks, such as .inf.
func encode(value any) json.RawMessage {
	data, _ := json.Marshal(value)
	return data
}

// found says what a node is, to follow "got".
func found(node *yaml.Node) string {
	switch valueOf(node).(type) {
	case map[string]any:
		return "a mapping"
	case []any:
		return "a list"
	case nil:
		return "nothing"
	case bool:
		return "the boolean " + node.Value
	case string:
		return fmt.Sprintf("the string %q", node.Value)
	}
	return "the number " + node.Value
}

// keepsItsText reports whether kubectl, which turns every key into a string, would get the key as written.
func keepsItsText(key *yaml.Node) bool {
	value := valueOf(key)
	_, tooLarge := value.(uint64)
	return !tooLarge && fmt.Sprint(value) == key.Value
}
