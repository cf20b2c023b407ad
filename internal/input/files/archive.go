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

// unpack tells archives from text by their first bytes. Nothing is ever written to disk.
func (w *Walker) unpack(ctx context.Context, e entry, source io.Reader) error {
	if e.layers > limits.ArchiveDepth {
		return fileError(e.name, errTooDeep)
	}
	content := bufio.NewReaderSize(source, readBufferBytes)
	head, err := Peek(content, sniffBytes)
	if err != nil {
		return fileError(e.name, err)
	}
	switch {
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		unpacked, err := newGzipReader(ctx, content)
		if err != nil {
			return fileError(e.name, err)
		}
		e.layers++
		return w.unpack(ctx, e, unpacked)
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

func (e entry) member(name string) entry {
	return entry{name: e.name + "/" + name, layers: e.layers + 1}
}

func (w *Walker) unpackTar(ctx context.Context, e entry, content io.Reader) error {
	content = &countingReader{ctx: ctx, source: content, total: new(int64)}
	archive := tar.NewReader(content)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return fileError(e.name, err)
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
	case !mode.IsRegular() || isIgnored(header.Name):
		w.Skipped++
		return nil
	}
	return w.unpack(ctx, e, content)
}

func (w *Walker) unpackZip(ctx context.Context, e entry, source, content io.Reader) error {
	packed, err := randomAccess(ctx, source, content)
	if err != nil {
		return fileError(e.name, err)
	}
	archive, err := zip.NewReader(packed, packed.Size())
	if err == nil {
		err = w.checkZipSize(archive, packed.Size())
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

// randomAccess reads a regular file in place, and a stream into memory: a zip's index is at its end.
func randomAccess(ctx context.Context, source, content io.Reader) (*io.SectionReader, error) {
	if file, ok := source.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return io.NewSectionReader(file, 0, info.Size()), nil
		}
	}
	held, err := io.ReadAll(io.LimitReader(&countingReader{ctx: ctx, source: content, total: new(int64)}, limits.HeldBytes+1))
	if len(held) > limits.HeldBytes {
		return nil, fmt.Errorf("a zip archive over the limit of %d GiB must be a file of its own", limits.HeldBytes>>30)
	}
	return io.NewSectionReader(bytes.NewReader(held), 0, int64(len(held))), err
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
	case !mode.IsRegular() || isIgnored(file.Name):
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
