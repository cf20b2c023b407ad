package files

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/role-scheduler/role-scheduler/internal/input/limits"
)

const (
	tarMagicOffset  = 257
	readBufferBytes = 64 << 10
)

// unpack tells archives from text by content. Nothing is ever written to disk.
func (w *Walker) unpack(ctx context.Context, e entry, source io.Reader) error {
	if e.layers > limits.ArchiveDepth {
		return fileError(e.name, errTooDeep)
	}
	content := bufio.NewReaderSize(source, readBufferBytes)
	head, err := Peek(content, sniffBytes)
	if err != nil {
		return fileError(e.name, archiveError(err))
	}
	switch {
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		return w.unpackGzip(ctx, e, source, content)
	case bytes.HasPrefix(head, []byte("PK\x03\x04")), bytes.HasPrefix(head, []byte("PK\x05\x06")):
		return w.unpackZip(ctx, e, source, content)
	case isTar(head):
		return w.unpackTar(ctx, e, content)
	}
	return w.visitText(ctx, e, content)
}

func isTar(head []byte) bool {
	magic := head[min(len(head), tarMagicOffset):]
	return bytes.HasPrefix(magic, []byte("ustar\x00")) || bytes.HasPrefix(magic, []byte("ustar  \x00"))
}

// wholeFile returns a second view of source, or nil if it is a stream that can be read only once.
func wholeFile(source io.Reader) *io.SectionReader {
	if file, ok := source.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return io.NewSectionReader(file, 0, info.Size())
		}
	}
	return nil
}

func (e entry) member(name string) entry {
	return entry{name: e.name + "/" + name, layers: e.layers + 1}
}

func (w *Walker) unpackGzip(ctx context.Context, e entry, source, packed io.Reader) error {
	content, err := openGzip(ctx, source, packed)
	if err != nil {
		return fileError(e.name, err)
	}
	e.layers++
	return w.unpack(ctx, e, content)
}

func (w *Walker) unpackTar(ctx context.Context, e entry, content io.Reader) error {
	content = &meter{ctx: ctx, source: content, total: new(int64)}
	archive := tar.NewReader(content)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return fileError(e.name, archiveError(err))
		}
		if err := w.unpackTarMember(ctx, e.member(header.Name), header, archive); err != nil {
			return err
		}
	}
	// A gzip checksum comes after the archive's end, and is checked only if it is read.
	if _, err := io.Copy(io.Discard, content); err != nil {
		return fileError(e.name, err)
	}
	return nil
}

func (w *Walker) unpackTarMember(ctx context.Context, e entry, header *tar.Header, content io.Reader) error {
	if header.Size > limits.UnpackedBytes-w.unpacked {
		return fileError(e.name, errTooLarge)
	}
	// A member is unpacked in full on the way to the next, even if nothing reads it.
	end := w.unpacked + header.Size
	defer func() { w.unpacked = max(w.unpacked, end) }()

	switch mode := header.FileInfo().Mode(); {
	case mode.IsDir() || header.Typeflag == tar.TypeXGlobalHeader:
		return nil
	case !mode.IsRegular() || isClutter(header.Name):
		w.Skipped++
		return nil
	}
	return w.unpack(ctx, e, content)
}

func (w *Walker) unpackZip(ctx context.Context, e entry, source, content io.Reader) error {
	archive, size, err := openZip(ctx, source, content)
	if err == nil {
		err = w.checkZipSize(archive, size)
	}
	if err != nil {
		return fileError(e.name, err)
	}
	for _, file := range archive.File {
		if err := w.unpackZipMember(ctx, e.member(file.Name), file); err != nil {
			return err
		}
	}
	return nil
}

// openZip reads a regular file in place. A zip's index is at its end, so a stream must be held.
func openZip(ctx context.Context, source, content io.Reader) (*zip.Reader, int64, error) {
	if whole := wholeFile(source); whole != nil {
		return newZipReader(whole, whole.Size())
	}
	held, err := io.ReadAll(io.LimitReader(&meter{ctx: ctx, source: content, total: new(int64)}, limits.HeldBytes+1))
	if err != nil {
		return nil, 0, err
	}
	if len(held) > limits.HeldBytes {
		return nil, 0, fmt.Errorf("a zip archive over the limit of %d GiB must be a file of its own", limits.HeldBytes>>30)
	}
	return newZipReader(bytes.NewReader(held), int64(len(held)))
}

func newZipReader(content io.ReaderAt, size int64) (*zip.Reader, int64, error) {
	archive, err := zip.NewReader(content, size)
	if errors.Is(err, zip.ErrFormat) {
		err = errors.New("the zip archive is cut off or damaged")
	}
	return archive, size, err
}

// checkZipSize can trust the declared sizes, as package zip fails a member that outgrows its own.
func (w *Walker) checkZipSize(archive *zip.Reader, packed int64) error {
	room := uint64(limits.UnpackedBytes - w.unpacked)
	var total uint64
	for _, file := range archive.File {
		if file.UncompressedSize64 > room-total {
			return errTooLarge
		}
		total += file.UncompressedSize64
	}
	if isBomb(uint64(packed), total) {
		return errBomb
	}
	return nil
}

func (w *Walker) unpackZipMember(ctx context.Context, e entry, file *zip.File) error {
	switch mode := file.Mode(); {
	case mode.IsDir():
		return nil
	case !mode.IsRegular() || isClutter(file.Name):
		w.Skipped++
		return nil
	}
	content, err := file.Open()
	if err != nil {
		return fileError(e.name, err)
	}
	defer func() { _ = content.Close() }()
	return w.unpack(ctx, e, content)
}
