package input

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/input/limits"
	"github.com/role-scheduler/role-scheduler/internal/policy"
)

func inputCase(t *testing.T, name string) string {
	text, err := os.ReadFile("../../testdata/cases/inputs/" + name)
	require.NoError(t, err)
	return string(text)
}

func TestDescriptionGivesTheNodeAndItsPods(t *testing.T) {
	s := mustLoad(t, strings.Replace(inputCase(t, "describe-node.txt"), "Unschedulable:      false",
		"                    gone:NoExecute\nUnschedulable:      true", 1))
	require.Len(t, s.Nodes, 1)
	node := s.Nodes[0]
	assert.Equal(t, map[string]string{corev1.LabelHostname: "n1", "pool": "web"}, node.Labels)
	assert.Equal(t, corev1.NodeSpec{Unschedulable: true, Taints: []corev1.Taint{
		{Key: "pool", Value: "web", Effect: corev1.TaintEffectNoSchedule}, {Key: "gone", Effect: corev1.TaintEffectNoExecute},
	}}, node.Spec)
	assert.Equal(t, "3920m", node.Status.Allocatable.Cpu().String())
	assert.Empty(t, s.UnlabelledNodes.Union(s.UnlimitedNodes).Union(s.TableNodes))
	require.Equal(t, []string{"web-6d48f9cbd8-bbbbc@n1"}, placements(s))
	assert.Equal(t, "500m", s.Pods[0].Spec.Containers[0].Resources.Requests.Cpu().String())
	assert.Empty(t, s.Pods[0].Spec.Containers[0].Resources.Limits)
}

func TestDescriptionMergesWithOtherInputsInEitherOrder(t *testing.T) {
	described := inputCase(t, "describe-node.txt")
	rows := "web-6d48f9cbd8-bbbbc 0/1 Terminating 0 5m app=web\nn1 Ready <none> 1d v1\n"
	for _, s := range []*cluster.Snapshot{mustLoad(t, described, rows), mustLoad(t, rows, described), mustLoad(t, rows, described, described)} {
		require.Equal(t, []string{"web-6d48f9cbd8-bbbbc@n1"}, placements(s))
		assert.Equal(t, "web", s.Pods[0].Labels["app"])
		assert.NotNil(t, s.Pods[0].DeletionTimestamp)
		assert.Equal(t, "500m", s.Pods[0].Spec.Containers[0].Resources.Requests.Cpu().String())
		assert.Equal(t, "3920m", s.Nodes[0].Status.Allocatable.Cpu().String())
		assert.Len(t, s.Warnings, 1)
	}
	full := podWith("web-6d48f9cbd8-bbbbc", "") + manifest("v1", "Node", "n1", "")
	for _, s := range []*cluster.Snapshot{mustLoad(t, described, full), mustLoad(t, full, described)} {
		assert.Empty(t, s.TablePods)
		assert.Empty(t, s.Nodes[0].Spec.Taints)
	}
}

func TestBadDescriptionNamesItsLine(t *testing.T) {
	_, err := loadTexts(t, strings.Replace(inputCase(t, "describe-node.txt"), "3920m", "1e999999999", 1))
	assert.ErrorContains(t, err, `1:13: the amount of "cpu" is not a quantity`)
}

func TestLabelColumnsBecomeLabels(t *testing.T) {
	s := mustLoad(t, inputCase(t, "label-columns.txt"))
	assert.Equal(t, "east-1a", s.Nodes[0].Labels[corev1.LabelTopologyZone])
	assert.Equal(t, "east-1b", s.Nodes[1].Labels[corev1.LabelTopologyZone])

	const aligned = "NAME   STATUS   ROLES    AGE   VERSION   ZONE   POOL   RACK\n" +
		"n1     Ready    <none>   9d    v1.34.3          db     r1\n" +
		"n2     Ready    <none>   9d    v1.34.3   b\n"
	selecting := podWith("a", "nodeSelector: {example.com/pool: db}")
	for _, text := range []string{
		aligned,
		"NAME\tSTATUS\tROLES\tAGE\tVERSION\tZONE\tPOOL\tRACK\nn1\tReady\t<none>\t9d\tv1\t\tdb\tr1\nn2\tReady\t<none>\t9d\tv1\tb\t\t\n",
		"NAME  STATUS  ROLES  AGE  VERSION  OS-IMAGE   CONTAINER-RUNTIME  ZONE  POOL  RACK\n" +
			"n1    Ready   a      9d   v1       Ubuntu 24  containerd://2           db    r1\n" +
			"n2    Ready   a      9d   v1       Ubuntu 24  containerd://2     b\n",
	} {
		s = mustLoad(t, text, selecting)
		assert.Equal(t, "db", s.Nodes[0].Labels["example.com/pool"])
		assert.NotContains(t, s.Nodes[0].Labels, corev1.LabelTopologyZone)
		assert.Equal(t, "b", s.Nodes[1].Labels[corev1.LabelTopologyZone])
		assert.NotContains(t, s.Nodes[1].Labels, "example.com/pool")
		assert.Empty(t, s.UnlabelledNodes)
		assert.Contains(t, s.Warnings, unreadColumns+": RACK")
	}
	assert.Len(t, mustLoad(t, aligned, selecting, podWith("b", "nodeSelector: {disk: ssd}")).UnlabelledNodes, 2)

	s = mustLoad(t, "NAME STATUS ROLES AGE VERSION ZONE POOL\nn1 Ready a 9d v1 db\nn2 Ready a 9d v1 b db\n", selecting)
	assert.Equal(t, sets.New("n1"), s.UnlabelledNodes)
	assert.Contains(t, s.Warnings, unclearColumns+": n1")
}

func TestGetAllCountsOtherKindsAsSkipped(t *testing.T) {
	s := mustLoad(t, inputCase(t, "get-all.txt"))
	assert.Len(t, s.Pods, 2)
	assert.Equal(t, map[string]int{"Service": 1, "Deployment": 1, "ReplicaSet": 1}, s.Skipped)
	assert.NotContains(t, strings.Join(s.Warnings, "\n"), "skipped")
}

func TestPodsThatShareANodeAreNoDaemonSet(t *testing.T) {
	row := func(name, status, node string) string {
		return name + " 0/1 " + status + " 0 5d 10.0.0.1 " + node + "\n"
	}
	s := mustLoad(t, row("web-bbbbb", "Running", "n1")+row("web-bbbbc", "Running", "n1")+row("web-bbbbd", "Running", "n2")+
		row("logs-bbbbb", "Running", "n1")+row("logs-bbbbc", "Terminating", "n1")+
		row("once-bbbbb", "Running", "n1")+"job.batch/once Running 0/1 5s 5s\n")
	var kinds []string
	for _, pod := range s.Pods {
		kinds = append(kinds, policy.IdentityOf(pod).Kind)
	}
	assert.Equal(t, []string{"ReplicaSet", "ReplicaSet", "ReplicaSet", "DaemonSet", "DaemonSet", "Job"}, kinds)
}

func TestTableAmongOtherTextIsReadWithOneWarning(t *testing.T) {
	text := "Hello,\nkind: bug\ndata: see below\n\na 1/1 Running 0 5d\n\nThanks\n"
	inFolder, err := loadFolder(t, map[string]string{"mail.txt": text})
	require.NoError(t, err)
	assert.Len(t, inFolder.Pods, 1)
	s := mustLoad(t, text)
	assert.Len(t, s.Pods, 1)
	assert.Equal(t, "1:1: skipped: it is cut off, or is not a row of pods or nodes; 3 more skipped, starting at 1:2, 1:3, 1:7", s.Warnings[0])
}

func TestInputWithNothingToReadIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"NAME READY STATUS RESTARTS AGE\n":             "its lists are empty",
		"NAME READY STATUS RESTARTS AGE\na 1/1 Ru":     "holds no Kubernetes objects",
		`{"apiVersion":"v1","kind":"List","items":[]}`: "its lists are empty",
		manifest("v1", "ConfigMap", "a", ""):           "it holds only ConfigMap",
	} {
		_, err := Load(t.Context(), []string{"-"}, Options{Stdin: strings.NewReader(text), RefuseEmpty: true})
		assert.ErrorContains(t, err, want, text)
	}
}

func BenchmarkRefuseTableOverThePodLimit(b *testing.B) {
	var text strings.Builder
	for i := range limits.Pods + 1 {
		fmt.Fprintf(&text, "web%d-6d48f9cbd8-bbbbc 1/1 Running 0 5d 10.0.0.1 n%d <none> <none>\n", i, i%1000)
	}
	b.ReportAllocs()
	for b.Loop() {
		_, err := Load(b.Context(), []string{"-"}, Options{Stdin: strings.NewReader(text.String())})
		require.EqualError(b, err, "standard input:1000001: the input is over the limit of 1000000 pods")
	}
}
