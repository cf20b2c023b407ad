package survey

import (
	"reflect"
	"slices"
	"time"

	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	policyfile "github.com/role-scheduler/role-scheduler/internal/policy/file"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// Policy is a policy of the cluster, valid or not.
type Policy struct {
	*policy.Policy
	// Object is the policy as far as it could be read. It has no status.
	Object *v1alpha1.RolePolicy
	// RulesSince is when its namespaces and roles were first seen as they are.
	RulesSince time.Time

	fix []fault.Kind
}

func (s *Survey) readPolicies() {
	var sources []policy.Source
	for _, stored := range s.mirror.Policies() {
		object, err := policyfile.FromUnstructured(stored)
		sources = append(sources, policy.Source{Policy: object, Err: err})
	}
	s.compiled = policy.Compile(sources)
	var policies []*Policy
	// Both lists are by name.
	for i, compiled := range s.compiled.Policies() {
		p := &Policy{Policy: compiled, Object: sources[i].Policy, RulesSince: s.clock.Now(), fix: fault.FromPolicy(sources[i].Policy.Spec.Rebalance.Faults())}
		if earlier := s.Policy(p.Name); earlier != nil && sameRules(earlier.Object.Spec, p.Object.Spec) {
			p.RulesSince = earlier.RulesSince
		}
		policies = append(policies, p)
	}
	s.Policies = policies
}

func sameRules(a, b v1alpha1.RolePolicySpec) bool {
	a.Rebalance, b.Rebalance = nil, nil
	return reflect.DeepEqual(a, b)
}

// Policy returns the policy of that name, or nil.
func (s *Survey) Policy(name string) *Policy {
	return s.firstPolicy(func(p *Policy) bool { return p.Name == name })
}

// InvalidFor returns an invalid policy that holds the namespace, or nil.
func (s *Survey) InvalidFor(namespace string) *Policy {
	return s.firstPolicy(func(p *Policy) bool { return p.Err != nil && p.Holds(namespace) })
}

func (s *Survey) firstInvalid() *Policy {
	return s.firstPolicy(func(p *Policy) bool { return p.Err != nil })
}

func (s *Survey) firstPolicy(matches func(*Policy) bool) *Policy {
	if i := slices.IndexFunc(s.Policies, matches); i >= 0 {
		return s.Policies[i]
	}
	return nil
}

// policyOf names the policy that a pod follows: its role's, or else the first that holds its namespace.
func (s *Survey) policyOf(pod *sim.Pod) string {
	if pod.Role != nil {
		return pod.Role.Policy
	}
	if p := s.firstPolicy(func(p *Policy) bool { return p.Holds(pod.Object.Namespace) }); p != nil {
		return p.Name
	}
	return ""
}

// askedFor returns the faults that the pod's policy wants mended.
func (s *Survey) askedFor(pod *sim.Pod) []fault.Kind {
	if p := s.Policy(s.policyOf(pod)); p != nil {
		return p.fix
	}
	return nil
}

// InvalidNeighbour names an invalid policy that keeps some of p's pods from being judged, if there is one.
func (s *Survey) InvalidNeighbour(p *Policy) string {
	if s.firstInvalid() == nil {
		return ""
	}
	for _, id := range s.mirror.Workloads() {
		if invalid := s.InvalidFor(id.Namespace); invalid != nil && p.Holds(id.Namespace) {
			return invalid.Name
		}
	}
	return ""
}

// NodesOf counts the nodes that have a role.
func (s *Survey) NodesOf(role *policy.Role) int32 {
	if _, counted := s.nodeCounts[role]; !counted {
		s.nodeCounts[role] = 0
		for _, node := range s.Cluster.Nodes() {
			if role.HasNode(node) {
				s.nodeCounts[role]++
			}
		}
	}
	return s.nodeCounts[role]
}
