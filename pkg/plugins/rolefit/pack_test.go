package rolefit_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
)

func TestPack(t *testing.T) {
	const gpu = "example.com/gpu"
	type amounts = map[corev1.ResourceName]string
	var nodes []*corev1.Node
	var load []*corev1.Pod
	for name, used := range map[string]amounts{
		"cpu": {"cpu": "12"}, "memory": {"memory": "48Gi"}, "gpu": {gpu: "2"}, "empty": {}, "full": {"cpu": "16", "memory": "64Gi", gpu: "4"},
	} {
		nodes = append(nodes, node(name, "16").Capacity(amounts{"cpu": "16", "memory": "64Gi", gpu: "4"}).Obj())
		load = append(load, barePod("on-"+name, "load").Req(used).Node(name).Obj())
	}
	for want, requests := range map[string]amounts{
		"cpu": {"cpu": "2", "memory": "1Gi"}, "memory": {"cpu": "500m", "memory": "8Gi"}, "gpu": {"cpu": "2", "memory": "8Gi", gpu: "1"},
	} {
		for _, plain := range []bool{true, false} {
			cfg := withRoles(t, `{name: r, workloads: [web], pack: true}`)
			cfg.Plain = plain
			e := start(t, cfg, nodes, load...)
			first, err := e.Place(engine.Ours, replica("first", "web", "v1").Req(requests).Obj())
			require.NoError(t, err)
			assert.Equal(t, want, first.Pod.Spec.NodeName)
			second, err := e.Place(engine.Ours, replica("second", "web", "v1").Req(requests).Obj())
			require.NoError(t, err)
			assert.NotEqual(t, want, second.Pod.Spec.NodeName, "spread comes first")
			e.Close()
		}
	}
}
