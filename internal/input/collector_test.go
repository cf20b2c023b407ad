package input

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
)

func placements(s *cluster.Snapshot) []string {
	var got []string
	for _, pod := range s.Pods {
		got = append(got, pod.Name+"@"+pod.Spec.NodeName)
	}
	return got
}

func TestLaterObjectWinsInTheEarlierPosition(t *testing.T) {
	s := mustLoad(t, podWith("a", "nodeName: n1")+podWith("b", ""), podWith("b", "")+podWith("a", "nodeName: n2"))
	assert.Equal(t, []string{"a@n2", "b@"}, placements(s))
	assert.Equal(t, "1 object given twice with different content; the later one counts (Pod default/a at 1:2 and 2:4)", s.Warnings[0])
}

func TestFullObjectWinsOverATableRowInEitherOrder(t *testing.T) {
	row, full := "a 1/1 Running 0 5d 10.0.0.1 n1\n", podWith("a", "")
	for _, s := range []*cluster.Snapshot{mustLoad(t, row, full), mustLoad(t, full, row)} {
		assert.Equal(t, []string{"a@"}, placements(s))
		assert.Empty(t, s.TablePods)
		assert.Empty(t, s.Warnings)
	}
}

func TestRecordingGivesItsFinalState(t *testing.T) {
	event := func(what, name, class string) string {
		return fmt.Sprintf(`{"time":"t","event":%q,"resource":{"apiVersion":"v1","kind":"Pod","metadata":{"name":%q},"spec":{"priorityClassName":%q}}}`+"\n", what, name, class)
	}
	s := mustLoad(t, event("Add", "a", "")+event("Add", "b", "")+event("Update", "b", "high")+event("Delete", "a", ""))
	require.Equal(t, []string{"b@"}, placements(s))
	assert.Equal(t, "high", s.Pods[0].Spec.PriorityClassName)
	assert.Empty(t, s.Warnings)
}

func TestPodsGetDefaultsAndUIDsOfTheirOwn(t *testing.T) {
	limits := "resources: {limits: {cpu: 2}}"
	text := podWith("a, uid: x", "containers: [{"+limits+"}]") + podWith("b, uid: x", limits) +
		podWith("'', generateName: c-", "") + podWith("'', generateName: c-", "")
	s := mustLoad(t, text)
	assert.Equal(t, "2", s.Pods[0].Spec.Containers[0].Resources.Requests.Cpu().String())
	assert.Equal(t, "2", s.Pods[1].Spec.Resources.Requests.Cpu().String())
	assert.Equal(t, corev1.DefaultSchedulerName, s.Pods[0].Spec.SchedulerName)
	uids := sets.New[types.UID]("")
	for _, pod := range s.Pods {
		uids.Insert(pod.UID)
	}
	assert.Len(t, uids, 5)
	assert.Equal(t, s, mustLoad(t, text))
}

func TestOnlyWhatSchedulingReadsIsKept(t *testing.T) {
	spec := "containers: [{name: c, args: [hunter2], env: [{name: A, value: hunter2}], resources: {requests: {cpu: 1}}}]," +
		"volumes: [{name: s, secret: {secretName: hunter2}}, {name: v, persistentVolumeClaim: {claimName: v}}]"
	meta := "a, managedFields: [{manager: hunter2}], annotations: {applied: hunter2, role-scheduler.dev/applied: kept}"
	s := mustLoad(t, manifest("v1", "Secret", "a", "stringData: {a: hunter2}")+
		manifest("apps/v1", "Deployment", meta, "spec: {template: {spec: {"+spec+"}}}")+
		manifest("v1", "Pod", meta, "spec: {"+spec+"}, status: {nominatedNodeName: n1, containerStatuses: [{name: c, imageID: hunter2, allocatedResources: {cpu: 3}}]}"))
	all, err := json.Marshal(s)
	require.NoError(t, err)
	assert.NotContains(t, string(all), "hunter2")
	pod := s.Pods[0]
	assert.Equal(t, map[string]string{"role-scheduler.dev/applied": "kept"}, pod.Annotations)
	assert.Len(t, pod.Spec.Volumes, 1)
	assert.Equal(t, "n1", pod.Status.NominatedNodeName)
	assert.Equal(t, "3", pod.Status.ContainerStatuses[0].AllocatedResources.Cpu().String())
}

func TestWorkloadsKnowTheirReplicasAndPods(t *testing.T) {
	job := func(name, spec, status string) string {
		return manifest("batch/v1", "Job", name, "spec: {"+template+", "+spec+"}, status: {"+status+"}")
	}
	cronJob := func(name, spec string) string {
		return manifest("batch/v1", "CronJob", name, "spec: {jobTemplate: {spec: {parallelism: 2, "+template+"}}, "+spec+"}")
	}
	apps := func(kind, name string) string { return manifest("apps/v1", kind, name, "spec: {"+template+"}") }
	ownedBy := func(kind, name string) string {
		return ", ownerReferences: [{controller: true, kind: " + kind + ", name: " + name + "}]"
	}
	s := mustLoad(t,
		job("capped", "parallelism: 5, completions: 3", "")+job("paused", "suspend: true", "")+
			job("done", "", "conditions: [{type: Complete, status: 'True'}]")+job("migrate", "", "")+
			job("hook, annotations: {helm.sh/hook: test}", "", "")+job("install, annotations: {helm.sh/hook: 'post-install,test'}", "", "")+
			cronJob("nightly", "")+cronJob("never", "suspend: true")+
			apps("Deployment", "web")+apps("Deployment", "web, namespace: other")+apps("StatefulSet", "web")+apps("DaemonSet", "logs")+
			apps("Deployment", "api")+apps("ReplicaSet", "odd"+ownedBy("Deployment", "api"))+podWith("p"+ownedBy("ReplicaSet", "odd"), "")+
			manifest("extensions/v1beta1", "Deployment", "old", "spec: {replicas: 4, "+template+"}"),
		"web-75d69548b5-sb9cs 1/1 Running 0 5d\nmigrate-sb9cs 0/1 Completed 0 5d\nnightly-28123456-sb9cs 0/1 Completed 0 5d\n")
	var got []string
	for _, w := range s.Workloads {
		got = append(got, fmt.Sprintf("%s %s %d %t", w.Kind, w.Name, w.Replicas, w.HasPods))
	}
	assert.Equal(t, []string{
		"Job capped 3 false", "Job paused 0 false", "Job done 0 false", "Job migrate 1 true", "Job install 1 false",
		"CronJob nightly 2 true", "CronJob never 0 false",
		"Deployment web 1 true", "Deployment web 1 false", "StatefulSet web 1 false", "DaemonSet logs 0 false",
		"Deployment api 1 true", "ReplicaSet odd 1 true", "Deployment old 4 false",
	}, got)
	assert.Equal(t, []string{"p@", "web-75d69548b5-sb9cs@"}, placements(s))
	assert.Equal(t, "25%", s.Workloads[7].DeploymentStrategy.RollingUpdate.MaxSurge.String())
}

func TestEveryNodeGetsASize(t *testing.T) {
	node := func(name, status string) string { return manifest("v1", "Node", name, "status: {"+status+"}") }
	s := mustLoad(t, node("capacity", "capacity: {cpu: 4, pods: 9}")+node("podless", "allocatable: {cpu: 2}")+node("bare", "")+
		podWith("a", "nodeName: named, initContainers: [{resources: {limits: {example.com/gpu: 8}}}]")+podWith("b", "nodeName: named"))
	require.Len(t, s.Nodes, 4)
	assert.Equal(t, "4", s.Nodes[0].Status.Allocatable.Cpu().String())
	assert.Equal(t, "2", s.Nodes[1].Status.Allocatable.Cpu().String())
	assert.Equal(t, unlimitedPods.Value(), s.Nodes[1].Status.Allocatable.Pods().Value())
	assert.Equal(t, sets.New("bare", "named"), s.UnlimitedNodes)

	named := s.Nodes[3]
	assert.Equal(t, map[string]string{corev1.LabelHostname: "named"}, named.Labels)
	assert.ElementsMatch(t, []corev1.ResourceName{"cpu", "memory", "pods", "ephemeral-storage", "example.com/gpu"},
		sets.KeySet(named.Status.Allocatable).UnsortedList())
	assert.Less(t, named.Status.Allocatable.Cpu().MilliValue(), int64(math.MaxInt64/100))
	assert.Less(t, named.Status.Allocatable.Memory().Value(), int64(math.MaxInt64/1000))
	require.Len(t, s.Warnings, 4)
	for i, name := range []string{"capacity", "podless", "bare", "named"} {
		assert.True(t, strings.HasSuffix(s.Warnings[i], "("+name+")"), s.Warnings[i])
	}
}
