package input

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/role-scheduler/role-scheduler/internal/limits"
)

// A gzip file is rehearsed once it has unpacked to more than this size and ratio.
const (
	suspectBytes = 256 << 10
	suspectRatio = 50
)

var (
	errTooLarge = fmt.Errorf("the input is over the limit of %d GiB after unpacking", limits.UnpackedBytes>>30)
	errBomb     = fmt.Errorf("unpacks to over %d times its size, the limit for an archive; unpack it first if it is genuine", limits.CompressionRatio)
	errTooDeep  = fmt.Errorf("archives are nested deeper than the limit of %d layers", limits.ArchiveDepth)
	errCutOff   = errors.New("the archive is cut off")
)

// meter adds what it reads to total, and fails when that is over the limit or ctx is done.
type meter struct {
	ctx    context.Context
	source io.Reader
	total  *int64
}

func (m *meter) Read(p []byte) (int, error) {
	if err := m.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := m.source.Read(p)
	if *m.total += int64(n); *m.total > limits.UnpackedBytes {
		return 0, errTooLarge
	}
	return n, archiveError(err)
}

// gunzipper unpacks gzip, and fails as soon as the stream shows itself to be a bomb.
type gunzipper struct {
	source           io.Reader
	packed, unpacked int64
	// rehearse, if set, unpacks the whole file to nowhere, which shows a bomb long before parsing would.
	rehearse func() error
}

func newGunzipper(ctx context.Context, packed io.Reader) (*gunzipper, error) {
	g := &gunzipper{}
	source, err := gzip.NewReader(&meter{ctx: ctx, source: packed, total: &g.packed})
	if err != nil {
		return nil, archiveError(err)
	}
	g.source = &meter{ctx: ctx, source: source, total: &g.unpacked}
	return g, nil
}

func (g *gunzipper) Read(p []byte) (int, error) {
	if isBomb(uint64(g.packed), uint64(g.unpacked)) {
		return 0, errBomb
	}
	if rehearse := g.rehearse; rehearse != nil && g.unpacked > suspectBytes && g.unpacked/suspectRatio > g.packed {
		g.rehearse = nil
		if err := rehearse(); err != nil {
			return 0, err
		}
	}
	return g.source.Read(p)
}

func rehearseGunzip(ctx context.Context, packed io.Reader) error {
	content, err := newGunzipper(ctx, packed)
	if err == nil {
		_, err = io.Copy(io.Discard, content)
	}
	return err
}

func isBomb(packed, unpacked uint64) bool {
	return unpacked > limits.CompressionSlackBytes && unpacked/limits.CompressionRatio > packed
}

func archiveError(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errCutOff
	}
	return err
}
