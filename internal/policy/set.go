// Package policy takes a pod to its role, and on to its effective pod: the pod with the role's
// node affinity, tolerations and preferences. It does no I/O.
package policy

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// Set is a compiled set of policies. It is immutable.
type Set struct {
	policies []*Policy
	// dedicated holds one role for each distinct set of dedicated nodes.
	dedicated []*Role
	// digest differs between sets that would write different rules into some pod.
	digest string
}

// Policy is a compiled RolePolicy.
type Policy struct {
	Name       string
	Namespaces []string
	Roles      []*Role
	// Err is set for an invalid policy, which holds back the pods of its namespaces.
	Err error
}

// Source is a policy as it was read, with the error, if any, that reading it gave.
type Source struct {
	Policy *v1alpha1.RolePolicy
	Err    error
}

// InvalidPolicyError holds back the pods of an invalid policy's namespaces.
type InvalidPolicyError struct{ Policy *Policy }

func (e *InvalidPolicyError) Error() string {
	return fmt.Sprintf("RolePolicy %s is invalid: %v", e.Policy.Name, e.Policy.Err)
}

// NewSet compiles policies.
func NewSet(policies ...*v1alpha1.RolePolicy) *Set {
	sources := make([]Source, len(policies))
	for i, p := range policies {
		sources[i].Policy = p
	}
	return Compile(sources)
}

// Compile compiles policies, some of which may have been read only in part.
func Compile(sources []Source) *Set {
	set := &Set{}
	for _, source := range sources {
		set.policies = append(set.policies, compilePolicy(source))
	}
	slices.SortStableFunc(set.policies, func(a, b *Policy) int { return cmp.Compare(a.Name, b.Name) })
	set.digest = digestOfAll(set.policies)

	seen := map[string]bool{}
	for _, role := range set.Roles() {
		role.set = set
		if role.Dedicated && len(role.NodeSelectors) > 0 && !seen[role.NodesKey] {
			seen[role.NodesKey] = true
			set.dedicated = append(set.dedicated, role)
		}
	}
	return set
}

func compilePolicy(source Source) *Policy {
	spec := source.Policy.DeepCopy()
	spec.Default()
	compiled := &Policy{Name: spec.Name, Namespaces: spec.Spec.Namespaces, Err: source.Err}
	if errs := spec.Validate(); compiled.Err == nil && len(errs) > 0 {
		compiled.Err = errs.ToAggregate()
	}
	// An invalid policy keeps the roles that compile, so that its dedicated nodes stay closed.
	for _, roleSpec := range spec.Spec.Roles {
		role, err := compileRole(spec.Name, roleSpec)
		if err != nil {
			compiled.Err = cmp.Or(compiled.Err, err)
			continue
		}
		compiled.Roles = append(compiled.Roles, role)
	}
	return compiled
}

// Policies returns the policies in name order.
func (s *Set) Policies() []*Policy { return s.policies }

// Roles returns every role, in the order in which pods try them.
func (s *Set) Roles() []*Role {
	var roles []*Role
	for _, p := range s.policies {
		roles = append(roles, p.Roles...)
	}
	return roles
}

// Holds reports whether the policy serves a namespace.
func (p *Policy) Holds(namespace string) bool { return holdsNamespace(p.Namespaces, namespace) }

// Holds reports whether any policy serves a namespace.
func (s *Set) Holds(namespace string) bool {
	return slices.ContainsFunc(s.policies, func(p *Policy) bool { return p.Holds(namespace) })
}

// RoleOf returns the pod's role, or nil if it has none. An error says why the pod must wait.
func (s *Set) RoleOf(pod *corev1.Pod) (*Role, error) {
	return s.RoleFor(pod.Namespace, pod.Labels, IdentityOf(pod))
}

// RoleFor is RoleOf for pods that do not exist yet.
func (s *Set) RoleFor(namespace string, podLabels map[string]string, workload Identity) (*Role, error) {
	if workload.Kind == KindNode || IsOwnPod(podLabels) {
		return nil, nil
	}
	wanted, labelled := podLabels[v1alpha1.RoleLabel]
	var found *Role
	var others []string
	for _, p := range s.policies {
		if !p.Holds(namespace) {
			continue
		}
		if p.Err != nil {
			return nil, &InvalidPolicyError{Policy: p}
		}
		for _, role := range p.Roles {
			switch {
			case found != nil:
			case labelled && role.Name == wanted, !labelled && role.Selects(podLabels, workload):
				found = role
			case labelled:
				others = append(others, role.Name)
			}
		}
	}
	if labelled && found == nil {
		return nil, fmt.Errorf("the label %s names role %q, which no RolePolicy for namespace %s has%s",
			v1alpha1.RoleLabel, wanted, namespace, message.Hint(wanted, others))
	}
	return found, nil
}

// RoleOfTemplate returns the role that a controller's pods will have.
func (s *Set) RoleOfTemplate(kind string, controller, template *metav1.ObjectMeta) (*Role, error) {
	return s.RoleFor(controller.Namespace, template.Labels, IdentityOfTemplate(kind, controller.Name, template))
}

// DedicatedTo returns a dedicated role that the node has, or nil.
func (s *Set) DedicatedTo(node *corev1.Node) *Role {
	for _, role := range s.dedicated {
		if role.HasNode(node) {
			return role
		}
	}
	return nil
}

// Excluder returns the dedicated role that keeps a pod of the given role (nil for none) and
// workload off the node, or nil if none does.
func (s *Set) Excluder(node *corev1.Node, role *Role, workload Identity) *Role {
	if len(s.dedicated) == 0 || workload.NodeBound() || role != nil && len(role.NodeSelectors) > 0 && role.HasNode(node) {
		return nil
	}
	return s.DedicatedTo(node)
}
