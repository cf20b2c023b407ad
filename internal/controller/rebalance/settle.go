package rebalance

import (
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/controller/survey"
)

const (
	// creationGap makes a replacement newer than every replica, as creation times have only seconds.
	creationGap = time.Second
	// admissionDelay is how long the API servers may take to use a changed admission policy.
	admissionDelay = 5 * time.Second
)

// faultClock knows since when each fault has been seen. A new leader starts it anew, and so only waits longer.
type faultClock map[faultKey]time.Time

type faultKey struct {
	group  survey.Group
	reason string
}

// update keeps the times of the groups that are moving, whose faults are hidden while a pod is away.
func (c *faultClock) update(found *survey.Survey, moving sets.Set[survey.Group]) {
	now, next := time.Now(), faultClock{}
	for f, since := range *c {
		if moving.Has(f.group) {
			next[f] = since
		}
	}
	note := func(f faultKey) {
		since, known := (*c)[f]
		if !known {
			since = now
		}
		next[f] = since
	}
	for _, finding := range found.Findings {
		for _, move := range finding.Moves {
			note(faultKey{finding.Group, move.Reason})
		}
		for _, blocked := range finding.Blocked {
			note(faultKey{finding.Group, blocked.Reason})
		}
	}
	*c = next
}

// due is when a fault may be mended. An edit of the policy's rules starts the wait anew, which leaves time to take it back.
func (c faultClock) due(finding *survey.Finding, reason string, p *survey.Policy) time.Time {
	since, known := c[faultKey{finding.Group, reason}]
	if !known {
		since = time.Now()
	}
	return later(later(since, p.RulesSince).Add(p.Object.Spec.Rebalance.SettleTime()), finding.NewestSeen.Add(creationGap))
}

// firstDue is when the first of the workload's planned moves may be made.
func (c faultClock) firstDue(finding *survey.Finding, p *survey.Policy) (first time.Time) {
	for _, move := range finding.Moves {
		if due := c.due(finding, move.Reason, p); first.IsZero() || due.Before(first) {
			first = due
		}
	}
	return first
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
