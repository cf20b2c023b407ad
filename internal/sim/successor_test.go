package sim_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/role-scheduler/role-scheduler/internal/sim"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

func TestSuccessorLosesWhatTheSchedulerAdded(t *testing.T) {
	const placed = `{apiVersion: v1, kind: Pod, metadata: {name: db-0, labels: {app: db},
  annotations: {role-scheduler.dev/other: kept, role-scheduler.dev/placement: "policy=p; role=db; rule=spread; tolerate=old=x:NoSchedule; tolerate=absent:"},
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, uid: db, controller: true}]},
  spec: {nodeName: a, schedulerName: role-scheduler, containers: [{name: c, image: i, resources: {requests: {cpu: 1}}}],
  tolerations: [{key: webhook, operator: Exists}, {key: old, value: x, effect: NoSchedule}]}}`
	for name, manifests := range map[string][]string{"pod alone": nil, "with its workload": {controller("StatefulSet", "db", "replicas: 1")}} {
		t.Run(name, func(t *testing.T) {
			c := start(t, sim.Config{}, append(manifests, node("a", "z1"), placed)...)
			pod := c.Pods()[0]
			running := pod.Object
			require.NoError(t, c.Controllers.Scale(pod.Workload, 2))
			require.NoError(t, c.Controllers.Replace(pod))

			require.Len(t, c.Pods(), 2)
			for _, next := range c.Pods() {
				assert.Equal(t, map[string]string{"role-scheduler.dev/other": "kept"}, next.Object.Annotations, next)
				assert.Contains(t, next.Object.Spec.Tolerations, running.Spec.Tolerations[0], next)
				assert.NotContains(t, next.Object.Spec.Tolerations, running.Spec.Tolerations[1], next)
			}
			assert.Contains(t, running.Annotations, v1alpha1.PlacementAnnotation)
			assert.Equal(t, "old", running.Spec.Tolerations[1].Key)
		})
	}
}
