package ranking

import (
	"fmt"
	"iter"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	corelisters "k8s.io/client-go/listers/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// Candidate is the pod being scheduled, with its view of the index for one cycle.
type Candidate struct {
	// Pod is the effective pod.
	Pod *corev1.Pod
	// Role is nil for a pod that has none.
	Role     *policy.Role
	Workload policy.Identity
	// OneNodeClaims names the pod's ReadWriteOnce claims that some pod uses. The caller sets it.
	OneNodeClaims []string

	index           *Index
	info            fwk.PodInfo
	namespaces      corelisters.NamespaceLister
	namespaceLabels labels.Set
	// maybeSelecting holds the groups that may have a term that selects the pod.
	maybeSelecting groupSet
	// replicaMembers is what replicas returns, once foundReplicas is set.
	replicaMembers [][]member
	foundReplicas  bool
}

// Candidate prepares a pod of the given role for one cycle.
func (x *Index) Candidate(pod *corev1.Pod, role *policy.Role, namespaces corelisters.NamespaceLister) (*Candidate, error) {
	effective := policy.Effective(pod, role)
	info, err := framework.NewPodInfo(effective)
	if err != nil {
		return nil, fmt.Errorf("parsing the pod's affinity: %w", err)
	}
	c := &Candidate{
		Pod: effective, Role: role, Workload: policy.IdentityOf(pod),
		index: x, info: info, namespaces: namespaces, maybeSelecting: x.groups.maySelect(pod),
	}
	if len(c.maybeSelecting) > 0 {
		// As in upstream, an unknown namespace has no labels.
		if namespace, err := namespaces.Get(pod.Namespace); err == nil {
			c.namespaceLabels = namespace.Labels
		}
	}
	return c, nil
}

// selectedBy yields, once each, the groups that one of the pod's own terms selects.
func (c *Candidate) selectedBy(term *fwk.AffinityTerm) iter.Seq[*group] {
	namespaces := term.Namespaces
	switch {
	case term.NamespaceSelector.Empty():
		namespaces = c.index.groups.namespaces
	case choosesNamespacesByLabel(term):
		namespaces = namespaces.Clone()
		// Listing an informer's cache does not fail.
		selected, _ := c.namespaces.List(term.NamespaceSelector)
		for _, namespace := range selected {
			namespaces.Insert(namespace.Name)
		}
	}
	return func(yield func(*group) bool) {
		for namespace := range namespaces {
			for g := range c.index.groups.matching(namespace, term.Selector) {
				if !yield(g) {
					return
				}
			}
		}
	}
}

func (c *Candidate) workloadKey() workloadKey {
	return workloadKey{c.Pod.Namespace, c.Workload.Kind, c.Workload.Name}
}

func (c *Candidate) isOtherRevision(g *group) bool {
	return g.revision != c.Workload.Revision && g.workload == c.workloadKey()
}

// counts reports whether the pod-affinity and spread rules count the group's pods. They ignore
// pods that will soon be gone: terminating pods, and the workload's other revisions.
func (c *Candidate) counts(g *group) bool {
	return !g.terminating && !c.isOtherRevision(g)
}

// spreadSelector returns the selector of a topology spread constraint, with its matchLabelKeys.
func (c *Candidate) spreadSelector(constraint *corev1.TopologySpreadConstraint) (labels.Selector, error) {
	selector, err := metav1.LabelSelectorAsSelector(constraint.LabelSelector)
	if err != nil {
		return nil, fmt.Errorf("parsing a topology spread constraint: %w", err)
	}
	for _, key := range constraint.MatchLabelKeys {
		if value, ok := c.Pod.Labels[key]; ok {
			same, _ := labels.SelectorFromValidatedSet(labels.Set{key: value}).Requirements()
			selector = selector.Add(same...)
		}
	}
	return selector, nil
}

// spreadGroups yields the groups that a constraint's selector counts.
func (c *Candidate) spreadGroups(selector labels.Selector) iter.Seq[*group] {
	if selector.Empty() {
		// Upstream counts no pod for an empty selector.
		selector = labels.Nothing()
	}
	return c.index.groups.matching(c.Pod.Namespace, selector)
}

// AnyNodeHasImage reports whether a node lists the image, under the name as written or with its default tag.
func (c *Candidate) AnyNodeHasImage(image string) bool {
	return c.index.images[image] > 0 || c.index.images[image+":latest"] > 0
}

// RoleNodes returns the nodes that have the pod's role.
func (c *Candidate) RoleNodes() []fwk.NodeInfo {
	return c.index.infosAt(c.index.slotsOf(c.Role))
}
