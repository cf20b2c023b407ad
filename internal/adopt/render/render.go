// Package render writes roles into the pod templates of a stream of manifests, and leaves the rest
// of its text as it is. internal/policy decides what to write.
package render

import (
	"context"
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/adopt/render/yamledit"
	"github.com/role-scheduler/role-scheduler/internal/input/limits"
	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// MaxInputBytes bounds a stream, which is held whole so that nothing is written before an error.
const MaxInputBytes = 8 * limits.DocumentBytes

const maxWarnings = 50

// Options says how to render.
type Options struct {
	Policies *policy.Set
	// Namespace is that of the workloads that name none.
	Namespace     string
	KeepScheduler bool
}

// Result is a rendered stream.
type Result struct {
	Text     string
	Warnings []string
}

type renderer struct {
	Options
	warnings []string
	// unlisted counts the warnings past maxWarnings.
	unlisted int
}

// Stream renders YAML or JSON manifests, given as UTF-8 with LF line ends.
func Stream(ctx context.Context, manifests string, options Options) (Result, error) {
	r := renderer{Options: options}
	var out strings.Builder
	for document, err := range yamledit.Documents(manifests) {
		if err := errors.Join(err, ctx.Err()); err != nil {
			return Result{}, err
		}
		root, err := r.object(document.Root, metav1.TypeMeta{})
		if err != nil {
			return Result{}, err
		}
		text, err := document.Print(root)
		if err != nil {
			return Result{}, err
		}
		out.WriteString(text)
	}
	if r.unlisted > 0 {
		r.warnings = append(r.warnings, fmt.Sprintf("and %d more warnings", r.unlisted))
	}
	return Result{Text: out.String(), Warnings: r.warnings}, nil
}

// object renders a document or an item of a list, which may imply its type.
func (r *renderer) object(value *yamledit.Value, implied metav1.TypeMeta) (*yamledit.Value, error) {
	switch value.Kind() {
	case yamledit.Null:
		return value, nil
	case yamledit.Sequence:
		return r.items(value, implied)
	case yamledit.Scalar:
		return nil, &yamledit.Error{Line: value.Line(), Cause: "this is text, not a Kubernetes object"}
	}
	if line := value.SecondLine("kind"); line > 0 {
		return nil, &yamledit.Error{Line: line, Cause: "kind is given twice: put a line of --- between documents"}
	}
	o := newObject(value, implied)
	if itemKind, isList := strings.CutSuffix(o.Kind, "List"); isList && o.Get("items").Kind() == yamledit.Sequence {
		items, err := r.items(o.Get("items"), metav1.TypeMeta{APIVersion: o.APIVersion, Kind: itemKind})
		return value.With("items", items), err
	}
	if path, isWorkload := o.templatePath(); isWorkload {
		return r.workload(o, path)
	}
	if reason := o.whyLeftAlone(); reason != "" {
		r.warn(o, reason)
	}
	return value, nil
}

func (r *renderer) items(list *yamledit.Value, implied metav1.TypeMeta) (*yamledit.Value, error) {
	items := make([]*yamledit.Value, len(list.Items()))
	for i, item := range list.Items() {
		var err error
		items[i], err = r.object(item, implied)
		if err != nil {
			return nil, err
		}
	}
	return list.WithItems(items), nil
}

func (r *renderer) warn(o object, message string) {
	if len(r.warnings) == maxWarnings {
		r.unlisted++
		return
	}
	r.warnings = append(r.warnings, o.fault(o.Value, message).Error())
}
