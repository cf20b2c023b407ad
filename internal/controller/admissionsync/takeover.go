package admissionsync

import (
	"bytes"
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

var errStillDiffers = errors.New("it has fields that someone else set meanwhile")

// takeOver makes us the owner of the fields of everyone who wrote the spec, since an apply removes
// only its own manager's fields. Those who only added a label or an annotation keep it.
func (k *keeper) takeOver(ctx context.Context, live *unstructured.Unstructured) error {
	entries, others := live.GetManagedFields(), sets.New[string]()
	for i, entry := range entries {
		isOurs := entry.Manager == v1alpha1.ControllerName && entry.Operation == metav1.ManagedFieldsOperationApply
		if !isOurs && (owns(entry, "spec") || owns(entry, corev1.LastAppliedConfigAnnotation)) {
			// csaupgrade takes only from updates, and kubectl apply --server-side is not one.
			entries[i].Operation = metav1.ManagedFieldsOperationUpdate
			others.Insert(entry.Manager)
		}
	}
	if len(others) == 0 {
		return nil
	}
	live.SetManagedFields(entries)
	patch, err := csaupgrade.UpgradeManagedFieldsPatch(live, others, v1alpha1.ControllerName)
	if err != nil || patch == nil {
		return err
	}
	return k.writer.Patch(ctx, live, client.RawPatch(types.JSONPatchType, patch))
}

func owns(entry metav1.ManagedFieldsEntry, field string) bool {
	return entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:`+field+`"`))
}
