package files

import (
	"bytes"
	"compress/gzip"
	"context"
	"io"

	"github.com/role-scheduler/role-scheduler/internal/input/limits"
)

// readAheadRatio is the compression ratio from which a stream may be a bomb.
const readAheadRatio = 50

// gzipReader unpacks gzip, and fails as soon as the stream is over the limit on compression.
type gzipReader struct {
	source           io.Reader
	packed, unpacked int64
	hasReadAhead     bool
}

func newGzipReader(ctx context.Context, packed io.Reader) (*gzipReader, error) {
	g := &gzipReader{}
	source, err := gzip.NewReader(&countingReader{ctx: ctx, source: packed, total: &g.packed})
	g.source = &countingReader{ctx: ctx, source: source, total: &g.unpacked}
	return g, err
}

func (g *gzipReader) Read(p []byte) (int, error) {
	// Parsing is far slower than unpacking. So unpack a dense stream into memory, as far as the
	// size from which the limit applies, and a bomb is refused before it is parsed.
	if !g.hasReadAhead && g.unpacked > readAheadRatio*g.packed {
		g.hasReadAhead = true
		ahead, err := io.ReadAll(io.LimitReader(g.source, limits.CompressionSlackBytes))
		if err != nil {
			return 0, err
		}
		g.source = io.MultiReader(bytes.NewReader(ahead), g.source)
	}
	if isBomb(uint64(g.packed), uint64(g.unpacked)) {
		return 0, errBomb
	}
	return g.source.Read(p)
}
