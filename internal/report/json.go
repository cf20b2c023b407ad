// Package report writes simulate's results for people and for programs.
package report

import (
	"encoding/json"
	"io"
)

// JSON writes a result as indented JSON.
func JSON[T any](w io.Writer, result *T) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(result)
}
