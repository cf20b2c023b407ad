// Package lookup finds the workloads, pods and nodes that a user names.
package lookup

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/sim"
)

// Matches reports whether the workload answers to NAME or NAMESPACE/NAME, either of which may be
// a glob, or to KIND/NAME as kubectl takes it.
func Matches(id cluster.WorkloadID, pattern string) bool {
	prefix, name, qualified := strings.Cut(pattern, "/")
	if !qualified {
		prefix, name = "*", pattern
	}
	if id.Kind == policy.KindCronJob {
		name = policy.IdentityOfTemplate(policy.KindJob, name, &metav1.ObjectMeta{}).Name
	}
	return (policy.MatchGlob(prefix, id.Namespace) || strings.EqualFold(prefix, id.Kind)) && policy.MatchGlob(name, id.Name)
}

func idsOf(workloads []*sim.Workload) []cluster.WorkloadID {
	ids := make([]cluster.WorkloadID, len(workloads))
	for i, w := range workloads {
		ids[i] = w.WorkloadID
	}
	return ids
}

// matching returns the candidates that answer to a pattern, or an error that suggests one.
func matching(candidates []cluster.WorkloadID, pattern, what string) ([]cluster.WorkloadID, error) {
	var names []string
	var found []cluster.WorkloadID
	for _, id := range candidates {
		switch {
		case Matches(id, pattern):
			found = append(found, id)
		case strings.Contains(pattern, "/"):
			names = append(names, id.String())
		default:
			names = append(names, id.Name)
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("there is no %s %q%s", what, pattern, message.Hint(pattern, names))
	}
	return found, nil
}

// theOne returns the one candidate that a name means. namespace settles a name that several have.
func theOne(candidates []cluster.WorkloadID, namespace, name, what string) (cluster.WorkloadID, error) {
	found, err := matching(candidates, name, what)
	if err != nil {
		return cluster.WorkloadID{}, err
	}
	here := slices.DeleteFunc(slices.Clone(found), func(id cluster.WorkloadID) bool { return id.Namespace != namespace })
	if len(here) > 0 {
		found = here
	}
	if len(found) > 1 {
		var names []string
		for _, id := range found {
			names = append(names, id.Kind+" "+id.String())
		}
		return cluster.WorkloadID{}, fmt.Errorf("%q could be any of %s; write NAMESPACE/NAME or KIND/NAME", name, message.List(names))
	}
	return found[0], nil
}

// Scalable returns the one workload of that name, if it is of a kind that has a number of replicas.
func Scalable(c *sim.Cluster, namespace, name string) (*sim.Workload, error) {
	workloads := c.Workloads()
	ids := idsOf(workloads)
	id, err := theOne(ids, namespace, name, "workload")
	if err != nil {
		return nil, err
	}
	if (policy.Identity{Kind: id.Kind}).NodeBound() {
		return nil, fmt.Errorf("%s has one pod for each of its nodes, and no number of replicas", id)
	}
	return workloads[slices.Index(ids, id)], nil
}

// Pods returns a test for the pod of that name, or else for the pods of the workload of that name.
func Pods(c *sim.Cluster, namespace, name string) (func(*sim.Pod) bool, error) {
	identify := func(p *sim.Pod) cluster.WorkloadID {
		return cluster.WorkloadID{Namespace: p.Object.Namespace, Kind: policy.KindPod, Name: p.Object.Name}
	}
	var candidates []cluster.WorkloadID
	for _, p := range c.Pods() {
		candidates = append(candidates, identify(p))
	}
	if !slices.ContainsFunc(candidates, func(id cluster.WorkloadID) bool { return Matches(id, name) }) {
		candidates = slices.Concat(idsOf(c.Workloads()), candidates)
		identify = func(p *sim.Pod) cluster.WorkloadID { return p.Workload.WorkloadID }
	}
	id, err := theOne(candidates, namespace, name, "pod or workload")
	return func(p *sim.Pod) bool { return identify(p) == id }, err
}

// Nodes returns the names of the nodes that match a name glob or a label selector.
func Nodes(c *sim.Cluster, pick string) ([]string, error) {
	picks := func(node *corev1.Node) bool { return policy.MatchGlob(pick, node.Name) }
	known := NodeNames
	if strings.Contains(pick, "=") {
		selector, err := labels.Parse(pick)
		if err != nil {
			return nil, fmt.Errorf("%q is no label selector: %w", pick, err)
		}
		picks = func(node *corev1.Node) bool { return selector.Matches(labels.Set(node.Labels)) }
		known = LabelTexts
	}
	picked := slices.DeleteFunc(slices.Clone(c.Nodes()), func(node *corev1.Node) bool { return !picks(node) })
	if len(picked) == 0 {
		return nil, fmt.Errorf("%q matches no node%s", pick, message.Hint(pick, known(c.Nodes())))
	}
	return NodeNames(picked), nil
}

// NodeNames returns the names in the same order.
func NodeNames(nodes []*corev1.Node) []string {
	names := make([]string, len(nodes))
	for i, node := range nodes {
		names[i] = node.Name
	}
	return names
}

// LabelTexts returns each KEY=VALUE that a node has, sorted.
func LabelTexts(nodes []*corev1.Node) []string {
	texts := sets.New[string]()
	for _, node := range nodes {
		for key, value := range node.Labels {
			texts.Insert(key + "=" + value)
		}
	}
	return sets.List(texts)
}

// CheckRolls refuses a pattern that names no workload that has rolling updates.
func CheckRolls(c *sim.Cluster, pattern string) error {
	rolling := slices.DeleteFunc(c.Workloads(), func(w *sim.Workload) bool { return !w.Rolls() && !Rolls(w, pattern) })
	_, err := matching(idsOf(rolling), pattern, "Deployment or StatefulSet")
	return err
}

// Rolls reports whether a pattern of --rollout picks the workload. A DaemonSet rolls only if it is named in full.
func Rolls(w *sim.Workload, pattern string) bool {
	if w.Kind == policy.KindDaemonSet {
		return w.Source != nil && (pattern == w.Name || pattern == w.String())
	}
	return w.Rolls() && Matches(w.WorkloadID, pattern)
}
