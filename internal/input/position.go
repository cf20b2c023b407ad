package input

import "fmt"

// position is a line of a file.
type position struct {
	file string
	line int
}

func (p position) String() string { return fmt.Sprintf("%s:%d", p.file, p.line) }

// positionError is an error whose text already starts with its position.
type positionError struct{ error }

func (e *positionError) Unwrap() error { return e.error }

func (p position) errorf(format string, args ...any) error {
	return &positionError{fmt.Errorf("%s: %w", p, fmt.Errorf(format, args...))}
}
