package plan

import (
	"github.com/role-scheduler/role-scheduler/internal/fault/guard"
	"github.com/role-scheduler/role-scheduler/internal/message"
)

// Command returns a shell command that makes the move, and waits until it has ended.
// It fails, and moves nothing, if the pod has left its node by then.
func (s Step) Command(waivers guard.Waivers) string {
	words := []string{"rolectl", "move", "-n", s.Pod.Namespace, s.Pod.Name, "--from", s.Pod.Spec.NodeName, "--how", string(s.How)}
	if s.RequestsNode() {
		words = append(words, "--request-node")
	}
	return message.Command(append(words, waivers.Flags()...)...)
}
