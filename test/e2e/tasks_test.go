package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/test/controlplane"
	"github.com/role-scheduler/role-scheduler/test/tools"
)

// shopReader follows the tasks of the manual in a copy of examples/shop.
type shopReader struct {
	cluster
	folder string
}

// openShop runs the example's workloads under the stock scheduler, with no policy.
func openShop(t *testing.T, c cluster, componentFlags ...string) shopReader {
	t.Helper()
	controlplane.Binary(t, "simulate")
	r := shopReader{c, t.TempDir()}
	require.NoError(t, os.CopyFS(r.folder, os.DirFS("../../examples/shop")))
	c.RunControllers(t, componentFlags...)
	c.RunScheduler(t, "kube-scheduler", componentFlags...)
	c.RunKubelets(t)
	r.run(t, "kubectl create namespace shop; kubectl apply -f nodes.yaml -f workloads.yaml; kubectl -n shop rollout status -f workloads.yaml")
	return r
}

func (r shopReader) run(t *testing.T, script string) string {
	t.Helper()
	return r.shell(t, "repo=$PWD/../..; cd "+message.Command(r.folder)+"; PATH="+message.Command(filepath.Dir(tools.Path(t, "jq")))+":$PATH\n"+script)
}

// awaitPods waits until the ready pods of a workload are on just these nodes, and name that scheduler.
func (r shopReader) awaitPods(t *testing.T, app, scheduler string, nodes ...string) {
	t.Helper()
	require.EventuallyWithT(t, func(collect *assert.CollectT) {
		pods, err := r.Client.CoreV1().Pods("shop").List(t.Context(), metav1.ListOptions{LabelSelector: "app=" + app})
		require.NoError(collect, err)
		var found []string
		for _, pod := range pods.Items {
			assert.True(collect, podutil.IsPodReady(&pod))
			assert.Equal(collect, scheduler, pod.Spec.SchedulerName)
			found = append(found, pod.Spec.NodeName)
		}
		assert.ElementsMatch(collect, nodes, found)
	}, patience, poll)
}

// Each task starts from where the last left the cluster.
func TestTheTasksOfTheManual(t *testing.T) {
	t.Parallel()
	r := openShop(t, cluster{controlplane.Start(t)})
	r.InstallGate(t)
	r.RunScheduler(t, "role-scheduler")
	follow := func(task string, wanted ...string) {
		output := r.run(t, commandsOf(t, "docs/tasks/"+task+".md"))
		assert.NotRegexp(t, "need a toleration|given twice", output, "%s draws a false warning", task)
		for _, want := range wanted {
			assert.Regexp(t, want, output, task)
		}
	}

	follow("adopt", "unenforced", "no findings")
	r.awaitPods(t, "web", "role-scheduler", "web-a", "web-a", "web-b", "web-b")
	r.awaitPods(t, "postgres", "role-scheduler", "db-a")

	follow("gate", "(?i)nothing gets worse", `did you mean "web"`, "unreplaceable")
	follow("size", "remove 4 nodes: the nodes then cost 1 an hour", "m8")
	follow("outage", "lose their only replica .*shop/postgres", "with --add-nodes pool=db=1", "pending")

	r.run(t, `kubectl label node spare-b pool=web; kubectl cordon spare-b; kubectl -n shop scale deployment/web --replicas 6
		kubectl -n shop rollout status deployment/web; kubectl uncordon spare-b`)
	follow("mend", "2 moves, 0 blocked", "released on web-", "2 moves made", "(?m)^true$")
	r.awaitPods(t, "web", "role-scheduler", "web-a", "web-a", "web-b", "web-b", "spare-b", "spare-b")
}

func TestTheTaskOfLeaving(t *testing.T) {
	t.Parallel()
	t.Run("the chart's gate", func(t *testing.T) {
		testLeaving(t, openShop(t, cluster{controlplane.StartExternal(t, controlplane.Binary(t, "kube-apiserver"), controlplane.WithoutCRD())}), "")
	})
	t.Run("a gate in the template", func(t *testing.T) {
		c := cluster{controlplane.StartExternal(t, tools.Path(t, oldAPIServer), controlplane.WithoutCRD())}
		testLeaving(t, openShop(t, c, "--emulated-version=1.34"), `, "schedulingGates": [{"name": "role-scheduler.dev/rules"}]`)
	})
}

func testLeaving(t *testing.T, r shopReader, moreSpec string) {
	r.run(t, withHelm(t, r.folder)+`helm install role-scheduler "$repo/manifests/chart" -n role-scheduler --create-namespace --set controller.enabled=true
		kubectl wait --for condition=established crd/rolepolicies.role-scheduler.dev
		kubectl apply -f policy.yaml
		kubectl patch rolepolicy shop --type merge -p '{"spec": {"rebalance": {}}}'
		kubectl -n shop patch deployment web --type merge -p '{"spec": {"template": {"spec": {"schedulerName": "role-scheduler"`+moreSpec+`}}}}'`)
	r.RunScheduler(t, "role-scheduler")
	r.awaitPods(t, "web", "role-scheduler", "web-a", "web-a", "web-b", "web-b")

	output := r.run(t, withHelm(t, r.folder)+commandsOf(t, "docs/tasks/leave.md"))
	assert.Contains(t, output, `release "role-scheduler" uninstalled`)
	assert.NotRegexp(t, `(?m)^(Deployment|StatefulSet) shop/`, output, "a template still names the scheduler")
	assert.NotContains(t, string(read(t, filepath.Join(r.folder, "policies.yaml"))), "rebalance: {}")
	assert.Empty(t, r.run(t, "jq -r '.dependents[]' audit.json"))
	r.awaitPods(t, "postgres", "default-scheduler", "db-a")
	r.awaitNoGate(t)
	assert.Regexp(t, `^(default-scheduler web-[ab]\n){4}$`,
		r.run(t, `kubectl -n shop get pods -l app=web -o jsonpath='{range .items[*]}{.spec.schedulerName} {.spec.nodeName}{"\n"}{end}'`))
}
