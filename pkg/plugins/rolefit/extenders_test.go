package rolefit_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"
	fwk "k8s.io/kube-scheduler/framework"
)

// fakeExtender refuses some nodes, gives one the top score, and records the nodes that it was offered.
type fakeExtender struct {
	fwk.Extender
	refused   []string
	favourite string
	offered   []string
}

func (*fakeExtender) Name() string                  { return "fake" }
func (*fakeExtender) IsInterested(*corev1.Pod) bool { return true }
func (*fakeExtender) IsFilter() bool                { return true }
func (*fakeExtender) IsPrioritizer() bool           { return true }

func (e *fakeExtender) Filter(_ *corev1.Pod, nodes []fwk.NodeInfo) (passed []fwk.NodeInfo, failed, unresolvable extenderv1.FailedNodesMap, err error) {
	failed = extenderv1.FailedNodesMap{}
	for _, node := range nodes {
		name := node.Node().Name
		e.offered = append(e.offered, name)
		if slices.Contains(e.refused, name) {
			failed[name] = "refused by the extender"
		} else {
			passed = append(passed, node)
		}
	}
	return passed, failed, nil, nil
}

func (e *fakeExtender) Prioritize(*corev1.Pod, []fwk.NodeInfo) (scores *extenderv1.HostPriorityList, weight int64, err error) {
	return &extenderv1.HostPriorityList{{Host: e.favourite, Score: extenderv1.MaxExtenderPriority}}, 1, nil
}

func TestExtenders(t *testing.T) {
	// Spread ranks busy last. The stock scores favour big over small.
	nodes := []*corev1.Node{webNode("big", "8", "z1"), webNode("small", "4", "z1"), webNode("busy", "64", "z1"), otherNode("outside", "64", "z1")}
	for name, test := range map[string]struct {
		extender fakeExtender
		want     string
	}{
		"it has no opinion":                {fakeExtender{}, "big"},
		"it refuses the best node":         {fakeExtender{refused: []string{"big"}}, "small"},
		"it refuses all of the best nodes": {fakeExtender{refused: []string{"big", "small"}}, "busy"},
		"it refuses the whole role":        {fakeExtender{refused: []string{"big", "small", "busy"}}, ""},
		"its score breaks a tie":           {fakeExtender{favourite: "small"}, "small"},
		"its score does not beat spread":   {fakeExtender{favourite: "busy"}, "big"},
	} {
		t.Run(name, func(t *testing.T) {
			s := loadedScheduler(t, withRoles(t, webRole).Policies, nodes, replica("old", "web", "v1").Node("busy").Obj())
			s.Extenders = []fwk.Extender{&test.extender}
			assert.Equal(t, test.want, s.nodeFor(replica("new", "web", "v1").Obj()))
			assert.ElementsMatch(t, []string{"big", "small", "busy"}, test.extender.offered)
		})
	}
}

func TestAnExtenderIsOfferedMoreThanASample(t *testing.T) {
	var nodes []*corev1.Node
	for i := range 500 {
		nodes = append(nodes, webNode(fmt.Sprint("n", i), "4", "z1"))
	}
	s, extender := loadedScheduler(t, withRoles(t, webRole).Policies, nodes), &fakeExtender{favourite: "n499"}
	s.Extenders = []fwk.Extender{extender}
	assert.Equal(t, "n499", s.nodeFor(replica("new", "web", "v1").Obj()))
	assert.Len(t, extender.offered, len(nodes))
}
