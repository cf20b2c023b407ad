package size

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/sim"
)

// findUnproven finds the evicted pods that land on an architecture or a system where their workload has not run.
// No scheduler knows where an image runs, so only a pod whose own rules name that label may go there.
func (k *checker) findUnproven(evicted []*sim.Pod) {
	for _, p := range evicted {
		node, d := k.Cluster.Node(p.Node()), k.demandOfPod[p]
		if node == nil || d == nil || d.home == nil {
			continue
		}
		for _, label := range []string{corev1.LabelOSStable, corev1.LabelArchStable} {
			value := node.Labels[label]
			ranThere := func(other *sim.Pod) bool {
				d := k.demandOfPod[other]
				return d != nil && d.home != nil && cmp.Or(d.home.node.Labels[label], value) == value
			}
			if value != "" && !ranThere(p) && !slices.ContainsFunc(p.Workload.Pods(), ranThere) && !selectsBy(d.rule.spec, label) {
				k.add(problem{
					problemKey: problemKey{kind: unproven, workload: p.Workload},
					message:    fmt.Sprintf("%s would move to %s, where it has not run; a node affinity on %s allows that", p, value, label),
				})
			}
		}
	}
}

func selectsBy(spec *corev1.PodSpec, label string) bool {
	return spec.NodeSelector[label] != "" || slices.ContainsFunc(policy.RequiredNodeTerms(spec), func(term corev1.NodeSelectorTerm) bool {
		return slices.ContainsFunc(term.MatchExpressions, func(r corev1.NodeSelectorRequirement) bool { return r.Key == label })
	})
}
