// Package snapshot reads what bears on scheduling from files or a live cluster.
package snapshot

import (
	"context"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/input"
)

type (
	// Snapshot is a cluster as its input describes it. Every list is in input order, and every
	// object has the API server's defaults, a namespace where it needs one, and a UID of its own.
	Snapshot = cluster.Snapshot
	// Options adjust how Load reads its input.
	Options = input.Options
)

// Load reads files, folders, archives and standard input ("-") into one Snapshot, telling their
// formats by content. It returns as soon as ctx is done.
func Load(ctx context.Context, paths []string, opts Options) (*Snapshot, error) {
	return input.Load(ctx, paths, opts)
}
