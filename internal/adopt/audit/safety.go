package audit

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/policy"
)

// settle gives the API server time to load a new admission policy, before pods are made.
const settle = "sleep 5"

// script joins a command that replaces no pod with one that has the controller replace them all.
// Either may be empty. What could take the workload down becomes a comment, so the line is safe to paste.
func (f fixer) script(first, replace string) string {
	line := first + replace
	if first != "" && replace != "" {
		line = first + " && " + settle + " && " + replace
	}
	if reason := f.whyNoNode(); reason != "" {
		return withComment("", "held back, as "+reason+": "+line)
	}
	if reason := f.whyDowntime(); reason != "" && replace != "" {
		return withComment(first, "held back, as "+reason+": "+replace)
	}
	return line
}

// withComment takes a text with no semicolon and no apostrophe of ours, as an interactive zsh knows no comments.
func withComment(command, text string) string {
	if command != "" {
		command += " "
	}
	return command + "# " + message.Escape(text)
}

// whyNoNode says why a pod that follows the role would find no node, or is empty.
func (f fixer) whyNoNode() string {
	if contradiction, found := f.contradictions[f.item]; found {
		return contradiction.String()
	}
	knowsNodes := len(f.snap.Nodes) > 0 && len(f.snap.UnlabelledNodes) == 0
	if f.role != nil && knowsNodes && len(f.roleNodes[f.role]) == 0 && f.serving() > 0 {
		return "role " + f.role.Name + " has no node"
	}
	return ""
}

// serving counts the pods that may be serving. One whose status is not in the input does.
func (f fixer) serving() int {
	notReady := func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status != corev1.ConditionTrue }
	count := 0
	for _, pod := range f.item.Pods {
		if pod.Spec.NodeName != "" && !slices.ContainsFunc(pod.Status.Conditions, notReady) {
			count++
		}
	}
	return count
}

// whyDowntime says why a rollout could leave no replica ready, or is empty. A rollout heeds no disruption budget.
func (f fixer) whyDowntime() string {
	rolls := slices.Contains([]string{policy.KindDeployment, policy.KindRollout, policy.KindStatefulSet}, f.item.Kind)
	switch {
	case !rolls || f.serving() == 0:
		return ""
	case f.item.Source == nil:
		return "the input does not show whether its rollout keeps a replica ready"
	case f.stoppedAtOnce() >= f.serving():
		return "its rollout would leave no replica ready"
	}
	return ""
}

// stoppedAtOnce returns how many ready replicas the workload's strategy may stop before a new one is ready.
func (f fixer) stoppedAtOnce() int {
	source := f.item.Source
	replicas := int(source.Replicas)
	scaled := func(value *intstr.IntOrString, roundUp bool) int {
		// A value that is absent or does not parse counts as 0.
		n, _ := intstr.GetScaledValueFromIntOrPercent(value, replicas, roundUp)
		return n
	}
	if strategy := source.StatefulSetStrategy; strategy != nil {
		switch {
		case strategy.Type == appsv1.OnDeleteStatefulSetStrategyType:
			return 0
		case strategy.Type != appsv1.RollingUpdateStatefulSetStrategyType:
			return len(f.item.Pods)
		case strategy.RollingUpdate == nil:
			return 1
		}
		return max(scaled(strategy.RollingUpdate.MaxUnavailable, false), 1)
	}
	strategy := source.DeploymentStrategy
	switch {
	case source.BlueGreen:
		return 0
	case strategy == nil || strategy.RollingUpdate == nil || strategy.Type == appsv1.RecreateDeploymentStrategyType:
		return len(f.item.Pods)
	}
	unavailable := scaled(strategy.RollingUpdate.MaxUnavailable, false)
	if unavailable == 0 && scaled(strategy.RollingUpdate.MaxSurge, true) == 0 {
		unavailable = 1
	}
	// The replicas that are not ready use up the allowance first.
	return unavailable - max(replicas-f.serving(), 0)
}
