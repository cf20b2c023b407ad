package table

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/role-scheduler/role-scheduler/internal/policy"
)

func readAll(t *testing.T, text string) []Row {
	var rows []Row
	require.NoError(t, Read(strings.NewReader(text), func(row Row) error {
		rows = append(rows, row)
		return nil
	}))
	return rows
}

func summarise(rows []Row) string {
	var parts []string
	for _, row := range rows {
		switch {
		case row.Pod != nil:
			parts = append(parts, row.Pod.Namespace+"/"+row.Pod.Name+"@"+row.Pod.Spec.NodeName)
		case row.Node != nil:
			parts = append(parts, "node:"+row.Node.Name)
		case row.Other != nil:
			parts = append(parts, row.Other.Kind+":"+row.Other.Name)
		default:
			parts = append(parts, fmt.Sprintf("skipped:%d", row.Line))
		}
	}
	return strings.Join(parts, " ")
}

const (
	wideHeader  = "NAME READY STATUS RESTARTS AGE IP NODE NOMINATED NODE READINESS GATES\n"
	rowA        = "a 1/1 Running 3 (4m ago) 2d3h 10.0.0.1 n1 <none> <none>\n"
	rowB        = "b 0/1 Pending 0 5s <none> <none> <none> <none>\n"
	describedN1 = "Name: n1\nRoles: <none>\nLabels: a=b\nTaints: a:NoSchedule\nCapacity:\n  cpu: 4\n" +
		"Non-terminated Pods: (1 in total)\n  ---  ---\n  x p 1 (25%) 0 (0%) 1Gi (9%) 0 (0%) 5m\n"
	nodeRow = "n1 Ready <none> 5d v1.30.1-gke.1 10.0.0.1 <none> Container-Optimized OS from Google 6.1+ containerd://1.7\n"
)

func oneLine(text string) string { return strings.ReplaceAll(text, "\n", " ") }

var tables = map[string]struct{ text, want string }{
	"wide":                 {wideHeader + rowA + rowB, "/a@n1 /b@"},
	"no header":            {rowA + rowB, "/a@n1 /b@"},
	"narrow":               {"pod/a 1/1 Running 0 5d\nb 1/1 Running 0 5d <none>", "/a@ /b@"},
	"old kubectl":          {"a 1/1 Running 0 5d 10.0.0.1 n1\nb 1/1 Running 0 5d fd00::1 n2", "/a@n1 /b@n2"},
	"all namespaces":       {"NAMESPACE " + wideHeader + "x " + rowA + "y " + rowB, "x/a@n1 y/b@"},
	"the same, no header":  {"x " + rowA + "y " + rowB, "x/a@n1 y/b@"},
	"the same, one line":   {oneLine("x " + rowA + "y " + rowB), "x/a@n1 y/b@"},
	"one line, header":     {oneLine("$ kubectl get pods -o wide\n" + wideHeader + rowA + rowB), "/a@n1 /b@"},
	"one line, comments":   {oneLine("# first\n" + rowA + "# then this\n" + rowB), "/a@n1 /b@"},
	"prompt and fences":    {"```console\n[me@box ~]$ kubectl get po -owide\n" + wideHeader + rowA + "[me@box ~]$\n```\n", "/a@n1"},
	"tabs and colours":     {"\x1b[32ma\x1b[0m\t1/1\tRunning\t0\t5d\t10.0.0.1\tn1\n", "/a@n1"},
	"Markdown table":       {"| NAME | STATUS | NODE |\n|---|---|---|\n| a | Running | n1 |\n", "/a@n1"},
	"custom columns":       {"NODE NAMESPACE NAME\nn1 x a\n<none> y b\nn1\n", "x/a@n1 y/b@ skipped:4"},
	"redacted address":     {"a 1/1 Running 0 5d ***HIDDEN*** n1 <none> 1/1\n", "/a@n1"},
	"nodes, then pods":     {"NAME STATUS ROLES AGE VERSION\n" + nodeRow + "\n" + wideHeader + rowA, "node:n1 /a@n1"},
	"broken rows":          {wideHeader + "c 1/1 Running 0 5d\nd 1/1 <none>\n# " + rowB + rowA, "skipped:2 skipped:3 skipped:4 /a@n1"},
	"cut in a node name":   {rowA + "c 1/1 Running 0 5d 10.0.0.2 n", "/a@n1 skipped:2"},
	"one line, cut":        {oneLine(rowA+rowB) + "c 1/1 Run", "/a@n1 /b@ skipped:1"},
	"get all -A":           {"NAMESPACE " + wideHeader + "x pod/" + rowA + "NAMESPACE NAME DESIRED NODE SELECTOR\nx daemonset.apps/d 1 <none>\nNAMESPACE NAME HOST/PORT\nx route.openshift.io/r a\n", "x/a@n1 daemonset:d route:r"},
	"label columns":        {"NAME  STATUS  ROLES  AGE  VERSION  A  B\nn1    Ready   x      1d   v1          b\n", "node:n1"},
	"described":            {describedN1 + "\n" + strings.ReplaceAll(describedN1, "n1", "n2") + wideHeader + rowA, "node:n1 x/p@n1 node:n2 x/p@n2 /a@n1"},
	"described, no indent": {strings.ReplaceAll(describedN1, "\n  ", "\n"), "node:n1 x/p@n1"},
	"described, cut":       {describedN1[:len(describedN1)-12], "node:n1 skipped:1"},
	"get all":              {rowA + "NAME READY UP-TO-DATE AVAILABLE AGE\ndeployment.apps/a 1/1 1 1 5d\n", "/a@n1 deployment:a"},
}

func TestReadTakesTablesHoweverTheyWerePasted(t *testing.T) {
	for name, test := range tables {
		assert.True(t, Detect(test.text, 0), name)
		assert.Equal(t, test.want, summarise(readAll(t, test.text)), name)
	}
}

func TestDetectLeavesQuotedTablesAlone(t *testing.T) {
	assert.False(t, Detect("kind: ConfigMap\ndata:\n  a: |\n    "+rowA, 100))
	assert.False(t, Detect("# "+wideHeader+"# "+rowA+"kind: Node\n", 100))
	assert.False(t, Detect("Some prose.\nMore prose.\n"+rowA, 1))
	assert.True(t, Detect("Some prose.\nMore prose.\n"+rowA, 2))
}

func TestPodNameTellsItsWorkload(t *testing.T) {
	long := strings.Repeat("a", 52)
	for row, want := range map[string]policy.Identity{
		"image-builder-75d69548b5-sb9cs": {Kind: "Deployment", Name: "image-builder", Revision: "75d69548b5"},
		"web-5466754595-24567":           {Kind: "Deployment", Name: "web", Revision: "5466754595"},
		long + "-75d69sb9cs":             {Kind: "Deployment", Name: long, Revision: "75d69"},
		"openvsx-proxy-10":               {Kind: "StatefulSet", Name: "openvsx-proxy"},
		"kube-flannel-ds-zh66p":          {Kind: "DaemonSet", Name: "kube-flannel-ds"},
		"backup-28456789-zh66p":          {Kind: "CronJob", Name: "backup", Alias: "backup-28456789"},
		"etcd-master-1":                  {Kind: "Node", Name: "etcd-master-1"},
		"my-proxy":                       {Kind: "Pod", Name: "my-proxy"},
	} {
		pod := readAll(t, row+" 1/1 Running 0 5d 10.0.0.1 master-1")[0].Pod
		assert.Equal(t, want, policy.IdentityOf(pod))
	}
	labelled := readAll(t, "migrate-zh66p 1/1 Running 0 5d app=db,job-name=migrate")[0].Pod
	assert.Equal(t, policy.Identity{Kind: "Job", Name: "migrate"}, policy.IdentityOf(labelled))
	assert.Equal(t, "db", labelled.Labels["app"])
}

func TestPodStatusTellsItsPhase(t *testing.T) {
	for status, want := range map[string]corev1.PodPhase{
		"0/1 Completed": corev1.PodSucceeded, "0/1 Error": corev1.PodFailed, "0/1 Evicted": corev1.PodFailed,
		"0/1 OutOfcpu": corev1.PodFailed, "1/2 Error": corev1.PodRunning, "0/1 CrashLoopBackOff": corev1.PodRunning,
		"0/1 Init:0/2": corev1.PodPending, "1/1 Terminating": corev1.PodRunning,
	} {
		pod := readAll(t, "a "+status+" 0 5d 10.0.0.1 n1")[0].Pod
		assert.Equal(t, want, pod.Status.Phase, status)
		assert.Equal(t, strings.HasSuffix(status, "Terminating"), pod.DeletionTimestamp != nil, status)
	}
}

func TestNodeRowGivesLabelsAndTaints(t *testing.T) {
	rows := readAll(t, "a NotReady,SchedulingDisabled control-plane,etcd 5d v1.30.1\n"+oneLine(nodeRow)+"pool=db,spot=\n")
	assert.Equal(t, map[string]string{corev1.LabelHostname: "a", RoleLabelPrefix + "control-plane": "", RoleLabelPrefix + "etcd": ""}, rows[0].Node.Labels)
	assert.Equal(t, corev1.NodeSpec{Unschedulable: true, Taints: []corev1.Taint{
		{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule},
		{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoExecute},
		{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule},
	}}, rows[0].Node.Spec)
	assert.Equal(t, map[string]string{corev1.LabelHostname: "n1", "pool": "db", "spot": ""}, rows[1].Node.Labels)
	assert.Empty(t, rows[1].Node.Spec)
}

func FuzzRead(f *testing.F) {
	for _, test := range tables {
		f.Add(test.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		Detect(text, 1)
		var rows []Row
		err := Read(strings.NewReader(text), func(row Row) error {
			rows = append(rows, row)
			return nil
		})
		if err != nil {
			require.ErrorContains(t, err, "line ")
		}
		for _, row := range rows {
			switch {
			case row.Other != nil:
				require.NotEmpty(t, row.Other.Kind)
			case row.Pod != nil:
				require.True(t, isName(row.Pod.Name))
				require.NotEmpty(t, policy.IdentityOf(row.Pod).Name)
			case row.Node != nil:
				require.True(t, isName(row.Node.Name))
			default:
				require.NotEmpty(t, row.Skipped)
			}
		}
	})
}
