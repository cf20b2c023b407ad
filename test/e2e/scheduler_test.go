package e2e

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/cluster/workload"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/pkg/simulate"
	"github.com/role-scheduler/role-scheduler/pkg/snapshot"
	"github.com/role-scheduler/role-scheduler/test/controlplane"
)

func TestBesideTheStockScheduler(t *testing.T) {
	t.Parallel()
	c := cluster{controlplane.Start(t, controlplane.WithoutCRD())}
	t.Run("missing CRD", func(t *testing.T) {
		scheduler := c.RunScheduler(t, "role-scheduler")
		require.Error(t, scheduler.Wait())
		assert.Contains(t, scheduler.Output(), "CustomResourceDefinition rolepolicies.role-scheduler.dev is not installed")
	})
	c.InstallCRD(t)
	c.RunScheduler(t, "kube-scheduler")
	c.RunScheduler(t, "role-scheduler")
	for _, test := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"gitpod", c.testGitpod}, {"same as simulate", c.testSameAsSimulate}, {"waking", c.testWaking},
		{"preemption", c.testPreemption}, {"invalid policy", c.testInvalidPolicy}, {"leases", c.testLeases},
		{"undoing profile", c.testUndoingProfile},
	} {
		t.Run(test.name, func(t *testing.T) {
			c.reset(t)
			test.run(t)
		})
	}
}

func simulated(t *testing.T, snap *snapshot.Snapshot) *report.RunReport {
	t.Helper()
	result, err := simulate.Run(t.Context(), snap, simulate.Options{Runs: []string{simulate.RunRoleScheduler}})
	require.NoError(t, err)
	return &result.Runs[0]
}

func loadFiles(t *testing.T, namespace string, paths ...string) *snapshot.Snapshot {
	t.Helper()
	snap, err := snapshot.Load(t.Context(), paths, snapshot.Options{Namespace: namespace})
	require.NoError(t, err)
	return snap
}

func (c cluster) testGitpod(t *testing.T) {
	c.createNamespace(t, "gitpod")
	c.Create(t, read(t, gitpod+"nodes.yaml"))
	c.Create(t, read(t, gitpod+"policy.yaml"))
	c.caughtUp(t, "gitpod", "meta", 7)
	snap := loadFiles(t, "gitpod", gitpod+"nodes.yaml", gitpod+"policy.yaml", gitpod+"pods.txt")
	policies, foretold := policy.NewSet(snap.Policies...), simulated(t, snap)

	// The pods that stay in simulate's run have to be there first.
	const moving = 16
	for _, pod := range snap.Pods[moving:] {
		c.createPod(t, pod)
	}
	for i, recorded := range snap.Pods[:moving] {
		pod := engine.Unbound(recorded)
		pod.Spec.SchedulerName = v1alpha1.SchedulerName
		pod = c.bound(t, c.createPod(t, pod))

		role, err := policies.RoleOf(pod)
		require.NoError(t, err)
		node := snap.Nodes[slices.IndexFunc(snap.Nodes, func(n *corev1.Node) bool { return n.Name == pod.Spec.NodeName })]
		assert.True(t, role.HasNode(node), "%s is on %s", pod.Name, node.Name)
		assert.NotEmpty(t, node.Spec.Taints)
		for _, toleration := range role.Tolerations {
			toleration.Operator = corev1.TolerationOpEqual
			assert.Contains(t, pod.Spec.Tolerations, toleration, pod.Name)
		}
		assert.Equal(t, foretold.Pods[i].Node, node.Name, "simulate puts %s elsewhere", pod.Name)
	}

	c.refused(t, c.createPod(t, newPod("default", "server", "100m").Obj()), "untolerated taint app=gitpod:NoSchedule")

	// This one has a role by its name, but is the stock scheduler's to refuse and then to place.
	foreign := c.createPod(t, newPod("gitpod", "server", "100m").SchedulerName(corev1.DefaultSchedulerName).Obj())
	c.refused(t, foreign, "untolerated taint")
	c.createNode(t, "open", "open")
	placed := c.bound(t, foreign)
	assert.Equal(t, "open", placed.Spec.NodeName)
	assert.Equal(t, foreign.Spec.Tolerations, placed.Spec.Tolerations)
}

func (c cluster) testSameAsSimulate(t *testing.T) {
	for file, role := range map[string]string{"unequal-nodes.yaml": "web", "domain-outside-role.yaml": "app"} {
		c.reset(t)
		c.Create(t, read(t, cases+file))
		snap := loadFiles(t, "default", cases+file)
		c.caughtUp(t, "default", role, len(snap.Nodes))
		web := snap.Workloads[0]
		web.Template.Spec.SchedulerName = v1alpha1.SchedulerName
		revision := workload.NewFactory(snap, &message.Warnings{}).Revision(web, 0)
		var pods []*corev1.Pod
		for range web.Replicas {
			pods = append(pods, c.createPod(t, revision.Pod(0)))
		}
		perNode := map[string]int{}
		for _, pod := range pods {
			perNode[c.bound(t, pod).Spec.NodeName]++
		}
		foretold := simulated(t, snap).Workloads
		assert.Equal(t, foretold[slices.IndexFunc(foretold, func(w report.WorkloadReport) bool { return w.Name == "web" })].PerNode, perNode, file)
		require.NoError(t, c.Client.AppsV1().Deployments("default").Delete(t.Context(), "web", metav1.DeleteOptions{}))
	}
}

func (c cluster) testWaking(t *testing.T) {
	c.createNode(t, "infra", "infra", "infra")
	c.createNode(t, "plain", "plain")
	c.createPolicy(t, "default", `{name: ops, workloads: ["ops-*"], tolerations: [{key: ops}]}, {name: db, dedicated: true, nodeSelectors: [{matchLabels: {pool: db}}]}`)
	c.caughtUp(t, "default", "ops", 2)
	waiting := func(name, pool string, reasons ...string) *corev1.Pod {
		pod := c.createPod(t, newPod("default", name, "100m").NodeSelector(map[string]string{"pool": pool}).Obj())
		c.refused(t, pod, reasons...)
		return pod
	}

	byLabel := waiting("outsider", "infra", "untolerated taint infra:NoSchedule")
	c.patchNode(t, "plain", `{"metadata": {"labels": {"pool": "infra"}}}`)
	assert.Equal(t, "plain", c.bound(t, byLabel).Spec.NodeName)

	c.createNode(t, "edge", "edge", "edge")
	c.caughtUp(t, "default", "ops", 3)
	byPolicy := waiting("ops-1", "edge", "role ops: 3 node(s)", "untolerated taint edge:NoSchedule")
	c.patchPolicy(t, "default", `[{"op": "add", "path": "/spec/roles/0/tolerations/-", "value": {"key": "edge", "effect": "NoSchedule"}}]`)
	assert.Contains(t, c.bound(t, byPolicy).Spec.Tolerations, corev1.Toleration{Key: "edge", Operator: corev1.TolerationOpEqual, Effect: corev1.TaintEffectNoSchedule})

	// Only the effective pod tolerates the taint of this new node.
	byNode := waiting("ops-2", "new", "didn't match Pod's node affinity/selector")
	c.createNode(t, "new", "new", "ops")
	c.bound(t, byNode)

	c.createNode(t, "db", "db", "db")
	c.caughtUp(t, "default", "ops", 5)
	byTaint := c.createPod(t, newPod("default", "db", "100m").Label(v1alpha1.RoleLabel, "db").Obj())
	c.refused(t, byTaint, "role db: 1 node(s), 1 had untolerated taint db:NoSchedule")
	c.patchNode(t, "db", `{"spec": {"taints": null}}`)
	c.bound(t, byTaint)

	byDeletion := waiting("stranger", "db", "dedicated to role db")
	require.NoError(t, c.Dynamic.Resource(v1alpha1.RolePolicies).Delete(t.Context(), "default", metav1.DeleteOptions{}))
	c.bound(t, byDeletion)
}

func (c cluster) testPreemption(t *testing.T) {
	c.Create(t, []byte(`{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 1000}`))
	c.createNode(t, "inside", "db", "db")
	c.createNode(t, "outside", "web")
	c.createPolicy(t, "default", `{name: db, workloads: ["db-*"], nodeSelectors: [{matchLabels: {pool: db}}], tolerations: [{key: db}]}`)
	c.createPod(t, newPod("default", "filler-inside", "2").Node("inside").Obj())
	c.createPod(t, newPod("default", "filler-outside", "2").Node("outside").Obj())
	c.caughtUp(t, "default", "db", 2)
	urgent := func(name string) *corev1.Pod {
		pod := newPod("default", name, "2").Obj()
		pod.Spec.PriorityClassName = "high"
		return c.createPod(t, pod)
	}

	assert.Equal(t, "inside", c.bound(t, urgent("db-1")).Spec.NodeName)
	_, err := c.Client.CoreV1().Pods("default").Get(t.Context(), "filler-inside", metav1.GetOptions{})
	assert.True(t, apierrors.IsNotFound(err), "the victim is still there: %v", err)

	c.refused(t, urgent("db-2"), "1 lacked at least 2 cpu", "1 Preemption is not helpful")
	spared, err := c.Client.CoreV1().Pods("default").Get(t.Context(), "filler-outside", metav1.GetOptions{})
	require.NoError(t, err)
	assert.Nil(t, spared.DeletionTimestamp)
}

func (c cluster) testInvalidPolicy(t *testing.T) {
	err := c.TryCreate(t.Context(), []byte(`{apiVersion: role-scheduler.dev/v1alpha1, kind: RolePolicy, metadata: {name: bad},
  spec: {namespaces: [default], roles: [{name: db, dedicated: true}]}}`))
	require.True(t, apierrors.IsInvalid(err), err)
	assert.ErrorContains(t, err, "nodeSelectors")
}

func (c cluster) testLeases(t *testing.T) {
	holders := map[string]string{}
	for _, name := range []string{"kube-scheduler", "role-scheduler"} {
		lease, err := c.Client.CoordinationV1().Leases(metav1.NamespaceSystem).Get(t.Context(), name, metav1.GetOptions{})
		require.NoError(t, err)
		holders[*lease.Spec.HolderIdentity] = name
	}
	assert.Len(t, holders, 2)
}

func (c cluster) testUndoingProfile(t *testing.T) {
	path := writeFile(t, "config.yaml", []byte(`
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {kubeconfig: "`+c.Kubeconfig+`"}
profiles:
- plugins: {multiPoint: {enabled: [{name: RoleFit}]}}
`))
	scheduler := c.RunScheduler(t, "role-scheduler", "--config", path)
	require.Error(t, scheduler.Wait())
	assert.Contains(t, scheduler.Output(), "TaintToleration would refuse the nodes that a role tolerates")
}
