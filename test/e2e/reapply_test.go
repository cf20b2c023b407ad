package e2e

import (
	"bytes"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/policy/limits"
	"github.com/role-scheduler/role-scheduler/test/controlplane"
	"github.com/role-scheduler/role-scheduler/test/tools"
)

const guardedRoles = `{apiVersion: role-scheduler.dev/v1alpha1, kind: RolePolicy, metadata: {name: p}, spec: {namespaces: [default], roles: [
  {name: a, workloads: [a], dedicated: %t, nodeSelectors: [{matchLabels: {pool: a}}], tolerations: [{key: a}]},
  {name: b, workloads: [b], dedicated: %t, nodeSelectors: [{matchLabels: {pool: b, kubernetes.io/hostname: b}}], tolerations: [{key: b}]}]}}`

// pipe runs a program on the input, and returns its output.
func pipe(t testing.TB, input []byte, path string, args ...string) []byte {
	t.Helper()
	var stderr strings.Builder
	command := exec.CommandContext(t.Context(), path, args...)
	command.Stdin, command.Stderr = bytes.NewReader(input), &stderr
	output, err := command.Output()
	require.NoError(t, err, stderr.String())
	return output
}

func (c cluster) apply(t testing.TB, manifests []byte) {
	t.Helper()
	pipe(t, manifests, tools.Path(t, "kubectl"), "--kubeconfig", c.Kubeconfig, "--cache-dir", t.TempDir(), "apply", "-f", "-")
}

func (c cluster) applyAdmission(t testing.TB, policies []byte, flags ...string) {
	t.Helper()
	c.apply(t, pipe(t, policies, controlplane.Binary(t, "rolectl"), append([]string{"admission", "--policy", "-"}, flags...)...))
}

// awaitVerdict waits until the guards give outsiders of the pool's role one verdict, whichever way they try to get in.
func (c cluster) awaitVerdict(t testing.TB, pool, want string) {
	t.Helper()
	warnings, config := &warningLog{}, rest.CopyConfig(c.Config)
	config.WarningHandler = warnings
	client, err := kubernetes.NewForConfig(config)
	require.NoError(t, err)
	outsiders := []*corev1.Pod{
		newPod("default", "names", "1").SchedulerName("").Node(pool).Obj(),
		newPod("default", "tolerates", "1").SchedulerName("").Toleration(pool).Obj(),
		newPod("default", "selects", "1").SchedulerName("").NodeSelector(map[string]string{"pool": pool, corev1.LabelHostname: pool}).Obj(),
	}
	require.EventuallyWithT(t, func(collect *assert.CollectT) {
		for _, pod := range outsiders {
			warnings.texts = nil
			_, err := client.CoreV1().Pods(pod.Namespace).Create(t.Context(), pod, dryRun)
			got := "passed"
			if err != nil {
				got = "refused"
			} else if len(warnings.texts) > 0 {
				got = "warned"
			}
			said := fmt.Sprint(err, warnings.texts)
			assert.Equal(collect, want, got, "%s %s: %s", pod.Name, pool, said)
			assert.Equal(collect, want != "passed", strings.Contains(said, "does not have"), said)
		}
	}, patience, 4*poll)
}

func TestApplyingAdmissionAgain(t *testing.T) {
	t.Parallel()
	c := cluster{controlplane.Start(t)}
	c.createNode(t, "a", "a", "a")
	c.createNode(t, "b", "b", "b")
	c.applyAdmission(t, fmt.Appendf(nil, guardedRoles, true, true), "--enforce")
	c.awaitVerdict(t, "b", "refused")
	for _, step := range []struct {
		a, b    string
		enforce bool
	}{
		{a: "passed", b: "warned"},
		{a: "refused", b: "refused", enforce: true},
		{a: "refused", b: "passed", enforce: true},
		{a: "passed", b: "passed", enforce: true},
		{a: "warned", b: "passed"},
	} {
		c.applyAdmission(t, fmt.Appendf(nil, guardedRoles, step.a != "passed", step.b != "passed"), fmt.Sprint("--enforce=", step.enforce))
		c.awaitVerdict(t, "a", step.a)
		c.awaitVerdict(t, "b", step.b)
	}
}

// manyRoles returns a policy whose roles, named pool-0 and up, each have a workload and a dedicated pool.
func manyRoles(count int) []byte {
	text := []byte(`{apiVersion: role-scheduler.dev/v1alpha1, kind: RolePolicy, metadata: {name: p}, spec: {namespaces: [default], roles: [`)
	for i := range count {
		text = fmt.Appendf(text, `{name: pool-%d, workloads: [pool-%[1]d], dedicated: true,
  nodeSelectors: [{matchLabels: {pool: pool-%[1]d}}], tolerations: [{key: pool-%[1]d, effect: NoSchedule}]},`, i)
	}
	return append(text, "]}}"...)
}

// awaitRole waits until admission gives a pod the role of its own name, and returns that pod.
func (c cluster) awaitRole(t testing.TB, name string) *corev1.Pod {
	t.Helper()
	pod := newPod("default", name, "1").SchedulerName("").Obj()
	require.EventuallyWithT(t, func(collect *assert.CollectT) {
		created, err := c.Client.CoreV1().Pods(pod.Namespace).Create(t.Context(), pod, dryRun)
		require.NoError(collect, err)
		require.Equal(collect, name, policy.RenderedRole(created.Annotations))
	}, patience, poll)
	return pod
}

func TestAdmissionOfTheMostRoles(t *testing.T) {
	t.Parallel()
	c := cluster{controlplane.Start(t)}
	last := fmt.Sprint("pool-", limits.Roles-1)
	c.createNode(t, last, last, last)
	c.applyAdmission(t, manyRoles(limits.Roles), "--enforce", "--keep-scheduler")
	c.awaitVerdict(t, last, "refused")
	c.awaitRole(t, last)
}

// BenchmarkAdmission times the creation of a pod that both the mutation and the guards look at.
func BenchmarkAdmission(b *testing.B) {
	c := cluster{controlplane.Start(b)}
	for _, roles := range []int{1, limits.Roles} {
		last := fmt.Sprint("pool-", roles-1)
		c.Create(b, fmt.Appendf(nil, `{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {pool: %[1]s}}}`, last))
		c.applyAdmission(b, manyRoles(roles), "--enforce", "--keep-scheduler")
		c.awaitVerdict(b, last, "refused")
		pod := c.awaitRole(b, last)
		b.Run(fmt.Sprint("roles=", roles), func(b *testing.B) {
			for b.Loop() {
				_, err := c.Client.CoreV1().Pods(pod.Namespace).Create(b.Context(), pod, dryRun)
				require.NoError(b, err)
			}
		})
	}
}
