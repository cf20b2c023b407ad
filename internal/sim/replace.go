package sim

import (
	"errors"

	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
)

// Replace takes a pod off its node, and puts its unbound successor in its place. The successor
// keeps the pod's name, so that a report can tell where the pod went.
func (c *Cluster) Replace(p *Pod) error {
	next := *p
	// Its twins may be held to other zones by now.
	next.Object, next.twins = engine.Unbound(p.Object), nil
	// An ephemeral volume goes with its pod's UID.
	next.Object.UID += "/next"
	if p.pinned() {
		next.Reason = "the pod's template names its node"
	}
	if !p.FromInput {
		c.Factory.WarnOfProvisionedVolumes(p.Object)
	}
	return errors.Join(engine.Store(c.engine, c.Factory.ClaimsOf(next.Object)...), c.update(p, next))
}
