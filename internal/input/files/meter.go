package files

import (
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

func isBomb(packed, unpacked uint64) bool {
	return unpacked > limits.CompressionSlackBytes && unpacked/limits.CompressionRatio > packed
}

func archiveError(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errCutOff
	}
	return err
}
