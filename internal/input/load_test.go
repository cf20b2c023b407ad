package input

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/input/limits"
)

// manifest writes a document whose fields after the name are in flow style.
func manifest(apiVersion, kind, name, rest string) string {
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {name: %s}, %s}\n", apiVersion, kind, name, rest)
}

func podWith(name, spec string) string { return manifest("v1", "Pod", name, "spec: {"+spec+"}") }

const (
	template    = "template: {metadata: {labels: {app: a}}, spec: {containers: [{name: c}]}}"
	validPolicy = "apiVersion: role-scheduler.dev/v1alpha1\nkind: RolePolicy\nmetadata: {name: p}\nspec:\n  namespaces: [a]\n  roles: [{name: r}]\n"
)

// loadTexts reads files named 1, 2 and so on.
func loadTexts(t *testing.T, texts ...string) (*cluster.Snapshot, error) {
	t.Chdir(t.TempDir())
	var paths []string
	for i, text := range texts {
		paths = append(paths, fmt.Sprint(i+1))
		require.NoError(t, os.WriteFile(paths[i], []byte(text), 0o600))
	}
	return Load(t.Context(), paths, Options{})
}

func mustLoad(t *testing.T, texts ...string) *cluster.Snapshot {
	s, err := loadTexts(t, texts...)
	require.NoError(t, err)
	return s
}

func loadFolder(t *testing.T, files map[string]string) (*cluster.Snapshot, error) {
	t.Chdir(t.TempDir())
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	}
	return Load(t.Context(), []string{"."}, Options{})
}

func TestPastedGitpodTableReadsLikeTheTidyOne(t *testing.T) {
	load := func(table string) *cluster.Snapshot {
		const gitpod = "../../examples/gitpod/"
		s, err := Load(t.Context(), []string{gitpod + "nodes.yaml", gitpod + "policy.yaml", gitpod + table}, Options{Namespace: "gitpod"})
		require.NoError(t, err)
		return s
	}
	tidy, pasted := load("pods.txt"), load("pods-pasted.txt")
	require.Len(t, tidy.Pods, 20)
	assert.Len(t, tidy.TablePods, 20)
	assert.Len(t, tidy.Nodes, 7)
	assert.Equal(t, "gitpod", tidy.Pods[0].Namespace)
	assert.Regexp(t, `pods-pasted.txt:1: skipped: .*ws-53887044.* is cut off`, pasted.Warnings[0])
	pasted.Warnings = pasted.Warnings[1:]
	assert.Equal(t, tidy, pasted)
}

func TestBadInputNamesFileLineAndCause(t *testing.T) {
	deployment := func(name, spec string) string {
		return manifest("apps/v1", "Deployment", name, "spec: {"+template+", "+spec+"}")
	}
	requests := func(list string) string { return podWith("a", "containers: [{resources: {requests: {"+list+"}}}]") }
	for text, want := range map[string]string{
		"":                                    "1: is empty",
		"# nothing\n":                         "1: holds no Kubernetes objects",
		"\nDear reader,\nhello.\n":            "1:2: found no Kubernetes objects",
		"metadata: {name: a}\n":               "1:1: the object has no kind",
		"apiVersion: v1\nkind: Pod\n":         "1:1: Pod: metadata.name: Required value",
		manifest("v1", "Deployment", "a", ""): "did you mean apiVersion: apps/v1, kind: Deployment?",
		manifest("apps/v1", "Deploymnet", "a", ""):                                "kind: Deployment?",
		manifest("v1", "Ｎｏｄｅ", "a", ""):                                           "kind: Node?",
		manifest("v1", "Node", "a, labels: {spot: true}", ""):                     "1:2: Node a: metadata.labels: found true or false, expected a string; put the value in quotes",
		manifest("v1", "Node", "a, creationTimestamp: today", ""):                 `"today" is not a time`,
		manifest("v1", "Node", "a", "spec: {taints: [{key: a, effect: Never}]}"):  `spec.taints[0].effect: Unsupported value: "Never"`,
		deployment("a", "replicas: -1"):                                           "1:2: Deployment default/a: spec.replicas: Invalid value: -1",
		deployment("a", "replicas: 2000000000"):                                   "is over the limit of 1000000 pods",
		deployment("a", "replicas: 3000000000"):                                   "spec.replicas: found number 3000000000",
		deployment("a", "replicas: 600000") + deployment("b", "replicas: 600000"): "1:4: Deployment default/b: with its 600000 replicas, the input is over the limit",
		deployment("a", "selector: {matchExpressions: [{key: a, operator: Is}]}"): "spec.selector.matchExpressions[0].operator",
		deployment("a", "strategy: {rollingUpdate: {maxSurge: some}}"):            "spec.strategy.rollingUpdate.maxSurge",
		manifest("apps/v1", "Deployment", "a", "spec: {replicas: 2}"):             "spec.template: Required value",
		requests("memory: 2GB"):                                                   `Pod a: spec.containers[0].resources.requests.memory: "2GB" is not a quantity`,
		requests("cpu: '1e-999999999'"):                                           "is not a quantity",
		requests("cpu: '1e999999999'"):                                            "is not a quantity",
		requests("cpu: -1"):                                                       "requests[cpu]: Invalid value: \"-1\": must not be negative",
		requests("cpu: 10E"):                                                      "is too large",
		podWith("a", "affinity: {nodeAffinity: {"+requiredField+": {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: In}]}]}}}"): "nodeSelectorTerms[0].matchExpressions[0].values",
		podWith("a", "affinity: {podAntiAffinity: {"+requiredField+": [{}]}}"):                                                             "[0].topologyKey: Required value",
		podWith("a", "topologySpreadConstraints: [{topologyKey: a, whenUnsatisfiable: DoNotSchedule}]"):                                    "maxSkew",
		manifest("v1", "ResourceQuota", "a", "spec: {hard: {pods: 1}, scopes: [NotTerminated]}"):                                           `ResourceQuota default/a: spec.scopes: Invalid value: ["NotTerminated"]`,
		manifest("v1", "ResourceQuota", "a", "spec: {scopeSelector: {matchExpressions: [{scopeName: Priority, operator: Exists}]}}"):       "spec.scopeSelector.matchExpressions.scopeName",
		manifest("v1", "ResourceQuota", "a", "spec: {hard: {request.cpu: 1}}"):                                                             "spec.hard[request.cpu]",
		podWith("a", "tolerations: [{name: a}]"):                                                                                           "spec.tolerations[0].key: Required value",
	} {
		_, err := loadTexts(t, text)
		require.ErrorContains(t, err, want, text)
	}
	_, err := Load(t.Context(), []string{"absent"}, Options{})
	assert.EqualError(t, err, "absent: no such file or directory")
}

func TestTooManyNodesAreRefused(t *testing.T) {
	var table strings.Builder
	for i := range limits.Nodes + 1 {
		fmt.Fprintf(&table, "n%d Ready <none> 1d v1\n", i)
	}
	_, err := loadTexts(t, table.String())
	assert.EqualError(t, err, "1:50001: the input is over the limit of 50000 nodes")
}

func TestEveryBadPolicyIsReportedAtItsLine(t *testing.T) {
	inList := "kind: List\nitems:\n- " + strings.ReplaceAll(strings.Replace(validPolicy, "roles", "rules", 1), "\n", "\n  ")
	_, err := loadTexts(t,
		"# policy\n"+strings.Replace(validPolicy, "RolePolicy", "RolPolicy", 1),
		strings.Replace(validPolicy, "role-scheduler.dev", "example.com", 1),
		strings.NewReplacer("RolePolicy", "Policy", "scheduler", "schedular").Replace(validPolicy),
		inList)
	for _, want := range []string{"1:3: kind", "2:1: apiVersion", "3:1: apiVersion", "4:8: spec.rules"} {
		assert.ErrorContains(t, err, want)
	}
}

func TestPolicyTakesItsTypeFromItsList(t *testing.T) {
	s := mustLoad(t, `{"apiVersion":"role-scheduler.dev/v1alpha1","kind":"RolePolicyList",
		"items":[{"metadata":{"name":"p"},"spec":{"namespaces":["a"],"roles":[{"name":"r"}]}}]}`)
	assert.Equal(t, mustLoad(t, validPolicy).Policies, s.Policies)
}

func TestFolderSkipsWhatDoesNotBearOnScheduling(t *testing.T) {
	s, err := loadFolder(t, map[string]string{
		"nodes.json":          `{"kind":"NodeList","apiVersion":"v1","items":[{"metadata":{"name":"n1"},"future":1}]}`,
		"ns/pods.txt":         "a 1/1 Running 0 5d 10.0.0.1 n1\n",
		"ns/crs.yaml":         manifest("longhorn.io/v1", "Node", "n2", "") + manifest("v1", "Secret", "s", "") + manifest("v1", "PodTemplate", "p", ""),
		"ns/events.json":      "{\n \"kind\": \"EventList\",\n \"items\": [{\n  \"involvedObject\": {\n   \"kind\": \"Pod\"\n  },\n  \"kind\": \"Event\",",
		"ns/a/logs.txt":       "==== START logs for a ====\n" + podWith("b", "") + "==== END logs for a ====\n",
		"ns/pods-errors.json": `["forbidden"]`,
		"README.md":           "Run this.\nYou will see:\n```\nb 1/1 Running 0 5d\n```\n",
		"version.yaml":        "a: [\n",
		"event-filter.html":   "<html>\n<p>a: b: c",
		"empty":               "",
		"chart/Chart.yaml":    "apiVersion: v2\nname: a\n",
	})
	require.NoError(t, err)
	assert.Len(t, s.Nodes, 1)
	assert.Len(t, s.Pods, 1)
	assert.Equal(t, map[string]int{"Node.longhorn.io": 1, "Secret": 1, "PodTemplate": 1}, s.Skipped)
	assert.Equal(t, 8, s.SkippedFiles)
}

func TestFolderFailsOnABrokenFileThatBearsOnScheduling(t *testing.T) {
	for _, broken := range []string{
		`{"kind":"PodList","apiVersion":"v1","items":[{"meta`,
		`{"apiVersion":"v1","items":[{"apiVersion":"v1","kind":"Pod","meta`,
		`{"apiVersion":"v1","items":[{"metadata":{"name":"a"},"spec":{"containers":[]}},`,
		"apiVersion: v1\nitems:\n- apiVersion: v1\n  kind: Pod\n  metadata: {name: a}\n",
		validPolicy + "  bad: [\n",
		"a: [\n---\n" + validPolicy,
		manifest("v1", "ConfigMap", "a", "a: [") + podWith("a", ""),
	} {
		_, err := loadFolder(t, map[string]string{"a": manifest("v1", "Node", "n1", ""), "broken": broken})
		assert.ErrorContains(t, err, "broken:", broken)
	}
}

func TestLoadStopsWhenCancelledDuringARead(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	stalled, writer := io.Pipe()
	t.Cleanup(func() { assert.NoError(t, writer.Close()) })
	go func() {
		_, _ = io.WriteString(writer, "kind: ")
		cancel()
	}()
	_, err := Load(ctx, []string{"-"}, Options{Stdin: stalled})
	assert.ErrorIs(t, err, context.Canceled)
}

func TestLoadReadsAPipeByItsPath(t *testing.T) {
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, reader.Close()) })
	_, err = writer.WriteString(podWith("a", ""))
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	s, err := Load(t.Context(), []string{fmt.Sprintf("/dev/fd/%d", reader.Fd())}, Options{})
	require.NoError(t, err)
	assert.Len(t, s.Pods, 1)
}
