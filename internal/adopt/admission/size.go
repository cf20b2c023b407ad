package admission

import (
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/runtime"
)

const (
	kibibyte = 1 << 10
	// A client-side apply copies the object into an annotation. The margin is for its key, and for others.
	maxClientSide = validation.TotalAnnotationSizeLimitB - kibibyte
	// etcd takes 1.5 MiB by default, which must hold the managed fields too.
	maxServerSide = 1024 * kibibyte
)

// checkObjectSizes refuses output of which kubectl would apply only a part.
func checkObjectSizes(objects []runtime.Object, opts Options) error {
	largest := 0
	for _, object := range objects {
		text, err := json.Marshal(object)
		if err != nil {
			return err
		}
		largest = max(largest, len(text))
	}
	const tooLarge = "these policies make an admission policy of %d KiB, and the limit is %d KiB %s"
	kibibytes := (largest + kibibyte - 1) / kibibyte
	switch {
	case largest > maxServerSide:
		return fmt.Errorf(tooLarge, kibibytes, maxServerSide/kibibyte, "even for a server-side apply; use globs or fewer roles, or use rolectl render")
	case largest > maxClientSide && !opts.ServerSide:
		return fmt.Errorf(tooLarge, kibibytes, maxClientSide/kibibyte, "for a plain kubectl apply; pass --server-side to both rolectl admission and kubectl apply")
	}
	return nil
}
