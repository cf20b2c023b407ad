package files

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/role-scheduler/role-scheduler/internal/input/limits"
)

var (
	errTooLarge = fmt.Errorf("the input is over the limit of %d GiB after unpacking", limits.UnpackedBytes>>30)
	errBomb     = fmt.Errorf("unpacks to over %d times its size, the limit for an archive; unpack it first if it is genuine", limits.CompressionRatio)
	errTooDeep  = fmt.Errorf("archives are nested deeper than the limit of %d layers", limits.ArchiveDepth)
)

// countingReader adds what it reads to total, and fails when that is over the limit or ctx is done.
type countingReader struct {
	ctx    context.Context
	source io.Reader
	total  *int64
}

func (r *countingReader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := r.source.Read(p)
	*r.total += int64(n)
	if *r.total > limits.UnpackedBytes {
		return 0, errTooLarge
	}
	return n, archiveError(err)
}

func isBomb(packed, unpacked uint64) bool {
	return unpacked > limits.CompressionSlackBytes && unpacked/limits.CompressionRatio > packed
}

// archiveError puts the errors of the archive packages in plain words.
func archiveError(err error) error {
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the archive is cut off")
	case errors.Is(err, zip.ErrFormat):
		return errors.New("the zip archive is cut off or damaged")
	}
	return err
}
