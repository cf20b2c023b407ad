package explain

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/internal/sim/run"
)

// factLabels say what a node is or where it stands. Other values would not make it another machine.
var factLabels = []string{
	corev1.LabelOSStable, corev1.LabelArchStable, corev1.LabelInstanceTypeStable, corev1.LabelTopologyZone, corev1.LabelTopologyRegion,
}

// podsByNode returns each node's pods: those of the run, and those that the input has there, which a real relabelling would meet.
func podsByNode(r *run.Run) map[string][]*sim.Pod {
	residents := map[string][]*sim.Pod{}
	for _, p := range r.Cluster.Pods() {
		residents[p.Node()] = append(residents[p.Node()], p)
		if p.RecordedNode != p.Node() {
			residents[p.RecordedNode] = append(residents[p.RecordedNode], p)
		}
	}
	return residents
}

// mayRelabel reports whether new labels leave the node's pods in their right place, and open no dedicated node.
func mayRelabel(r *run.Run, before, after *corev1.Node, residents []*sim.Pod) bool {
	changes := func(key string) bool {
		old, had := before.Labels[key]
		return had && old != after.Labels[key]
	}
	if r.Cluster.Policies.DedicatedTo(before) != nil || slices.ContainsFunc(factLabels, changes) {
		return false
	}
	return !slices.ContainsFunc(residents, func(p *sim.Pod) bool {
		follows := func(node *corev1.Node) bool { return r.Cluster.FaultOn(p, node) == "" }
		selects := func(spec *corev1.PodSpec) bool {
			return policy.SelectsNode(spec, after) || !policy.SelectsNode(spec, before)
		}
		// A DaemonSet's affinity is in its template only.
		template := p.Workload.Source.PodTemplate()
		return follows(before) && !follows(after) || !selects(&p.Object.Spec) || template != nil && !selects(&template.Spec)
	})
}

// labelsFor returns the node's labels with the fewest changes that meet the pod's selector and affinity, or nil if none do.
func labelsFor(pod *corev1.Pod, node *corev1.Node) map[string]string {
	var best map[string]string
	for _, term := range policy.RequiredNodeTerms(&pod.Spec) {
		candidate := *node
		candidate.Labels = maps.Collect(maps.All(node.Labels))
		maps.Copy(candidate.Labels, pod.Spec.NodeSelector)
		for _, requirement := range term.MatchExpressions {
			meet(candidate.Labels, requirement)
		}
		match := policy.SelectsNode(&pod.Spec, &candidate)
		keepsName := candidate.Labels[corev1.LabelHostname] == node.Labels[corev1.LabelHostname]
		if match && keepsName && (best == nil || len(labelEdits(node.Labels, candidate.Labels)) < len(labelEdits(node.Labels, best))) {
			best = candidate.Labels
		}
	}
	return best
}

// meet edits labels, if need be, so that they meet the requirement.
func meet(nodeLabels map[string]string, requirement corev1.NodeSelectorRequirement) {
	key := requirement.Key
	value, has := nodeLabels[key]
	listed := has && slices.Contains(requirement.Values, value)
	switch op := requirement.Operator; {
	case op == corev1.NodeSelectorOpExists && !has:
		nodeLabels[key] = "true"
	case op == corev1.NodeSelectorOpDoesNotExist, op == corev1.NodeSelectorOpNotIn && listed:
		delete(nodeLabels, key)
	case op == corev1.NodeSelectorOpIn && !listed && len(requirement.Values) > 0:
		nodeLabels[key] = requirement.Values[0]
	case (op == corev1.NodeSelectorOpGt || op == corev1.NodeSelectorOpLt) && len(requirement.Values) > 0:
		bound, _ := strconv.Atoi(requirement.Values[0])
		direction := 1
		if op == corev1.NodeSelectorOpLt {
			direction = -1
		}
		if number, err := strconv.Atoi(value); err != nil || cmp.Compare(number, bound) != direction {
			nodeLabels[key] = strconv.Itoa(bound + direction)
		}
	}
}

// labelEdits writes the difference as kubectl label takes it.
func labelEdits(before, after map[string]string) []string {
	var edits []string
	for key, value := range after {
		if old, had := before[key]; !had || old != value {
			edits = append(edits, key+"="+value)
		}
	}
	for key := range before {
		if _, kept := after[key]; !kept {
			edits = append(edits, key+"-")
		}
	}
	slices.Sort(edits)
	return edits
}
