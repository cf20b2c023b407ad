package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/test/controlplane"
)

// dump writes a running cluster as kubectl would.
func dump(b *testing.B, snap *cluster.Snapshot) string {
	b.Helper()
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	write := func(object runtime.Object, apiVersion, kind string) {
		object.GetObjectKind().SetGroupVersionKind(schema.FromAPIVersionAndKind(apiVersion, kind))
		require.NoError(b, encoder.Encode(object))
	}
	deployments, replicaSets := startRunning(snap)
	for _, node := range snap.Nodes {
		write(node, "v1", policy.KindNode)
	}
	for i := range deployments {
		write(deployments[i], "apps/v1", policy.KindDeployment)
		write(replicaSets[i], "apps/v1", policy.KindReplicaSet)
	}
	for _, pod := range snap.Pods {
		write(pod, "v1", policy.KindPod)
	}
	for _, budget := range snap.DisruptionBudgets {
		write(budget, "policy/v1", "PodDisruptionBudget")
	}
	for _, p := range snap.Policies {
		write(p, v1alpha1.SchemeGroupVersion.String(), "RolePolicy")
	}
	return save(b, "cluster.json", text.String())
}

var keepIn = flag.String("keep-in", "", "write the benchmarks' inputs to this `folder`, and leave them there")

func save(b *testing.B, name, text string) string {
	b.Helper()
	path := filepath.Join(cmp.Or(*keepIn, b.TempDir()), fmt.Sprint(len(text), "-", name))
	require.NoError(b, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// mixed is the fleet with 2% of its pods misplaced. A tenth of its workloads have hard spread, and a third a budget.
func mixed(nodes, pods int) *cluster.Snapshot {
	snap := outOfPlace(nodes, pods, 50)
	for i, pod := range snap.Pods {
		workload, own := i/fleetReplicas, metav1.SetAsLabelSelector(pod.Labels)
		delete(own.MatchLabels, appsv1.DefaultDeploymentUniqueLabelKey)
		if workload%10 == 3 {
			pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{
				{MaxSkew: 2, TopologyKey: corev1.LabelTopologyZone, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: own},
			}
		}
		if workload%3 == 0 && i%fleetReplicas == 0 {
			snap.DisruptionBudgets = append(snap.DisruptionBudgets, &policyv1.PodDisruptionBudget{
				ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: fmt.Sprint("budget", workload)},
				Spec:       policyv1.PodDisruptionBudgetSpec{Selector: own, MaxUnavailable: new(intstr.FromInt32(1))},
			})
		}
	}
	return snap
}

// cost is what one run of a program took.
type cost struct {
	cpu    float64
	peak   float64
	output []byte
}

func costOf(b *testing.B, program string, args ...string) cost {
	b.Helper()
	var errors strings.Builder
	command := exec.CommandContext(b.Context(), controlplane.Binary(b, program), args...)
	command.Stderr = &errors
	// Linux starts a child's peak memory at that of its parent, which has just built the inputs.
	debug.FreeOSMemory()
	require.NoError(b, os.WriteFile("/proc/self/clear_refs", []byte("5"), 0o600), "this system does not tell peak memory")
	output, err := command.Output()
	require.NoError(b, err, errors.String())
	usage, ok := command.ProcessState.SysUsage().(*syscall.Rusage)
	require.True(b, ok, "this system does not tell peak memory")
	return cost{(command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Seconds(), float64(usage.Maxrss), output}
}

// timeToStop interrupts simulate part of the way through, and returns how long it then takes to end.
func timeToStop(b *testing.B, after float64, args ...string) time.Duration {
	b.Helper()
	command := exec.CommandContext(b.Context(), controlplane.Binary(b, "simulate"), args...)
	require.NoError(b, command.Start())
	time.Sleep(time.Duration(after * float64(time.Second)))
	start := time.Now()
	// It may have ended already, and exits with a status if it has not.
	_, _ = command.Process.Signal(os.Interrupt), command.Wait()
	return time.Since(start)
}

// BenchmarkCommands runs each command at its default flags. It reports CPU time and peak memory at 1,000 nodes over
// those of rolectl init, which only reads, and the growth of CPU time from 500 to 5,000 nodes. Each node has 20 pods.
func BenchmarkCommands(b *testing.B) {
	paths := map[int]string{}
	for _, nodes := range []int{500, 1000, 5000} {
		paths[nodes] = dump(b, mixed(nodes, 20*nodes))
	}
	change := save(b, "change.yaml", `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: team0}, spec: {replicas: 10, selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web, `+roleKey+`: pool0}}, spec: {schedulerName: role-scheduler, containers: [{name: main, image: web, resources: {requests: {cpu: 100m}}}]}}}}`)
	best := func(program string, args ...string) cost {
		runs := []cost{costOf(b, program, args...), costOf(b, program, args...), costOf(b, program, args...)}
		return slices.MinFunc(runs, func(a, b cost) int { return cmp.Compare(a.cpu, b.cpu) })
	}
	reading := best("rolectl", "init", "-f", paths[1000])
	for _, command := range []struct {
		name string
		args []string
	}{
		{"simulate", nil}, {"survive", []string{"survive", "--by", "zone"}}, {"capacity", []string{"capacity", "service8"}},
		{"explain", []string{"explain", "service8"}}, {"diff", []string{"diff", "--apply", change}}, {"plan", []string{"plan"}},
	} {
		b.Run(command.name, func(b *testing.B) {
			on := func(nodes int) []string { return append(slices.Clone(command.args), "-f", paths[nodes]) }
			usual, small, large := best("simulate", on(1000)...), best("simulate", on(500)...), costOf(b, "simulate", on(5000)...)
			b.ReportMetric(usual.cpu/reading.cpu, "time/reading")
			b.ReportMetric(usual.peak/reading.peak, "memory/reading")
			b.ReportMetric(large.cpu/small.cpu, "growth")
			b.ReportMetric(timeToStop(b, large.cpu/2, on(5000)...).Seconds(), "s-to-stop")
			b.ReportMetric(reading.cpu, "s-reading")
			b.ReportMetric(0, "ns/op")
		})
	}
}

// BenchmarkSize reports the CPU time of size over that of one role-scheduler run, with 20 types, and its gap to the bound.
func BenchmarkSize(b *testing.B) {
	table := "name,cpu,memory,price\n"
	for family, gibibytesPerCPU := range []int{2, 4, 8, 16} {
		for _, cpus := range []int{2, 4, 8, 16, 32} {
			table += fmt.Sprintf("f%d-%d,%d,%dGi,%.4f\n", family, cpus, cpus, cpus*gibibytesPerCPU, float64(cpus)*(0.032+0.004*float64(gibibytesPerCPU)))
		}
	}
	types, earlier := save(b, "types.csv", table), 0.0
	for _, nodes := range []int{200, 2000} {
		snap := outOfPlace(nodes, 20*nodes, math.MaxInt)
		for _, node := range snap.Nodes {
			node.Labels["pool"], node.Labels[corev1.LabelInstanceTypeStable] = node.Labels[roleKey], "f1-16"
			node.Status.Allocatable[corev1.ResourceCPU], node.Status.Allocatable[corev1.ResourceMemory] = resource.MustParse("16"), resource.MustParse("64Gi")
		}
		for i, pod := range snap.Pods {
			workload := i / fleetReplicas
			pod.Spec.Containers = []corev1.Container{{Name: "main", Image: "app", Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
				corev1.ResourceCPU: *resource.NewMilliQuantity(int64(100+workload*37%7*100), resource.DecimalSI), corev1.ResourceMemory: *resource.NewQuantity(int64(1+workload*11%8)<<28, resource.BinarySI),
			}}}}
		}
		path := dump(b, snap)
		run, sized := costOf(b, "simulate", "--runs", "role-scheduler", "-f", path), costOf(b, "simulate", "size", "--types", types, "-o", "json", "-f", path)
		var answer report.SizeReport
		require.NoError(b, json.Unmarshal(sized.output, &answer))
		b.Logf("%d nodes: %+v after %d checks, in %.1f s", nodes, answer.Cost, answer.Checked, sized.cpu)
		b.ReportMetric(100*(answer.Cost.After/answer.Cost.LowerBound-1), fmt.Sprint("gap-percent-", nodes))
		if earlier == 0 {
			b.ReportMetric(sized.cpu/run.cpu, "size/run")
		} else {
			b.ReportMetric(sized.cpu/earlier, "growth")
		}
		earlier = sized.cpu
	}
	b.ReportMetric(0, "ns/op")
}
