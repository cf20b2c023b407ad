package diff

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/sim"
)

// checkNamespaces refuses an object that names no namespace, and is about what is only in another.
func checkNamespaces(c *sim.Cluster, change *cluster.Snapshot) (err error) {
	check := func(kind string, object metav1.Object, what string, namespaces func() []string) {
		if err != nil || !change.NamespaceAssumed.Has(object.GetUID()) {
			return
		}
		if found := namespaces(); len(found) > 0 && !slices.Contains(found, object.GetNamespace()) {
			err = fmt.Errorf("the manifest of %s %s names no namespace, and %s in %s; give -n %[4]s, or -n %s if you mean that",
				kind, object.GetName(), what, found[0], object.GetNamespace())
		}
	}
	for _, manifest := range change.Workloads {
		id := cluster.IDOf(manifest)
		check(id.Kind, manifest, id.Name+" is", func() (found []string) {
			for _, w := range c.Workloads() {
				if w.Kind == id.Kind && w.Name == id.Name {
					found = append(found, w.Namespace)
				}
			}
			return found
		})
	}
	for _, budget := range change.DisruptionBudgets {
		check("PodDisruptionBudget", budget, "its pods are", func() (found []string) {
			// The loader has refused a selector that does not parse.
			selector, _ := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
			for _, manifest := range change.Workloads {
				if selector.Matches(labels.Set(manifest.Template.Labels)) {
					found = append(found, manifest.Namespace)
				}
			}
			for _, p := range c.Pods() {
				if selector.Matches(labels.Set(p.Object.Labels)) {
					found = append(found, p.Object.Namespace)
				}
			}
			return found
		})
	}
	for _, quota := range change.ResourceQuotas {
		check("ResourceQuota", quota, quota.Name+" is", func() (found []string) {
			for _, other := range c.Snapshot.ResourceQuotas {
				if other.Name == quota.Name {
					found = append(found, other.Namespace)
				}
			}
			return found
		})
	}
	return err
}
