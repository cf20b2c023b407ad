package engine

import (
	"errors"
	"slices"
)

// Try runs change, and then undoes all that it did to the engine: nodes, pods, policies, claims and
// volumes. Tries may be nested.
func (e *Engine) Try(change func() error) error {
	return e.TryOrKeep(func() (bool, error) { return false, change() })
}

// TryOrKeep is Try, except that it undoes nothing if change says to keep it.
func (e *Engine) TryOrKeep(change func() (keep bool, err error)) error {
	outer, wasTrying := e.undo, e.trying
	e.undo, e.trying = nil, true
	keep, err := change()

	steps := e.undo
	if !keep {
		// The steps call the methods that record steps.
		e.trying = false
		for _, step := range slices.Backward(steps) {
			err = errors.Join(err, step())
		}
	} else if wasTrying {
		outer = append(outer, steps...)
	}
	e.undo, e.trying = outer, wasTrying
	return err
}

// OnUndo adds a step to the undoing of the current Try. Outside a Try it does nothing.
func (e *Engine) OnUndo(step func() error) {
	if e.trying {
		e.undo = append(e.undo, step)
	}
}
