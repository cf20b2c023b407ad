package file

import (
	"fmt"

	"go.yaml.in/yaml/v3"
)

const (
	stringTag = "!!str"
	boolTag   = "!!bool"
	intTag    = "!!int"
	floatTag  = "!!float"
	nullTag   = "!!null"
	mergeTag  = "!!merge"
)

// booleans are the unquoted words that kubectl, which reads YAML 1.1, takes for true and false.
var booleans = map[string]bool{
	"true": true, "True": true, "TRUE": true, "false": false, "False": false, "FALSE": false,
	"yes": true, "Yes": true, "YES": true, "no": false, "No": false, "NO": false,
	"on": true, "On": true, "ON": true, "off": false, "Off": false, "OFF": false,
	"y": true, "Y": true, "n": false, "N": false,
}

// tagOf returns the type that kubectl would give the node.
func tagOf(node *yaml.Node) string {
	if node.Kind != yaml.ScalarNode {
		return ""
	}
	if _, ok := booleans[node.Value]; ok && node.Style == 0 {
		return boolTag
	}
	switch tag := node.ShortTag(); tag {
	case boolTag, intTag, floatTag, nullTag, mergeTag:
		return tag
	}
	return stringTag
}

func isNull(node *yaml.Node) bool {
	return tagOf(node) == nullTag
}

func dealias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// found says what a node is, to follow "got".
func found(node *yaml.Node) string {
	switch tag := tagOf(node); {
	case node.Kind == yaml.MappingNode:
		return "a mapping"
	case node.Kind == yaml.SequenceNode:
		return "a list"
	case tag == nullTag:
		return "nothing"
	case tag == boolTag:
		return "the boolean " + node.Value
	case tag == intTag, tag == floatTag:
		return "the number " + node.Value
	}
	return fmt.Sprintf("the string %q", node.Value)
}

// keepsItsText reports whether kubectl, which turns every key into a string, would get the key as written.
func keepsItsText(key *yaml.Node) bool {
	switch tagOf(key) {
	case stringTag:
		return true
	case boolTag:
		return key.Value == "true" || key.Value == "false"
	case intTag, floatTag:
		var number float64
		return key.Decode(&number) == nil && fmt.Sprint(number) == key.Value
	}
	return false
}
