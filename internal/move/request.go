package move

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// checkAutoscalerSees refuses to ask for a node with a replacement whose spec would not say which.
func (m Mover) checkAutoscalerSees(ctx context.Context, old, replacement *corev1.Pod, reason fault.Kind) error {
	if policy.HasGate(&replacement.Spec) {
		return nil
	}
	policies, err := m.readPolicies(ctx)
	if err != nil {
		return refuse("reading the policies: %w", err)
	}
	// A pod whose role is in doubt is judged as one that has none. A move by hand may be for a share, and not say so.
	if role, _ := policies.RoleOf(replacement); reason == fault.OffShare || reason == "" && role != nil && len(role.Shares) > 0 || role.Unseen(replacement) {
		return refuse("pod %s stays, as no autoscaler would see which node its replacement needs; add the scheduling gate %s to its template",
			old.Name, v1alpha1.RulesGate)
	}
	return nil
}

// autoscalersWord returns the last Event about the waiting replacement that its scheduler did not write, in brackets.
func (m Mover) autoscalersWord(ctx context.Context, s *Surge) string {
	var said []corev1.Event
	for _, pod := range slices.DeleteFunc(s.Replacements(), isBound) {
		var events corev1.EventList
		// The call-off must not hang on this.
		_ = m.Client.List(ctx, &events, client.InNamespace(pod.Namespace), client.MatchingFields{"involvedObject.uid": string(pod.UID)})
		said = append(said, slices.DeleteFunc(events.Items, func(e corev1.Event) bool { return reporterOf(e) == pod.Spec.SchedulerName })...)
	}
	if len(said) == 0 {
		return " (no autoscaler has spoken of it)"
	}
	last := slices.MaxFunc(said, func(a, b corev1.Event) int { return a.LastTimestamp.Compare(b.LastTimestamp.Time) })
	return fmt.Sprintf(" (%s: %s)", reporterOf(last), last.Message)
}

func reporterOf(event corev1.Event) string {
	return cmp.Or(event.ReportingController, event.Source.Component)
}
