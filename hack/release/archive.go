package main

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
)

const (
	readable   = 0o644
	executable = 0o755
)

// timestamp dates everything, so that equal inputs give equal bytes. GNU tar warns about 1970.
var timestamp = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

// entry is a member of an archive: a folder if its name ends in a slash, else the file at source,
// else text.
type entry struct {
	name   string
	mode   int64
	source string
	text   string
}

// tree returns the files in the folder source as entries under dir, except hidden and backup files.
func tree(source, dir string) ([]entry, error) {
	var entries []entry
	err := fs.WalkDir(os.DirFS(source), ".", func(name string, file fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		litter := strings.HasPrefix(file.Name(), ".") || strings.HasSuffix(name, "~")
		if litter && file.IsDir() {
			return fs.SkipDir
		}
		if !litter && !file.IsDir() {
			e := entry{name: path.Join(dir, name), mode: readable, source: filepath.Join(source, name)}
			if path.Ext(name) == ".sh" {
				e.mode = executable
			}
			entries = append(entries, e)
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", source, err)
	}
	return entries, nil
}

// writeArchive writes a tar file, compressed if its name ends in gz.
func writeArchive(name string, entries []entry) error {
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	if !strings.HasSuffix(name, "gz") {
		return errors.Join(writeTar(file, entries), file.Close())
	}
	compressed := gzip.NewWriter(file)
	return errors.Join(writeTar(compressed, entries), compressed.Close(), file.Close())
}

func writeTar(w io.Writer, entries []entry) error {
	archive := tar.NewWriter(w)
	for _, e := range entries {
		if err := e.writeTo(archive); err != nil {
			return fmt.Errorf("packing %s: %w", e.name, err)
		}
	}
	return archive.Close()
}

func (e entry) writeTo(archive *tar.Writer) (err error) {
	content := []byte(e.text)
	if e.source != "" {
		content, err = os.ReadFile(e.source)
		if err != nil {
			return err
		}
	}
	if err := archive.WriteHeader(&tar.Header{Name: e.name, Mode: e.mode, Size: int64(len(content)), ModTime: timestamp}); err != nil {
		return err
	}
	_, err = archive.Write(content)
	return err
}
