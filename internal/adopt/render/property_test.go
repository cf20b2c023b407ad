package render_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	yamlv3 "go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	kyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/role-scheduler/role-scheduler/internal/adopt/render"
	"github.com/role-scheduler/role-scheduler/internal/input/files"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/test/random"
)

const sharedData = "../../../../shared/data"

// decodeAll reads a stream as kubectl does.
func decodeAll[T any](t testing.TB, stream string) []T {
	t.Helper()
	var objects []T
	for decoder := kyaml.NewYAMLOrJSONDecoder(strings.NewReader(stream), 4096); ; {
		var object T
		err := decoder.Decode(&object)
		if errors.Is(err, io.EOF) {
			return objects
		}
		require.NoError(t, err, stream)
		objects = append(objects, object)
	}
}

func drawPods(s *random.Source) *corev1.PodList {
	list := &corev1.PodList{}
	list.APIVersion, list.Kind = "v1", "PodList"
	for range 3 {
		pod := s.Pod()
		// An empty mapping that a render fills is not always given back.
		if a := pod.Spec.Affinity; a != nil && equality.Semantic.DeepEqual(a.NodeAffinity, &corev1.NodeAffinity{}) {
			a.NodeAffinity = nil
		}
		if equality.Semantic.DeepEqual(pod.Spec.Affinity, &corev1.Affinity{}) {
			pod.Spec.Affinity = nil
		}
		pod.Spec.SchedulerName = random.Pick(s, []string{"", "", "default-scheduler", "role-scheduler"})
		if s.OneIn(2) {
			pod.Annotations = map[string]string{"note": random.Pick(s, []string{"on", "two\nlines\n", "kept\n\n", "no\u00a0break"})}
		}
		list.Items = append(list.Items, *pod)
	}
	return list
}

// write draws a spelling of the list. With share, equal collections become aliases and merges.
func write(t *testing.T, s *random.Source, list *corev1.PodList, share bool) string {
	t.Helper()
	data, err := json.MarshalIndent(list, "", random.Pick(s, []string{"  ", "\t"}))
	require.NoError(t, err)
	switch {
	case !share && s.OneIn(5):
		return string(data)
	case !share && s.OneIn(4):
		data, err = yaml.JSONToYAML(data)
		require.NoError(t, err)
		return string(data)
	}
	var root yamlv3.Node
	require.NoError(t, yamlv3.Unmarshal(data, &root))
	restyle(s, root.Content[0], 0)
	if share {
		shareEqual(t, s, root.Content[0], map[string]*yamlv3.Node{})
	}
	var out strings.Builder
	encoder := yamlv3.NewEncoder(&out)
	encoder.SetIndent(2 + s.IntN(3))
	require.NoError(t, encoder.Encode(&root))
	return out.String()
}

func restyle(s *random.Source, node *yamlv3.Node, depth int) {
	if node.Kind != yamlv3.ScalarNode && depth > 1 && s.OneIn(8) {
		return
	}
	if node.Value != "on" && !s.OneIn(6) || node.Kind != yamlv3.ScalarNode {
		node.Style = 0
	}
	for i, child := range node.Content {
		restyle(s, child, depth+1)
		switch isKey := node.Kind == yamlv3.MappingNode && i%2 == 0; {
		case !s.OneIn(8):
		case isKey:
			child.HeadComment = "# above: [it"
		case child.Kind == yamlv3.ScalarNode && !strings.Contains(child.Value, "\n"):
			child.LineComment = "# beside, 'it"
		}
	}
}

func shareEqual(t *testing.T, s *random.Source, node *yamlv3.Node, seen map[string]*yamlv3.Node) {
	for i, child := range node.Content {
		if child.Kind == yamlv3.ScalarNode {
			continue
		}
		text, err := yamlv3.Marshal(child)
		require.NoError(t, err)
		meaning, err := yaml.YAMLToJSON(text)
		require.NoError(t, err)
		first := seen[string(meaning)]
		if first == nil || s.OneIn(3) {
			shareEqual(t, s, child, seen)
			child.Anchor, seen[string(meaning)] = fmt.Sprintf("a%d", s.Uint32()), child
			continue
		}
		node.Content[i] = &yamlv3.Node{Kind: yamlv3.AliasNode, Value: first.Anchor, Alias: first}
		if child.Kind == yamlv3.MappingNode && s.OneIn(2) {
			node.Content[i] = &yamlv3.Node{Kind: yamlv3.MappingNode, Content: []*yamlv3.Node{{Kind: yamlv3.ScalarNode, Value: "<<"}, node.Content[i]}}
		}
	}
}

func drawOptions(s *random.Source) render.Options {
	return render.Options{Policies: policy.NewSet(s.Policy("p")), KeepScheduler: s.OneIn(4)}
}

func requireRendered(t *testing.T, list *corev1.PodList, options render.Options, text string) {
	t.Helper()
	got := decodeAll[corev1.PodList](t, text)[0].Items
	require.Len(t, got, len(list.Items))
	for i := range list.Items {
		role, err := options.Policies.RoleOf(&list.Items[i])
		require.NoError(t, err)
		want := policy.RenderPod(&list.Items[i], role, options.KeepScheduler)
		require.True(t, equality.Semantic.DeepEqual(want, &got[i]), "pod %d of\n%s\nis not %v", i, text, want)
	}
}

func TestRenderingAgainReplaces(t *testing.T) {
	changed := 0
	for seed := range 400 {
		s := random.New(seed)
		list, first, second := drawPods(s), drawOptions(s), drawOptions(s)
		original := write(t, s, list, false)
		once := rendered(t, original, first)
		requireRendered(t, list, first, once)
		require.Equal(t, once, rendered(t, once, first), "seed %d", seed)
		require.Equal(t, rendered(t, original, second), rendered(t, once, second), "seed %d", seed)
		require.Equal(t, original, rendered(t, once, withRoles(t, `{name: unused}`)), "seed %d", seed)
		if once != original {
			changed++
		}
	}
	assert.Greater(t, changed, 200)
}

func TestAliasesLeakNoEdit(t *testing.T) {
	for seed := range 200 {
		s := random.New(seed)
		list, first, second := drawPods(s), drawOptions(s), drawOptions(s)
		list.Items[1].Spec, list.Items[2].Spec.Affinity = list.Items[0].Spec, list.Items[0].Spec.Affinity
		once := rendered(t, write(t, s, list, true), first)
		requireRendered(t, list, first, once)
		require.Equal(t, once, rendered(t, once, first), "seed %d", seed)
		requireRendered(t, list, second, rendered(t, once, second))
	}
}

// withoutPlacement removes what a render may change, and the mappings that are then empty.
func withoutPlacement(value any) any {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			withoutPlacement(item)
		}
	case map[string]any:
		for _, key := range []string{"role-scheduler.dev/applied", "schedulerName", "tolerations", "nodeAffinity"} {
			delete(value, key)
		}
		for key, child := range value {
			if fields, isMapping := withoutPlacement(child).(map[string]any); child == nil || isMapping && len(fields) == 0 {
				delete(value, key)
			}
		}
	}
	return value
}

func TestThirdPartyManifests(t *testing.T) {
	if _, err := os.Stat(sharedData); err != nil {
		t.Skip("the third-party files in ../shared/data are absent")
	}
	const rules = `nodeSelectors: [{matchLabels: {pool: a}}, {matchLabels: {pool: b}}], tolerations: [{key: a}], prefer: [{matchLabels: {spot: "true"}}]`
	all, other := withRoles(t, `{name: all, workloads: ["*"], `+rules+`}`), withRoles(t, `{name: other, workloads: ["*"], tolerations: [{key: b}]}`)
	templates := 0
	require.NoError(t, filepath.WalkDir(sharedData, func(path string, _ fs.DirEntry, err error) error {
		if extension := filepath.Ext(path); extension != ".yaml" && extension != ".json" {
			return err
		}
		data, err := os.ReadFile(path) //nolint:gosec // The folder holds read-only test data.
		require.NoError(t, err)
		original := string(data)
		once := rendered(t, original, all)
		assert.Equal(t, withoutPlacement(decodeAll[any](t, original)), withoutPlacement(decodeAll[any](t, once)), path)
		assert.Equal(t, once, rendered(t, once, all), path)
		assert.Equal(t, rendered(t, original, other), rendered(t, once, other), path)
		templates += strings.Count(once, "role=all;")
		return nil
	}))
	assert.Equal(t, 60, templates)
}

func FuzzStream(f *testing.F) {
	for _, diff := range diffs(f) {
		before, after := sides(diff)
		f.Add(before)
		f.Add(after)
	}
	options := withRoles(f, textRoles)
	f.Fuzz(func(t *testing.T, manifests string) {
		text, err := files.ReadAll(strings.NewReader(manifests), render.MaxInputBytes)
		if err != nil {
			t.Skip("not text")
		}
		once, err := render.Stream(t.Context(), string(text), options)
		if err != nil {
			require.Regexp(t, `^line \d+: `, err.Error())
			return
		}
		require.Equal(t, once.Text, rendered(t, once.Text, options))
	})
}
