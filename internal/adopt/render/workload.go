package render

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/adopt/render/yamledit"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// workload renders the object's template, which is at path.
func (r *renderer) workload(o object, path []string) (*yamledit.Value, error) {
	if o.APIVersion == "" {
		return nil, o.fault(nil, "it has no apiVersion")
	}
	if err := o.checkMappings(path); err != nil {
		return nil, err
	}
	if name := o.Get("spec", "workloadRef", "name").Text(); o.Kind == policy.KindRollout && name != "" {
		if name != o.name() {
			r.warn(o, "its template is that of "+name+", which is rendered by that name; give both names the same role")
		}
		return o.Value, nil
	}
	template := o.Get(path...)
	if template.Get("spec").Kind() == yamledit.Null {
		r.warn(o, "it has no pod spec, and is left as it is")
		return o.Value, nil
	}
	if template.Get("spec", "nodeName").Text() != "" || isStatic(template) {
		return o.Value, nil
	}
	role, err := r.roleOf(o, template)
	if err != nil {
		return nil, err
	}
	if role == nil && template.Get("metadata", "annotations", v1alpha1.AppliedAnnotation) == nil {
		return o.Value, nil
	}
	have, err := o.readTemplate(path)
	if err != nil {
		return nil, err
	}
	var w writer
	edited := w.template(template, have, policy.Render(have, role, r.KeepScheduler))
	return replace(o.Value, path, edited), w.err
}

func replace(value *yamledit.Value, path []string, part *yamledit.Value) *yamledit.Value {
	if len(path) == 0 {
		return part
	}
	return value.With(path[0], replace(value.Get(path[0]), path[1:], part))
}

// isStatic is wider than policy.IdentityOf: a manifest may name a Node as its owner without
// marking it as the controller.
func isStatic(pod *yamledit.Value) bool {
	return pod.Get("metadata", "annotations", corev1.MirrorPodAnnotationKey) != nil ||
		slices.ContainsFunc(pod.Get("metadata", "ownerReferences").Items(), func(owner *yamledit.Value) bool {
			return owner.Get("kind").Text() == policy.KindNode
		})
}

func (r *renderer) roleOf(o object, template *yamledit.Value) (*policy.Role, error) {
	meta := metav1.ObjectMeta{
		Namespace:    cmp.Or(o.Get("metadata", "namespace").Text(), r.Namespace),
		Name:         o.name(),
		GenerateName: o.Get("metadata", "generateName").Text(),
		Labels:       map[string]string{},
	}
	if meta.Namespace == "" {
		return nil, o.fault(nil, "it has no namespace, and its role depends on one: give -n NAMESPACE "+
			"(through Helm, --post-renderer-args=--namespace=NAMESPACE)")
	}
	if err := readField(o, []string{"metadata", "ownerReferences"}, &meta.OwnerReferences); err != nil {
		return nil, err
	}
	labels := template.Get("metadata", "labels")
	for key, value := range labels.Fields {
		meta.Labels[key] = value.Text()
	}
	role, err := r.roleOfPods(o.Kind, meta)
	if err != nil {
		return nil, o.fault(labels.Get(v1alpha1.RoleLabel), err.Error())
	}
	return role, nil
}

// roleOfPods takes a workload's metadata, with its pods' labels.
func (r *renderer) roleOfPods(kind string, meta metav1.ObjectMeta) (*policy.Role, error) {
	if kind == policy.KindPod {
		return r.Policies.RoleOf(&corev1.Pod{ObjectMeta: meta})
	}
	if owner := metav1.GetControllerOfNoCopy(&meta); kind == policy.KindReplicaSet && owner != nil && owner.Kind == policy.KindDeployment {
		kind, meta.Name = owner.Kind, owner.Name
	}
	return r.Policies.RoleOfTemplate(kind, &meta, &meta)
}
