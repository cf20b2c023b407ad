package main

import (
	"log"
	"strconv"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

type schema = apiextensionsv1.JSONSchemaProps

// A refinement tightens a schema. It ends the program if the schema lacks the shape that it
// expects, so that renaming a field cannot silently drop its rules.
type refinement func(*schema)

func all(refinements ...refinement) refinement {
	return func(s *schema) {
		for _, refine := range refinements {
			refine(s)
		}
	}
}

func property(name string, refinements ...refinement) refinement {
	return func(s *schema) {
		child, ok := s.Properties[name]
		if !ok {
			log.Fatalf("%s: no such field", name)
		}
		all(refinements...)(&child)
		s.Properties[name] = child
	}
}

func list(most int64, item refinement) refinement {
	return func(s *schema) {
		if s.Items == nil {
			log.Fatalf("not a list: %s", s.Description)
		}
		s.MaxItems = &most
		item(s.Items.Schema)
	}
}

func mapping(most int64, value refinement) refinement {
	return func(s *schema) {
		if s.AdditionalProperties == nil {
			log.Fatalf("not a map: %s", s.Description)
		}
		s.MaxProperties = &most
		value(s.AdditionalProperties.Schema)
	}
}

func text(maxLength int, pattern string) refinement {
	return func(s *schema) { s.MaxLength, s.Pattern = new(int64(maxLength)), pattern }
}

func alsoMatches(pattern string) refinement {
	return func(s *schema) { s.AllOf = append(s.AllOf, schema{Pattern: pattern}) }
}

func oneOf(words ...string) refinement {
	return func(s *schema) {
		for _, word := range words {
			s.Enum = append(s.Enum, apiextensionsv1.JSON{Raw: []byte(strconv.Quote(word))})
		}
	}
}

func required(name string) refinement {
	return func(s *schema) { s.Required = append(s.Required, name) }
}

func description(sentence string) refinement {
	return func(s *schema) { s.Description = sentence }
}

func rule(fieldPath, expression, message string) refinement {
	return func(s *schema) {
		s.XValidations = append(s.XValidations, apiextensionsv1.ValidationRule{FieldPath: fieldPath, Rule: expression, Message: message})
	}
}
