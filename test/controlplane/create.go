package controlplane

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// Create creates the objects of a YAML or JSON stream in order, and fails the test if one is
// refused. An object with no namespace goes to default.
func (c *Cluster) Create(t testing.TB, manifest []byte) {
	t.Helper()
	require.NoError(t, c.TryCreate(t.Context(), manifest))
}

// TryCreate is Create, but returns the first refusal. As with kubectl, an unknown field is one.
func (c *Cluster) TryCreate(ctx context.Context, manifest []byte) error {
	const sniffBytes = 4096
	stream := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(manifest), sniffBytes)
	for {
		var object *unstructured.Unstructured // An empty document leaves it nil.
		if err := stream.Decode(&object); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("reading manifest: %w", err)
		}
		if object == nil {
			continue
		}
		if err := c.createAll(ctx, object); err != nil {
			return err
		}
	}
}

func (c *Cluster) createAll(ctx context.Context, object *unstructured.Unstructured) error {
	if !object.IsList() {
		return c.create(ctx, object)
	}
	list, err := object.ToList()
	if err != nil {
		return err
	}
	for i := range list.Items {
		if err := c.create(ctx, &list.Items[i]); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) create(ctx context.Context, object *unstructured.Unstructured) error {
	kind := object.GroupVersionKind()
	mapping, err := c.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if meta.IsNoMatchError(err) {
		c.mapper.Reset() // Its CRD may be newer than the cached discovery.
		mapping, err = c.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	}
	if err != nil {
		return err
	}
	namespace := metav1.NamespaceNone
	if mapping.Scope.Name() == meta.RESTScopeNameNamespace {
		namespace = cmp.Or(object.GetNamespace(), metav1.NamespaceDefault)
	}
	options := metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict}
	if _, err := c.Dynamic.Resource(mapping.Resource).Namespace(namespace).Create(ctx, object, options); err != nil {
		return fmt.Errorf("creating %s %s: %w", kind.Kind, object.GetName(), err)
	}
	return nil
}
