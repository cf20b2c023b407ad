package admissionsync

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	admissiondefaults "k8s.io/kubernetes/pkg/apis/admissionregistration/v1"

	"github.com/role-scheduler/role-scheduler/internal/adopt/admission"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

var (
	rolePolicyKind = v1alpha1.SchemeGroupVersion.WithKind("RolePolicy")
	mutatingKind   = admissionv1.SchemeGroupVersion.WithKind("MutatingAdmissionPolicy")
	// outputKinds is in the order of deletion: a binding goes before its policy.
	outputKinds = []schema.GroupVersionKind{
		admissionv1.SchemeGroupVersion.WithKind("MutatingAdmissionPolicyBinding"), mutatingKind,
		admissionv1.SchemeGroupVersion.WithKind("ValidatingAdmissionPolicyBinding"),
		admissionv1.SchemeGroupVersion.WithKind("ValidatingAdmissionPolicy"),
	}
)

// scheme has the API server's defaults, so that a stored object compares equal to what was applied.
var scheme = func() *runtime.Scheme {
	s := runtime.NewScheme()
	utilruntime.Must(admissiondefaults.AddToScheme(s))
	return s
}()

func emptyObject(kind schema.GroupVersionKind) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(kind)
	return object
}

// wantedObjects returns the output of rolectl admission, with defaults. With no policy there is none.
func wantedObjects(set *policy.Set, opts admission.Options) ([]*unstructured.Unstructured, error) {
	if len(set.Policies()) == 0 {
		return nil, nil
	}
	if err := firstInvalid(set); err != nil {
		return nil, err
	}
	opts.ServerSide = true
	typed, err := admission.Objects(set, opts)
	if err != nil {
		return nil, err
	}
	var objects []*unstructured.Unstructured
	for _, object := range typed {
		scheme.Default(object)
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
		if err != nil {
			return nil, err
		}
		delete(fields, "status")
		objects = append(objects, &unstructured.Unstructured{Object: fields})
	}
	return objects, nil
}

// matches reports whether live needs no write. It goes by what the object says, and not by who wrote it.
func matches(live, wanted *unstructured.Unstructured) bool {
	// kubectl's copy of an object is as large as the object, and would go stale.
	_, hasCopy := live.GetAnnotations()[corev1.LastAppliedConfigAnnotation]
	if hasCopy || !admission.IsOutput(live) {
		return false
	}
	// A pass through our own types drops the fields that a newer API server adds.
	typed, err := scheme.New(wanted.GroupVersionKind())
	if err != nil || runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, typed) != nil {
		return false
	}
	known, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	return err == nil && equality.Semantic.DeepEqual(known["spec"], wanted.Object["spec"])
}
