// Package files turns files, folders, archives and standard input into streams of UTF-8 text.
package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/transform"

	"github.com/role-scheduler/role-scheduler/internal/message"
)

// StdinPath is the path that stands for standard input.
const StdinPath = "-"

// File is one text file.
type File struct {
	// Name is the path for messages. An archive counts as a folder.
	Name string
	// Named is false for a file that was found in a folder or an archive.
	Named bool
	// Text is UTF-8 with LF line ends, plain spaces for no-break ones, and U+FFFD for each invalid
	// byte. It can be read only during the visit.
	Text io.Reader
}

// Walker visits the text files under paths. All its walks share one limit on size.
type Walker struct {
	Stdin io.Reader
	// Visit's errors end the walk, and are returned as they are.
	Visit func(File) error
	// Skipped counts the files in folders and archives that were not visited.
	Skipped int
	// NotBuilt holds the kustomizations that lie within another, which does not use them.
	NotBuilt []string

	unpacked int64
}

// entry is a file, or a member of an archive. layers counts the archives around it.
type entry struct {
	name   string
	named  bool
	layers int
}

// Walk visits the file at path, or each file in the folder or archive there.
func (w *Walker) Walk(ctx context.Context, path string) error {
	if path == StdinPath {
		if w.Stdin == nil {
			return errors.New("standard input is not available")
		}
		return w.unpack(ctx, entry{name: DisplayName(path), named: true}, w.Stdin)
	}
	info, err := os.Stat(path)
	if err != nil {
		return fileError(path, err)
	}
	switch {
	case info.IsDir():
		var kustomized []string
		if err := w.walkFolder(ctx, path, &kustomized); err != nil {
			return err
		}
		return w.visitKustomizations(ctx, kustomized)
	case isKustomization(path):
		return w.visitKustomizations(ctx, []string{filepath.Dir(path)})
	}
	return w.open(ctx, entry{name: path, named: true})
}

// DisplayName returns what messages call path.
func DisplayName(path string) string {
	if path == StdinPath {
		return "standard input"
	}
	return message.Escape(path)
}

// walkFolder leaves the folders that have a kustomization to the caller, in kustomized.
func (w *Walker) walkFolder(ctx context.Context, folder string, kustomized *[]string) error {
	children, err := os.ReadDir(folder)
	if err != nil {
		return fileError(folder, err)
	}
	if slices.ContainsFunc(children, func(child os.DirEntry) bool { return !child.IsDir() && isKustomization(child.Name()) }) {
		*kustomized = append(*kustomized, folder)
		return nil
	}
	for _, child := range children {
		if err := ctx.Err(); err != nil {
			return err
		}
		path := filepath.Join(folder, child.Name())
		switch {
		case child.IsDir() && !isHidden(child.Name()):
			err = w.walkFolder(ctx, path, kustomized)
		case child.IsDir():
		case isIgnored(child.Name()) || !isRegular(path):
			w.Skipped++
		default:
			err = w.open(ctx, entry{name: path})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isRegular follows links to files only: one to a folder may loop, and a pipe may never end.
func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func isHidden(name string) bool {
	return strings.HasPrefix(name, ".") && name != "." && name != ".."
}

// manifestName matches the files that kubectl reads in a folder.
var manifestName = regexp.MustCompile(`(?i)\.(json|ya?ml)(\.gz)?$`)

// IsManifest reports whether a file's name is that of YAML or JSON.
func IsManifest(name string) bool {
	return manifestName.MatchString(name) || strings.HasSuffix(name, ".jsonl")
}

// logOrBackup matches files that can hold whole objects which are not the cluster's present state.
var logOrBackup = regexp.MustCompile(`(\.log([.-][\d.-]+)?(\.gz)?|\.bak|\.orig|~)$`)

// isIgnored reports whether a file in a folder or an archive is hidden, a log or a backup.
func isIgnored(path string) bool {
	for part := range strings.SplitSeq(path, "/") {
		if isHidden(part) {
			return true
		}
	}
	return logOrBackup.MatchString(path)
}

func (w *Walker) open(ctx context.Context, e entry) error {
	file, err := os.Open(e.name)
	if err != nil {
		return fileError(e.name, err)
	}
	defer func() { _ = file.Close() }()
	return w.unpack(ctx, e, file)
}

func (w *Walker) visitText(ctx context.Context, e entry, content io.Reader) error {
	if e.layers > 0 && isKustomization(e.name) {
		return fmt.Errorf("%s: a kustomization in an archive cannot be built; unpack it, or %s", message.Escape(e.name), kustomizeAdvice)
	}
	text, err := decode(&countingReader{ctx: ctx, source: content, total: &w.unpacked})
	// A manifest in an encoding that we cannot read must not be skipped as if it were a picture.
	if errors.Is(err, errNotText) && !e.named && !manifestName.MatchString(e.name) {
		w.Skipped++
		return nil
	}
	if err != nil {
		return fileError(e.name, err)
	}
	text = transform.NewReader(text, normalizer{plainSpaces: true})
	return w.Visit(File{Name: message.Escape(e.name), Named: e.named, Text: text})
}

func fileError(name string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("%s: %w", message.Escape(name), archiveError(err))
}
