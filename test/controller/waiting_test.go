package controller

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/test/controlplane"
)

func TestWaiting(t *testing.T) {
	t.Parallel()
	p := startPlane(t)
	p.run(t, "for budgets that cannot be counted", testBrokenBudgets)
	p.run(t, "for minReadySeconds", testMinReadySeconds)
	p.run(t, "for the scheduler", testWhyPending)
	p.run(t, "for admission that is out of date", testOutdatedAdmission)
}

func testBrokenBudgets(t *testing.T, s *stage) {
	s.addNodes("web-a-0", "web-b-0")
	for _, name := range []string{"web", "worker"} {
		s.place(app{name: name}, "web-a-0", "web-a-0")
		s.create(`{apiVersion: batch/v1, kind: Job, metadata: {name: migrate-%s, namespace: %s}, spec: {template: {metadata: {labels: {app: %[1]s}},
  spec: {nodeName: web-a-0, restartPolicy: Never, containers: [{name: main, image: "app:1"}]}}}}`, name, s.namespace)
		s.awaitShape(name, itself, map[string]int{"web-a-0": 3})
		for _, pod := range s.podsOf(name) {
			if pod.Labels["job-name"] != "" {
				_, err := s.Client.CoreV1().Pods(s.namespace).Patch(t.Context(), pod.Name, types.MergePatchType, []byte(`{"status": {"phase": "Succeeded"}}`), metav1.PatchOptions{}, "status")
				require.NoError(t, err)
			}
		}
		s.create("{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: %s, namespace: %s}, spec: {maxUnavailable: 1, selector: {matchLabels: {app: %[1]s}}}}", name, s.namespace)
	}
	s.setPolicy(atOnce + ", " + webRole)
	s.start()
	status := s.awaitRest("Budget")
	assert.Contains(t, meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionRebalancing).Message, "/web allows no eviction until you mend it")
	writes := s.writesMade()
	assert.Never(t, func() bool { return len(s.writesMade()) > len(writes) }, 2*quiet, poll)
	assert.Zero(t, s.movesAsked())
}

func testMinReadySeconds(_ *testing.T, s *stage) {
	s.addNodes("web-a-0", "web-b-0")
	s.place(app{name: "web"}, "web-a-0", "web-a-0")
	s.place(app{name: "worker"}, "web-a-0", "web-a-0")
	s.awaitAllReady()
	s.setPolicy(atOnce + ", " + webRole)
	s.onMove(1, controlplane.NoFault, func() { s.patchDeployment("web", `{"spec": {"minReadySeconds": 500}}`) })
	s.start()
	s.awaitShape("web", zoneOf, map[string]int{"a": 2, "b": 1})
	s.assertStopsAfter(0, "Moving")
	s.patchDeployment("web", `{"spec": {"minReadySeconds": 0}}`)
	s.awaitShape("worker", zoneOf, map[string]int{"a": 1, "b": 1})
}

func testWhyPending(_ *testing.T, s *stage) {
	awaitMessage := func(want string) {
		s.awaitStatus(func(collect *assert.CollectT, status v1alpha1.RolePolicyStatus) {
			assert.Regexp(collect, want, meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionSatisfied).Message)
		})
	}
	s.addNodes("web-a-0")
	s.setPolicy(webRole)
	s.createApp(app{name: "web", cpu: "100"}, 1)
	s.startController()
	awaitMessage("1 pod pending. The scheduler seems to be down")
	s.startScheduler()
	awaitMessage(`Pod \S+/web-\S+ is Pending: .*Insufficient cpu`)
	s.scheduler.Kill()
	awaitMessage("No scheduler is renewing the lease")
}

func testOutdatedAdmission(t *testing.T, s *stage) {
	s.addNodes("web-a-0")
	s.place(app{name: "web", scheduler: "default-scheduler"}, "web-a-0")
	s.setPolicy("roles: [{name: db, workloads: [db]}]")
	s.installAdmission()
	s.setPolicy(webRole)
	s.startController()
	assert.EqualValues(t, 1, s.awaitCondition(v1alpha1.ConditionSatisfied, "Unenforced").Unenforced)
}
