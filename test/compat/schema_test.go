package compat

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/role-scheduler/role-scheduler/manifests"
)

const chart = repoRoot + "/manifests/chart"

// schema is the part of JSON Schema in which the CRD and the chart name their fields.
type schema struct {
	Ref         string `json:"$ref"`
	Type        typeNames
	Enum        []json.RawMessage
	Default     json.RawMessage
	Required    []string
	Properties  map[string]*schema
	Items       *schema
	AllOf       []*schema
	Values      *schema `json:"additionalProperties"`
	Definitions map[string]*schema
}

// UnmarshalJSON takes true and false, which are schemas too, as schemas that name nothing.
func (s *schema) UnmarshalJSON(text []byte) error {
	if string(text) == "true" || string(text) == "false" {
		return nil
	}
	type plain schema
	return json.Unmarshal(text, (*plain)(s))
}

// typeNames is one name or a list of them.
type typeNames []string

func (n *typeNames) UnmarshalJSON(text []byte) error {
	return json.Unmarshal([]byte("["+strings.Trim(string(text), "[]")+"]"), (*[]string)(n))
}

func (s *schema) describe(out surface, path string, definitions map[string]*schema) {
	if s == nil {
		return
	}
	definitions[strings.TrimPrefix(s.Ref, "#/definitions/")].describe(out, path, definitions)
	for _, part := range s.AllOf {
		part.describe(out, path, definitions)
	}
	for _, name := range s.Type {
		out.add("%s %s", path, name)
	}
	for _, value := range s.Enum {
		out.add("%s takes %s", path, value)
	}
	if s.Default != nil {
		out.add("%s defaults to %s", path, s.Default)
	}
	for name, property := range s.Properties {
		property.describe(out, path+"."+name, definitions)
		if !slices.Contains(s.Required, name) {
			out.add("%s.%s is optional", path, name)
		}
	}
	s.Items.describe(out, path+"[]", definitions)
	s.Values.describe(out, path+".*", definitions)
}

func describeCRD(t *testing.T, s surface) {
	var crd struct {
		Metadata struct{ Name string }
		Spec     struct {
			Scope    string
			Names    struct{ Kind string }
			Versions []struct {
				Name    string
				Served  bool
				Columns []struct{ Name string } `json:"additionalPrinterColumns"`
				Schema  struct{ OpenAPIV3Schema *schema }
			}
		}
	}
	require.NoError(t, yaml.Unmarshal(manifests.CRD(), &crd))
	s.add("%s has kind %s and scope %s", crd.Metadata.Name, crd.Spec.Names.Kind, crd.Spec.Scope)
	for _, version := range crd.Spec.Versions {
		if !version.Served {
			continue
		}
		version.Schema.OpenAPIV3Schema.describe(s, version.Name, nil)
		for _, column := range version.Columns {
			s.add("%s has the column %s", version.Name, column.Name)
		}
	}
}

func describeChart(t *testing.T, s surface) {
	var root schema
	require.NoError(t, json.Unmarshal([]byte(readFile(t, chart+"/values.schema.json")), &root))
	root.describe(s, "values", root.Definitions)

	var defaults any
	require.NoError(t, yaml.Unmarshal([]byte(readFile(t, chart+"/values.yaml")), &defaults))
	eachLeaf("values", defaults, func(path string, value any) { s.add("%s defaults to %#v", path, value) })
}
