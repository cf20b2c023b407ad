package controlplane

import (
	"cmp"
	"path"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/util/workqueue"
)

// Object is an object of a built-in kind.
type Object interface {
	metav1.Object
	runtime.Object
}

// Store writes objects into etcd as they are, their status included. It fills a large cluster many
// times faster than the API server does. folder is etcd's name for their resource.
func Store[T Object](t testing.TB, c *Cluster, folder string, objects []T) {
	t.Helper()
	const writers = 32
	encoder := runtime.WithVersionEncoder{Encoder: protobuf.NewSerializer(scheme.Scheme, scheme.Scheme), ObjectTyper: scheme.Scheme}
	errs := make([]error, len(objects))
	workqueue.ParallelizeUntil(t.Context(), writers, len(objects), func(i int) {
		data, err := runtime.Encode(encoder, objects[i])
		if err == nil {
			_, err = c.etcd.Put(t.Context(), path.Join("/registry", folder, objects[i].GetNamespace(), objects[i].GetName()), string(data))
		}
		errs[i] = err
	})
	require.NoError(t, cmp.Or(errs...))
}
