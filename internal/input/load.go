// Package input turns files, archives or a live cluster into the objects that affect scheduling.
package input

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/input/files"
	"github.com/role-scheduler/role-scheduler/internal/input/stream"
	"github.com/role-scheduler/role-scheduler/internal/input/table"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

const (
	// headBytes is how much of a file is looked at to tell a table from objects.
	headBytes = 64 << 10
	// maxLinesAboveTable is how many lines may stand above a table in a folder's file that is not
	// plain text. It is low, so that an example in a README is not taken for the cluster.
	maxLinesAboveTable = 1

	nothingRecognised = "no Kubernetes objects, and no table from kubectl get pods or kubectl get nodes"
)

// invalidByte is what a byte that is not UTF-8 reads as.
const invalidByte = "\uFFFD"

// Options adjust how Load reads its input.
type Options struct {
	// Namespace is given to objects that have none. It defaults to "default".
	Namespace string
	// Stdin is read for the path "-".
	Stdin io.Reader
	// Cluster, if set, is listed before the paths are read, so that a file can replace its objects.
	Cluster *rest.Config
	// RefuseEmpty makes it an error if the paths hold no object of a kind that is read.
	RefuseEmpty bool
}

// Load reads files, folders, archives and standard input ("-") into one Snapshot, telling their
// formats by content. It returns as soon as ctx is done, though a read from a pipe that has
// stalled goes on waiting in the background.
func Load(ctx context.Context, paths []string, opts Options) (*cluster.Snapshot, error) {
	return LoadWithPolicies(ctx, paths, nil, opts)
}

// LoadWithPolicies adds the policies last, so that each replaces the input's policy of the same name.
func LoadWithPolicies(ctx context.Context, paths []string, policies []*v1alpha1.RolePolicy, opts Options) (*cluster.Snapshot, error) {
	return files.UntilDone(ctx, func() (*cluster.Snapshot, error) { return load(ctx, paths, policies, opts) })
}

// loader feeds a collector from files.
type loader struct {
	objects *collector
	// recognised counts the files that held an object, a list or a table.
	recognised   int
	skippedFiles int
	// policyErrors do not stop the reading, so that all are reported at once.
	policyErrors []error
}

func load(ctx context.Context, paths []string, policies []*v1alpha1.RolePolicy, opts Options) (*cluster.Snapshot, error) {
	l := &loader{objects: newCollector(cmp.Or(opts.Namespace, metav1.NamespaceDefault))}
	walker := &files.Walker{Stdin: opts.Stdin, Visit: l.readFile}
	var err error
	if opts.Cluster != nil {
		err = l.readCluster(ctx, opts.Cluster)
	}
	for i := 0; i < len(paths) && err == nil; i++ {
		before := l.recognised
		err = walker.Walk(ctx, paths[i])
		if err == nil && l.recognised == before {
			err = fmt.Errorf("%s: holds %s", files.DisplayName(paths[i]), nothingRecognised)
		}
	}
	for i := 0; i < len(policies) && err == nil; i++ {
		err = l.objects.add(policyKind, policies[i], origin{overrides: true})
	}
	if err := errors.Join(append(l.policyErrors, err)...); err != nil {
		return nil, err
	}
	if opts.RefuseEmpty && opts.Cluster == nil && len(l.objects.entries) == 0 {
		return nil, l.nothingRead(paths)
	}
	for _, name := range walker.NotBuilt {
		l.objects.noteUnrendered(name)
	}
	snapshot, err := l.objects.snapshot()
	if err != nil {
		return nil, err
	}
	snapshot.SkippedFiles = l.skippedFiles + walker.Skipped
	return snapshot, nil
}

func (l *loader) nothingRead(paths []string) error {
	var names []string
	for _, path := range paths {
		names = append(names, files.DisplayName(path))
	}
	found := "its lists are empty"
	if len(l.objects.skipped) > 0 {
		found = "it holds only " + message.List(slices.Sorted(maps.Keys(l.objects.skipped)))
	}
	return fmt.Errorf("%s: no nodes, pods, workloads or policies were read: %s", message.List(names), found)
}

// isPlainText reports whether a file's name suggests saved output, rather than a manual or a program.
func isPlainText(name string) bool {
	name = strings.TrimSuffix(strings.ToLower(filepath.Base(name)), ".gz")
	return !strings.HasPrefix(name, "readme") && slices.Contains([]string{"", ".txt", ".out"}, filepath.Ext(name))
}

func (l *loader) readFile(file files.File) error {
	text := bufio.NewReaderSize(file.Text, headBytes)
	peeked, err := files.Peek(text, headBytes)
	if err != nil {
		return fmt.Errorf("%s: %w", file.Name, err)
	}
	head := string(peeked)
	if head == "" && file.Named {
		return fmt.Errorf("%s: is empty", file.Name)
	}
	preamble := maxLinesAboveTable
	if file.Named || isPlainText(file.Name) {
		preamble = len(head)
	}
	r := &fileReader{loader: l, File: file, hasInvalidBytes: strings.Contains(head, invalidByte)}
	if table.Detect(head, preamble) {
		err = r.readTable(text)
	} else {
		err = r.readObjects(text)
	}
	if r.hasContent {
		l.recognised++
	} else {
		l.skippedFiles++
		if r.hasInvalidBytes && strings.Contains(head, "apiVersion") {
			l.objects.skipText(r.at(1), "its encoding is not UTF-8; "+files.EncodingAdvice)
		}
	}
	if _, hasPosition := errors.AsType[*positionError](err); err != nil && !hasPosition {
		return fmt.Errorf("%s: %w", file.Name, err)
	}
	return r.withEncodingHint(err)
}

// fileReader reads one file for a loader.
type fileReader struct {
	*loader
	files.File
	// hasContent is set by any object, list or table, and relevant by an object of a kind that we keep.
	hasContent, relevant bool
	// nonObjectLines are where the documents that are not objects start.
	nonObjectLines  []int
	hasInvalidBytes bool
}

func (r *fileReader) withEncodingHint(err error) error {
	if err == nil || !r.hasInvalidBytes {
		return err
	}
	return fmt.Errorf("%w; the cause may be the file's encoding, which is not UTF-8: %s", err, files.EncodingAdvice)
}

func (r *fileReader) at(line int) position { return position{file: r.Name, line: line} }

// isMeantAsInput tells a broken manifest from a manual, a script or a log that mentions a kind.
func (r *fileReader) isMeantAsInput(textErr *stream.Error) bool {
	hasWholeType := func(t metav1.TypeMeta) bool { return t.APIVersion != "" && affectsScheduling(t) }
	return files.IsManifest(r.Name) || isPlainText(r.Name) && slices.ContainsFunc(textErr.Affects, hasWholeType)
}

func (r *fileReader) readObjects(text io.Reader) error {
	err := stream.Read(text, r.readObject)
	if textErr, ok := errors.AsType[*stream.Error](err); ok {
		affected := slices.ContainsFunc(textErr.Affects, affectsScheduling)
		if r.Named || r.relevant || affected && r.isMeantAsInput(textErr) {
			return r.at(textErr.Line).errorf("%s", textErr.Cause)
		}
		if r.hasContent || affected {
			r.objects.skipText(r.at(textErr.Line), textErr.Cause+"; so was the rest of the file")
		}
		return nil
	}
	if err == nil && r.Named && !r.hasContent && len(r.nonObjectLines) > 0 {
		return r.at(r.nonObjectLines[0]).errorf("found %s", nothingRecognised)
	}
	if r.Named || r.relevant {
		for _, line := range r.nonObjectLines {
			r.objects.skipText(r.at(line), "it is not a Kubernetes object")
		}
	}
	return err
}
