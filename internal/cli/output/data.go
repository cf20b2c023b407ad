// Package output writes simulate's results for people and for programs.
package output

import (
	"encoding/json"
	"io"

	"sigs.k8s.io/yaml"
)

// JSON writes a result as indented JSON.
func JSON[T any](w io.Writer, result *T) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(result)
}

// YAML writes a result as YAML, with the keys of its JSON.
func YAML[T any](w io.Writer, result *T) error {
	text, err := yaml.Marshal(result)
	if err == nil {
		_, err = w.Write(text)
	}
	return err
}
