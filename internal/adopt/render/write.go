package render

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/role-scheduler/role-scheduler/internal/adopt/render/yamledit"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

const (
	requiredKey  = "requiredDuringSchedulingIgnoredDuringExecution"
	preferredKey = "preferredDuringSchedulingIgnoredDuringExecution"
)

// keyOrder is the order of new keys within a mapping.
var keyOrder = []string{
	"metadata", "spec", "schedulerName", "affinity", "tolerations", requiredKey, preferredKey, "matchExpressions", "matchFields",
}

// writer turns the difference between two templates into an edit of the first one's text.
type writer struct{ err error }

func (w *writer) template(written *yamledit.Value, have, want corev1.PodTemplateSpec) *yamledit.Value {
	metadata, spec := written.Get("metadata"), written.Get("spec")
	annotations := setText(metadata.Get("annotations"), v1alpha1.AppliedAnnotation, want.Annotations[v1alpha1.AppliedAnnotation])
	metadata = set(metadata, "annotations", annotations)

	spec = setText(spec, "schedulerName", want.Spec.SchedulerName)
	affinity := spec.Get("affinity")
	nodeAffinity := w.nodeAffinity(affinity.Get("nodeAffinity"), have, want)
	spec = set(spec, "affinity", set(affinity, "nodeAffinity", nodeAffinity))
	spec = setList(w, spec, "tolerations", have.Spec.Tolerations, want.Spec.Tolerations)
	return set(written, "metadata", metadata).With("spec", spec)
}

func (w *writer) nodeAffinity(written *yamledit.Value, have, want corev1.PodTemplateSpec) *yamledit.Value {
	from, to := nodeAffinityOf(have), nodeAffinityOf(want)
	written = setList(w, written, preferredKey,
		from.PreferredDuringSchedulingIgnoredDuringExecution, to.PreferredDuringSchedulingIgnoredDuringExecution)
	switch {
	case equality.Semantic.DeepEqual(from.RequiredDuringSchedulingIgnoredDuringExecution, to.RequiredDuringSchedulingIgnoredDuringExecution):
		return written
	case to.RequiredDuringSchedulingIgnoredDuringExecution == nil:
		return written.With(requiredKey, nil)
	}
	required := written.Get(requiredKey)
	terms := w.terms(required.Get("nodeSelectorTerms"), termsOf(have), termsOf(policy.Render(have, nil, false)), termsOf(want))
	return set(written, requiredKey, set(required, "nodeSelectorTerms", terms))
}

func nodeAffinityOf(template corev1.PodTemplateSpec) corev1.NodeAffinity {
	if affinity := template.Spec.Affinity; affinity != nil && affinity.NodeAffinity != nil {
		return *affinity.NodeAffinity
	}
	return corev1.NodeAffinity{}
}

func termsOf(template corev1.PodTemplateSpec) []corev1.NodeSelectorTerm {
	if required := nodeAffinityOf(template).RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
		return required.NodeSelectorTerms
	}
	return nil
}

// terms writes each wanted term as an edit of the user's own term that it was made from.
func (w *writer) terms(written *yamledit.Value, have, own, want []corev1.NodeSelectorTerm) *yamledit.Value {
	haveOrigins, wantOrigins := origins(have, own), origins(want, own)
	if haveOrigins == nil || wantOrigins == nil {
		return editList(w, written, have, want)
	}
	items := make([]*yamledit.Value, len(want))
	for i, term := range want {
		from, _ := slices.BinarySearch(haveOrigins, wantOrigins[i])
		items[i] = written.Items()[from]
		if !equality.Semantic.DeepEqual(have[from], term) {
			items[i] = setList(w, items[i], "matchExpressions", have[from].MatchExpressions, term.MatchExpressions)
			items[i] = setList(w, items[i], "matchFields", have[from].MatchFields, term.MatchFields)
		}
	}
	return written.WithItems(items)
}

// origins returns, for each rendered term, the index of the user's own term that it was made from.
// A role turns each non-empty term into the same number of terms. If the counts do not fit that,
// origins returns nil.
func origins(rendered, own []corev1.NodeSelectorTerm) []int {
	multiplied := len(slices.DeleteFunc(slices.Clone(own), policy.IsEmptyTerm))
	if multiplied == 0 || len(rendered) < len(own) || (len(rendered)-len(own))%multiplied != 0 {
		return nil
	}
	var indexes []int
	for i, term := range own {
		indexes = append(indexes, i)
		if !policy.IsEmptyTerm(term) {
			indexes = append(indexes, slices.Repeat([]int{i}, (len(rendered)-len(own))/multiplied)...)
		}
	}
	return indexes
}

func setList[T any](w *writer, parent *yamledit.Value, key string, have, want []T) *yamledit.Value {
	return set(parent, key, editList(w, parent.Get(key), have, want))
}

// editList keeps the text of the items that stay.
func editList[T any](w *writer, written *yamledit.Value, have, want []T) *yamledit.Value {
	items := make([]*yamledit.Value, len(want))
	next := 0
	for i, item := range want {
		if at := slices.IndexFunc(have[next:], func(own T) bool { return equality.Semantic.DeepEqual(own, item) }); at >= 0 {
			items[i], next = written.Items()[next+at], next+at+1
			continue
		}
		var err error
		items[i], err = yamledit.New(item)
		w.err = cmp.Or(w.err, err)
	}
	return written.WithItems(items)
}

// set drops a collection that an edit has emptied, but keeps [] or {} inside a block. A render
// never adds brackets there, so the user wrote them.
func set(parent *yamledit.Value, key string, value *yamledit.Value) *yamledit.Value {
	if value != parent.Get(key) && value.IsEmpty() && (!value.IsFlow() || parent.IsFlow()) {
		value = nil
	}
	return parent.With(key, value, keyOrder...)
}

func setText(parent *yamledit.Value, key, text string) *yamledit.Value {
	if parent.Get(key).Text() == text {
		return parent
	}
	return set(parent, key, yamledit.String(text))
}
