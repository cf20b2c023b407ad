package policy

import (
	"fmt"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// Share is a compiled share of a role.
type Share struct {
	v1alpha1.Share
	nodes        labels.Selector
	requirements Pin
}

// HasNode reports whether the node is one of the share's.
func (s *Share) HasNode(node *corev1.Node) bool { return s.nodes.Matches(labels.Set(node.Labels)) }

// NodesKey is the same for shares that select their nodes alike.
func (s *Share) NodesKey() string { return s.nodes.String() }

func (s *Share) String() string {
	bound, amount := "at most", s.AtMost
	if s.AtLeast != nil {
		bound, amount = "at least", s.AtLeast
	}
	return fmt.Sprintf("%s %s on {%s}", bound, amount, s.nodes)
}

// Want returns how many of n replicas the share wants at least, or allows at most.
func (s *Share) Want(n int) int {
	amount, roundUp := s.AtMost, 0
	if s.AtLeast != nil {
		amount, roundUp = s.AtLeast, 99
	}
	switch {
	case amount == nil:
		// Only an invalid policy has such a share, and it places no pod.
		return n
	case amount.Type == intstr.String:
		percent, _ := strconv.Atoi(strings.TrimSuffix(amount.StrVal, "%"))
		return (n*percent + roundUp) / 100
	case s.AtLeast != nil:
		return min(n, int(amount.IntVal))
	}
	return int(amount.IntVal)
}

// Miss returns by how many replicas the share is missed, where its nodes have some of n.
func (s *Share) Miss(have, n int) int {
	if s.AtLeast != nil {
		return max(s.Want(n)-have, 0)
	}
	return max(have-s.Want(n), 0)
}

// Pull says what the share asks of the nth replica, where its nodes have some of the others.
func (s *Share) Pull(have, n int) Pull {
	switch {
	case s.AtLeast != nil && have < s.Want(n):
		return Attracts
	case s.AtLeast == nil && have >= s.Want(n):
		return Repulses
	}
	return Neutral
}

// Pull is what a share asks of the next replica.
type Pull int

// The pulls.
const (
	Neutral Pull = iota
	// Attracts ranks the share's nodes higher, and Repulses lower.
	Attracts
	Repulses
)

// Missed reports whether a node, in the share or not, goes against the pull.
func (p Pull) Missed(inShare bool) bool { return p == Attracts && !inShare || p == Repulses && inShare }

// SharesFor returns the shares that serve the workload's pods. r may be nil.
func (r *Role) SharesFor(w Identity) []*Share {
	if r == nil || w.NodeBound() || w.Kind == KindPod && !r.PoolsReplicas() {
		return nil
	}
	return r.shares
}

// AllShares returns the role's shares, in order.
func (r *Role) AllShares() []*Share { return r.shares }

// PoolsReplicas reports whether all the role's pods in a namespace count as replicas of one workload. r may be nil.
func (r *Role) PoolsReplicas() bool { return r != nil && r.SpreadScope == v1alpha1.SpreadScopeRole }

// Spreads reports whether spreadOver applies to the workload's pods. r may be nil.
func (r *Role) Spreads(w Identity) bool {
	switch {
	case r == nil || r.SpreadScope == "":
		return w.Replicated()
	case r.PoolsReplicas():
		return !w.NodeBound()
	}
	return !w.NodeBound() && w.Kind != KindPod
}
