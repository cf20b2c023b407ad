// Package input turns files, archives or a live cluster into the objects that bear on scheduling.
package input

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/input/files"
	"github.com/role-scheduler/role-scheduler/internal/input/stream"
	"github.com/role-scheduler/role-scheduler/internal/input/table"
)

const (
	// headBytes is how much of a file tells a table from objects.
	headBytes = 64 << 10
	// strayPreamble is how many lines may stand above a table in a file that the user did not
	// name. It is low, so that an example in a README is not taken for the cluster.
	strayPreamble = 1

	nothingRecognised = "no Kubernetes objects, and no table from kubectl get pods or kubectl get nodes"
)

// Options adjust how Load reads its input.
type Options struct {
	// Namespace is given to objects that have none. It defaults to "default".
	Namespace string
	// Stdin is read for the path "-".
	Stdin io.Reader
	// Cluster, if set, is listed before the paths are read, so that a file can replace its objects.
	Cluster *rest.Config
}

// Load reads files, folders, archives and standard input ("-") into one Snapshot, telling their
// formats by content. It returns as soon as ctx is done, though a read from a pipe that has
// stalled goes on waiting in the background.
func Load(ctx context.Context, paths []string, opts Options) (*cluster.Snapshot, error) {
	type result struct {
		snapshot *cluster.Snapshot
		err      error
	}
	done := make(chan result, 1)
	go func() {
		snapshot, err := load(ctx, paths, opts)
		done <- result{snapshot, err}
	}()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case r := <-done:
		return r.snapshot, r.err
	}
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

func load(ctx context.Context, paths []string, opts Options) (*cluster.Snapshot, error) {
	l := &loader{objects: newCollector(cmp.Or(opts.Namespace, metav1.NamespaceDefault))}
	walker := &files.Walker{Stdin: opts.Stdin, Visit: l.readFile}
	var err error
	if opts.Cluster != nil {
		err = l.readCluster(ctx, opts.Cluster)
	}
	for i := 0; i < len(paths) && err == nil; i++ {
		before := l.recognised
		if err = walker.Walk(ctx, paths[i]); err == nil && l.recognised == before {
			err = fmt.Errorf("%s: holds %s", files.DisplayName(paths[i]), nothingRecognised)
		}
	}
	if err = errors.Join(append(l.policyErrors, err)...); err != nil {
		return nil, err
	}
	snapshot, err := l.objects.snapshot()
	if err != nil {
		return nil, err
	}
	snapshot.SkippedFiles = l.skippedFiles + walker.Skipped
	return snapshot, nil
}

func (l *loader) readFile(file files.File) error {
	text := bufio.NewReaderSize(file.Text, headBytes)
	head, err := files.Peek(text, headBytes)
	if err != nil {
		return fmt.Errorf("%s: %w", file.Name, err)
	}
	if len(head) == 0 && file.Named {
		return fmt.Errorf("%s: is empty", file.Name)
	}
	preamble := strayPreamble
	if file.Named {
		preamble = len(head)
	}
	r := &fileReader{loader: l, File: file}
	if table.Detect(string(head), preamble) {
		err = r.readTable(text)
	} else {
		err = r.readObjects(text)
	}
	if r.recognisable {
		l.recognised++
	} else {
		l.skippedFiles++
	}
	if _, placed := errors.AsType[*placedError](err); err != nil && !placed {
		return fmt.Errorf("%s: %w", file.Name, err)
	}
	return err
}

// fileReader is a loader at work on one file.
type fileReader struct {
	*loader
	files.File
	// recognisable is set by any object, list or table, and relevant by one that we keep.
	recognisable, relevant bool
	// strayLines are where the documents that are not objects start.
	strayLines []int
}

func (r *fileReader) at(line int) place { return place{file: r.Name, line: line} }

func (r *fileReader) readTable(text io.Reader) error {
	r.recognisable = true
	return table.Read(text, func(row table.Row) error {
		from := origin{place: r.at(row.Line), table: true}
		switch {
		case row.Pod != nil:
			return r.objects.add(podKind, row.Pod, from)
		case row.Node != nil:
			return r.objects.add(nodeKind, row.Node, from)
		}
		r.objects.notes.skippedText(from.place, row.Skipped)
		return nil
	})
}

func (r *fileReader) readObjects(text io.Reader) error {
	err := stream.Read(text, r.readObject)
	if fault, ok := errors.AsType[*stream.Error](err); ok {
		if r.Named || r.relevant || slices.ContainsFunc(fault.Affects, bearsOnScheduling) {
			return r.at(fault.Line).errorf("%s", fault.Cause)
		}
		if r.recognisable {
			r.objects.notes.skippedText(r.at(fault.Line), fault.Cause+"; so was the rest of the file")
		}
		return nil
	}
	if err == nil && r.Named && !r.recognisable && len(r.strayLines) > 0 {
		return r.at(r.strayLines[0]).errorf("found %s", nothingRecognised)
	}
	if r.Named || r.relevant {
		for _, line := range r.strayLines {
			r.objects.notes.skippedText(r.at(line), "it is not a Kubernetes object")
		}
	}
	return err
}
