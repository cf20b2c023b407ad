package main

import (
	"errors"
	"fmt"
	"strconv"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

type schema = apiextensionsv1.JSONSchemaProps

// A refinement tightens a schema. It fails where the schema lacks the shape that it expects, so
// that renaming a field cannot silently drop its rules.
type refinement func(*schema) error

func all(refinements ...refinement) refinement {
	return func(s *schema) error {
		for _, refine := range refinements {
			if err := refine(s); err != nil {
				return err
			}
		}
		return nil
	}
}

func property(name string, refinements ...refinement) refinement {
	return func(s *schema) error {
		child, ok := s.Properties[name]
		if !ok {
			return fmt.Errorf("%s: no such field", name)
		}
		if err := all(refinements...)(&child); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		s.Properties[name] = child
		return nil
	}
}

func list(most int64, item refinement) refinement {
	return func(s *schema) error {
		if s.Items == nil {
			return errors.New("not a list")
		}
		s.MaxItems = &most
		return item(s.Items.Schema)
	}
}

func mapping(most int64, value refinement) refinement {
	return func(s *schema) error {
		if s.AdditionalProperties == nil {
			return errors.New("not a map")
		}
		s.MaxProperties = &most
		return value(s.AdditionalProperties.Schema)
	}
}

func always(change func(*schema)) refinement {
	return func(s *schema) error {
		change(s)
		return nil
	}
}

func text(maxLength int, pattern string) refinement {
	return always(func(s *schema) { s.MaxLength, s.Pattern = new(int64(maxLength)), pattern })
}

func alsoMatches(pattern string) refinement {
	return always(func(s *schema) { s.AllOf = append(s.AllOf, schema{Pattern: pattern}) })
}

func oneOf(words ...string) refinement {
	return always(func(s *schema) {
		for _, word := range words {
			s.Enum = append(s.Enum, apiextensionsv1.JSON{Raw: []byte(strconv.Quote(word))})
		}
	})
}

func required(name string) refinement {
	return always(func(s *schema) { s.Required = append(s.Required, name) })
}

func description(sentence string) refinement {
	return always(func(s *schema) { s.Description = sentence })
}

func rule(fieldPath, expression, message string) refinement {
	return always(func(s *schema) {
		s.XValidations = append(s.XValidations, apiextensionsv1.ValidationRule{FieldPath: fieldPath, Rule: expression, Message: message})
	})
}
