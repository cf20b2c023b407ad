package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/test/controlplane"
)

const renderCatchAll = `apiVersion: role-scheduler.dev/v1alpha1
kind: RolePolicy
metadata: {name: all}
spec:
  namespaces: ["*", kube-system]
  roles:
  - name: all
    workloads: ["*"]
    nodeSelectors: [{matchLabels: {pool: "on"}}, {matchLabels: {size: "1e3", blank: ""}}]
    tolerations: [{key: app, value: "true", effect: NoSchedule}, {key: gone, operator: Exists, effect: NoExecute, tolerationSeconds: 60}]
    prefer: [{matchLabels: {spot: "yes"}}]
`

func TestRenderedManifestsAreAccepted(t *testing.T) {
	t.Parallel()
	const thirdParty = "../../../shared/data"
	if _, err := os.Stat(thirdParty); err != nil {
		t.Skip("the third-party files in ../shared/data are absent")
	}
	policy := filepath.Join(t.TempDir(), "policy.yaml")
	require.NoError(t, os.WriteFile(policy, []byte(renderCatchAll), 0o600))
	c := cluster{controlplane.Start(t)}
	accepted := map[string]int{}
	require.NoError(t, filepath.WalkDir(thirdParty, func(path string, _ fs.DirEntry, err error) error {
		if extension := filepath.Ext(path); extension != ".yaml" && extension != ".json" {
			return err
		}
		command := exec.Command(controlplane.Binary(t, "rolectl"), "render", "--policy", policy, "-n", "default")
		command.Stdin = bytes.NewReader(read(t, path))
		output, err := command.Output()
		require.NoError(t, err, path)
		for _, workload := range renderedWorkloads(t, output) {
			c.createRendered(t, workload)
			accepted[workload.GetKind()]++
		}
		return nil
	}))
	assert.Equal(t, map[string]int{
		"CronJob": 1, "DaemonSet": 4, "Deployment": 24, "Job": 2, "Pod": 3, "ReplicaSet": 13, "StatefulSet": 13,
	}, accepted)
}

// renderedWorkloads returns the objects of a stream that carry a role.
func renderedWorkloads(t *testing.T, stream []byte) (workloads []unstructured.Unstructured) {
	t.Helper()
	for decoder := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(stream), len(stream)); ; {
		var document unstructured.Unstructured
		err := decoder.Decode(&document.Object)
		if errors.Is(err, io.EOF) {
			return workloads
		}
		require.NoError(t, err)
		objects := []unstructured.Unstructured{document}
		if document.IsList() {
			list, err := document.ToList()
			require.NoError(t, err)
			objects = list.Items
		}
		for _, object := range objects {
			if strings.Contains(fmt.Sprint(object.Object), v1alpha1.AppliedAnnotation) {
				workloads = append(workloads, object)
			}
		}
	}
}

func (c cluster) createRendered(t *testing.T, workload unstructured.Unstructured) {
	t.Helper()
	if namespace := workload.GetNamespace(); namespace != "" {
		err := c.TryCreate(t.Context(), []byte("{apiVersion: v1, kind: Namespace, metadata: {name: "+namespace+"}}"))
		require.True(t, err == nil || apierrors.IsAlreadyExists(err), "%v", err)
	}
	// An object from a dump cannot be created with the version that it had.
	workload.SetResourceVersion("")
	fillImages(workload.Object)
	manifest, err := workload.MarshalJSON()
	require.NoError(t, err)
	c.Create(t, manifest)
}

// fillImages makes up for coder-observability, which is published with most image lines cut out.
func fillImages(object map[string]any) {
	for key, value := range object {
		if child, ok := value.(map[string]any); ok {
			fillImages(child)
		}
		containers, _ := value.([]any)
		for _, item := range containers {
			if container, ok := item.(map[string]any); ok && strings.HasSuffix(strings.ToLower(key), "containers") && container["image"] == nil {
				container["image"] = "app:1"
			}
		}
	}
}
