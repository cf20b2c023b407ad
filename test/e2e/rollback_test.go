package e2e

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/test/controlplane"
	"github.com/role-scheduler/role-scheduler/test/tools"
)

// lastRelease is the commit of the last release.
const lastRelease = "8daa8e1"

// asLastRelease returns the cluster with the last release's chart and scheduler, from the repository's history.
func (c chartCluster) asLastRelease(t *testing.T) chartCluster {
	t.Helper()
	if exec.Command("git", "cat-file", "-e", lastRelease).Run() != nil {
		t.Skip("this copy of the repository lacks the commit " + lastRelease)
	}
	source := t.TempDir()
	c.shell(t, fmt.Sprintf("git -C ../.. archive %s | tar -x -C %q; go -C %[2]q build -ldflags='-s -w' -o scheduler ./cmd/scheduler", lastRelease, source))
	c.folder, c.scheduler = filepath.Join(source, "manifests"), filepath.Join(source, "scheduler")
	return c
}

// createPodsUntil keeps creating pods of the role app until stop is called.
func (c cluster) createPodsUntil(t *testing.T) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		wait.UntilWithContext(ctx, func(context.Context) {
			pod := newPod("shop", "", "0").Label(v1alpha1.RoleLabel, "app").Obj()
			pod.GenerateName = "load-"
			_, err := c.Client.CoreV1().Pods("shop").Create(context.WithoutCancel(ctx), pod, metav1.CreateOptions{})
			assert.NoError(t, err)
		}, 100*time.Millisecond)
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	return stop
}

func TestUpgradeAndRollbackUnderLoad(t *testing.T) {
	t.Parallel()
	c := startForChart(t, controlplane.Binary(t, "kube-apiserver"))
	old := c.asLastRelease(t)
	old.helm(t, "helm4", "install", "--create-namespace", "--values", writeFile(t, "values.yaml", []byte("{policies: {shop: "+shopPolicy+"}}")))
	c.createNamespace(t, "shop")
	for i := range 30 {
		c.createNode(t, fmt.Sprint("app-", i), "app", "app")
	}
	leader := old.runSchedulerPod(t)
	rollTo := func(release chartCluster) {
		next := release.runSchedulerPod(t)
		next.awaitProbes(t)
		require.NoError(t, leader.Signal(syscall.SIGTERM))
		leader = next
	}
	awaitAllBound := func() {
		var waiting []corev1.Pod
		for _, pod := range c.podsOf(t, "shop") {
			if pod.GenerateName != "" && pod.Spec.NodeName == "" {
				waiting = append(waiting, pod)
			}
		}
		for _, pod := range waiting {
			c.bound(t, &pod)
		}
	}
	stopLoad := c.createPodsUntil(t)
	c.bound(t, c.createPod(t, newPod("shop", "web", "0").Obj()))

	c.helm(t, "helm4", "upgrade", "--reset-then-reuse-values")
	c.AwaitGate(t, true)
	between := c.createPod(t, newPod("shop", "db", "0").Obj())
	held := c.createPod(t, newPod("shop", "agent", "0").SchedulingGates([]string{otherGate}).Obj())
	rollTo(c)
	assert.Equal(t, "app", policy.RenderedRole(c.bound(t, between).Annotations))
	awaitAllBound()

	c.shell(t, withHelm(t, t.TempDir())+"PATH="+filepath.Dir(tools.Path(t, "jq"))+":$PATH\n"+commandsUnder(t, "docs/reference/operations.md", "## Rolling back"))
	rollTo(old)
	stopLoad()
	awaitAllBound()
	assert.False(t, slices.ContainsFunc(c.podsOf(t, "shop"), func(pod corev1.Pod) bool { return policy.HasGate(&pod.Spec) }))
	assert.Equal(t, []corev1.PodSchedulingGate{{Name: otherGate}}, c.current(t, held).Spec.SchedulingGates)
}
