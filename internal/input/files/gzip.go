package files

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
)

const (
	// Gzip is rehearsed once it has unpacked to more than this size and ratio.
	suspectBytes = 256 << 10
	suspectRatio = 50

	// rehearsedStreamBytes is how much of a stream is held, so that it can be unpacked twice.
	rehearsedStreamBytes = 64 << 20
)

// openGzip unpacks packed, which reads source from its start.
func openGzip(ctx context.Context, source, packed io.Reader) (io.Reader, error) {
	var again io.Reader
	if whole := wholeFile(source); whole != nil {
		again = whole
	} else {
		head, err := io.ReadAll(io.LimitReader(&meter{ctx: ctx, source: packed, total: new(int64)}, rehearsedStreamBytes))
		if err != nil {
			return nil, err
		}
		again, packed = bytes.NewReader(head), io.MultiReader(bytes.NewReader(head), packed)
	}
	content, err := newGunzipper(ctx, packed)
	if err != nil {
		return nil, err
	}
	content.rehearse = func() error { return rehearseGunzip(ctx, again) }
	return content, nil
}

// gunzipper unpacks gzip, and fails as soon as the stream shows itself to be a bomb.
type gunzipper struct {
	source           io.Reader
	packed, unpacked int64
	// rehearse, if set, unpacks ahead to nowhere, which shows a bomb long before parsing would.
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

// rehearseGunzip takes no offence at an early end, as packed may be only the head of a stream.
func rehearseGunzip(ctx context.Context, packed io.Reader) error {
	content, err := newGunzipper(ctx, packed)
	if err == nil {
		_, err = io.Copy(io.Discard, content)
	}
	if errors.Is(err, errCutOff) {
		return nil
	}
	return err
}
