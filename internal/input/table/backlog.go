package table

import (
	"fmt"
	"hash/maphash"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/input/limits"
)

// Error is a problem on one line of the text.
type Error struct {
	Line  int
	Cause error
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Cause) }

// backlog holds rows back until the text ends. A pod takes ten times the memory of its row, so a
// table that is over the limit is refused before any pod is made.
type backlog struct {
	visit func(Row) error
	rows  []*Row
	// pods holds a hash of each pod's namespace and name, as a pod may be listed twice.
	pods sets.Set[uint64]
	seed maphash.Seed
}

func (b *backlog) add(rows []Row) error {
	for _, row := range rows {
		if row.pod != nil {
			b.pods.Insert(maphash.Comparable(b.seed, [2]string{row.pod.namespace, row.pod.name}))
		}
		if len(b.pods) > limits.Pods {
			return &Error{Line: row.Line, Cause: fmt.Errorf("the input is over the limit of %d pods", limits.Pods)}
		}
		b.rows = append(b.rows, &row)
	}
	// Repeated and skipped rows have no limit of their own.
	if len(b.rows) > 2*limits.Pods {
		return b.flush()
	}
	return nil
}

func (b *backlog) flush() error {
	for i, row := range b.rows {
		b.rows[i] = nil
		if row.pod != nil {
			row.Pod = row.pod.object()
		}
		if err := b.visit(*row); err != nil {
			return err
		}
	}
	b.rows = nil
	return nil
}
