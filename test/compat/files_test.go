package compat

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/cli/exit"
	policyfile "github.com/role-scheduler/role-scheduler/internal/policy/file"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/pkg/simulate"
	"github.com/role-scheduler/role-scheduler/pkg/snapshot"
	"github.com/role-scheduler/role-scheduler/test/tools"
)

// run runs a command line in the release's folder, and returns its standard output.
func (r release) run(t *testing.T, commandLine, stdin string) string {
	t.Helper()
	var args []string
	for word := range strings.FieldsSeq(commandLine) {
		if strings.HasPrefix(word, "accepted/") || strings.HasPrefix(word, "written/") {
			word = r.path(word)
		}
		args = append(args, word)
	}
	var stdout, stderr strings.Builder
	cmd := programs[args[0]]()
	cmd.SetArgs(args[1:])
	cmd.SetIn(strings.NewReader(stdin))
	cmd.SetOut(&stdout)
	cmd.SetErr(&stderr)
	cmd.SilenceUsage = true
	if err := cmd.ExecuteContext(t.Context()); !errors.As(err, new(exit.FindingsError)) {
		require.NoError(t, err, "%s\n%s", commandLine, stderr.String())
	}
	return stdout.String()
}

// eachLeaf visits the scalars of a decoded document. A list's items have their index in the path.
func eachLeaf(path string, value any, visit func(path string, value any)) {
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			eachLeaf(path+"."+key, item, visit)
		}
	case []any:
		for i, item := range value {
			eachLeaf(fmt.Sprintf("%s[%d]", path, i), item, visit)
		}
	case nil:
	default:
		visit(path, value)
	}
}

// leaves returns one line for each scalar of a JSON document.
func leaves(t *testing.T, text string, line func(path string, value any) string) sets.Set[string] {
	t.Helper()
	var document any
	require.NoError(t, json.Unmarshal([]byte(text), &document))
	lines := sets.New[string]()
	eachLeaf("", document, func(path string, value any) { lines.Insert(line(path, value)) })
	return lines
}

func withValue(path string, value any) string { return fmt.Sprintf("%s = %#v", path, value) }

var listIndex = regexp.MustCompile(`\[\d+]`)

// withType leaves out values, which a later release may correct, but for those that programs switch on.
func withType(path string, value any) string {
	path = listIndex.ReplaceAllString(path, "[]")
	switch path {
	case ".apiVersion", ".kind", ".runs[].name", ".nodes[].verdict", ".findings[].type", ".dependents[].type":
		return withValue(path, value)
	}
	// Keys that are the names of nodes and zones are results too.
	for _, counts := range []string{".perNode.", ".perZone."} {
		if before, _, found := strings.Cut(path, counts); found {
			path = before + counts + "*"
		}
	}
	return fmt.Sprintf("%s %T", path, value)
}

func encode(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	require.NoError(t, err)
	return string(text)
}

// wrongResults names, by report, a key that a release wrote only because its result was wrong.
var wrongResults = map[string]string{
	// A budget forbids these evictions, so no pod leaves its node.
	"simulate-drain": ".runs[].pods[].from ",
	// The pod runs, so it stays where it is.
	"explain-placed": ".pod.from ",
	// The garbage collector deletes an imported pod whose owner is absent.
	"export": ".pods[].metadata.ownerReferences",
}

func TestReports(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		for line := range strings.Lines(r.read(t, "reports.txt")) {
			file, commandLine, _ := strings.Cut(line, " ")
			released := r.read(t, "written/"+file+".json")
			t.Run(file+" opens whole", func(t *testing.T) {
				document, _, _ := strings.Cut(file, "-")
				report := reflect.New(documents[document]).Interface()
				require.NoError(t, json.Unmarshal([]byte(released), report))
				assertKept(t, leaves(t, released, withValue), leaves(t, encode(t, report), withValue))
			})
			t.Run(file+" is written with the same keys", func(t *testing.T) {
				keys := leaves(t, released, withType)
				maps.DeleteFunc(keys, func(key string, _ sets.Empty) bool {
					return wrongResults[file] != "" && strings.HasPrefix(key, wrongResults[file])
				})
				assertKept(t, keys, leaves(t, r.run(t, commandLine, ""), withType))
			})
		}
	})
}

func TestStoredPolicy(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		var stored unstructured.Unstructured
		require.NoError(t, stored.UnmarshalJSON([]byte(r.read(t, "written/stored-policy.json"))))
		require.NotEmpty(t, stored.GetManagedFields())
		// Equal, and not only kept: the released scheduler holds the pods of a policy with a new field.
		want := encode(t, stored.Object["spec"])

		watched, err := policyfile.FromUnstructured(&stored)
		require.NoError(t, err)
		assert.JSONEq(t, want, encode(t, watched.Spec), "as the scheduler reads it")

		for _, file := range []string{"written/stored-policy.json", "accepted/policy.yaml"} {
			snap, err := snapshot.Load(t.Context(), []string{r.path(file)}, snapshot.Options{})
			require.NoError(t, err)
			require.Len(t, snap.Policies, 1)
			snap.Policies[0].Default()
			assert.JSONEq(t, want, encode(t, snap.Policies[0].Spec), file)
		}
	})
}

// Both configurations set requireRole, so the pod with no role shows that each one took effect.
func TestSchedulerConfigurations(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		for _, file := range []string{"written/scheduler-chart.yaml", "accepted/scheduler-profile.yaml"} {
			output := r.run(t, "simulate -o json -f accepted/cluster.yaml -f accepted/policy.yaml --config "+file, "")
			var report simulate.Report
			require.NoError(t, json.Unmarshal([]byte(output), &report))
			nodes := map[string]string{}
			for _, pod := range report.Run(simulate.RunRoleScheduler).Pods {
				nodes[pod.Name] = pod.Node
			}
			assert.Subset(t, nodes, map[string]string{"db-0": "db-1", "roleless": ""}, file)
		}
	})
}

func TestRenderedManifests(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		for file, flags := range map[string]string{"rendered.yaml": "", "rendered-keep-scheduler.yaml": "--keep-scheduler"} {
			rendered := r.read(t, "written/"+file)
			require.Contains(t, rendered, v1alpha1.AppliedAnnotation)
			assert.Equal(t, rendered, r.run(t, "rolectl render --policy accepted/policy.yaml "+flags, rendered),
				"rendering %s again changes nothing", file)
			assert.Equal(t, r.read(t, "accepted/manifests.yaml"), r.run(t, "rolectl render --policy accepted/policy-no-roles.yaml "+flags, rendered),
				"with the roles gone, %s is the original again", file)
		}
	})
}

func TestExportLoads(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		var exported simulate.Exported
		require.NoError(t, json.Unmarshal([]byte(r.read(t, "written/export.json")), &exported))
		require.NotEmpty(t, exported.Pods)
		snap, err := snapshot.Load(t.Context(), []string{r.path("written/export.json")}, snapshot.Options{})
		require.NoError(t, err)
		assert.Equal(t, placements(exported.Pods), placements(snap.Pods))
		assert.Len(t, snap.Nodes, len(exported.Nodes))
		assert.Len(t, snap.PersistentVolumes, len(exported.PersistentVolumes))
		assert.Len(t, snap.PersistentVolumeClaims, len(exported.PersistentVolumeClaims))
		assert.Len(t, snap.StorageClasses, len(exported.StorageClasses))
		assert.Len(t, snap.PriorityClasses, len(exported.PriorityClasses))
	})
}

func placements(pods []*corev1.Pod) map[string]string {
	nodes := map[string]string{}
	for _, pod := range pods {
		nodes[pod.Name] = pod.Spec.NodeName
	}
	return nodes
}

// Each string that the values file marks with "kept-" must reach the manifests.
func TestChartValues(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		home := t.TempDir()
		helm := exec.CommandContext(t.Context(), tools.Path(t, "helm4"),
			"template", "role-scheduler", chart, "--kube-version=1.37.2", "--values", r.path("accepted/values.yaml"))
		helm.Env = []string{"HOME=" + home, "KUBECONFIG=" + filepath.Join(home, "absent")}
		// go test reuses a result until a file that the test itself read changes.
		require.NoError(t, os.CopyFS(t.TempDir(), os.DirFS(chart)))
		output, err := helm.CombinedOutput()
		require.NoError(t, err, string(output))

		marked := regexp.MustCompile(`kept-[a-z-]+`)
		assertKept(t, sets.New(marked.FindAllString(r.read(t, "accepted/values.yaml"), -1)...), sets.New(marked.FindAllString(string(output), -1)...))
	})
}
