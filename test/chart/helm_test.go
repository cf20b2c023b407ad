// Package chart tests what the Helm chart renders. test/e2e installs it on a real API server.
package chart

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/role-scheduler/role-scheduler/test/tools"
)

const (
	chart      = "../../manifests/chart"
	everything = `{audit: {enabled: true}, serviceMonitor: {enabled: true}, prometheusRule: {enabled: true}, policies: {p: {namespaces: [a]}}}`
)

// helm is the path of one major version of Helm.
type helm string

func eachHelm(t *testing.T, test func(*testing.T, helm)) {
	t.Helper()
	// go test reuses a result until a file that the test itself read changes.
	require.NoError(t, os.CopyFS(t.TempDir(), os.DirFS(chart)))
	for _, name := range []string{"helm3", "helm4"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, helm(tools.Path(t, name)))
		})
	}
}

// run gives Helm the values, and returns its output, or as the error what it complained of.
func (h helm) run(t *testing.T, values string, args ...string) ([]byte, error) {
	t.Helper()
	var stderr strings.Builder
	home := t.TempDir()
	command := exec.CommandContext(t.Context(), string(h), append(args, "--values=-")...)
	command.Stdin, command.Stderr = strings.NewReader(values), &stderr
	command.Env = []string{"HOME=" + home, "KUBECONFIG=" + filepath.Join(home, "absent")}
	output, err := command.Output()
	if err != nil {
		return nil, errors.Join(err, errors.New(stderr.String()+string(output)))
	}
	return output, nil
}

func (h helm) template(t *testing.T, values string, flags ...string) ([]byte, error) {
	t.Helper()
	return h.run(t, values, append([]string{"template", "role-scheduler", chart, "--namespace=ops", "--kube-version=1.37.2"}, flags...)...)
}

type release struct {
	text    []byte
	objects []*unstructured.Unstructured
}

func (h helm) render(t *testing.T, values string, flags ...string) release {
	t.Helper()
	text, err := h.template(t, values, flags...)
	require.NoError(t, err)
	r := release{text: text}
	for stream := yaml.NewYAMLToJSONDecoder(bytes.NewReader(text)); ; {
		var object *unstructured.Unstructured
		err := stream.Decode(&object)
		if errors.Is(err, io.EOF) {
			return r
		}
		require.NoError(t, err)
		if object != nil {
			r.objects = append(r.objects, object)
		}
	}
}

func (r release) all(kind string) (objects []*unstructured.Unstructured) {
	for _, object := range r.objects {
		if object.GetKind() == kind {
			objects = append(objects, object)
		}
	}
	return objects
}

// only strictly decodes the one object of a kind.
func only[T any](t *testing.T, r release, kind string) (typed T) {
	t.Helper()
	objects := r.all(kind)
	require.Len(t, objects, 1, kind)
	require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(objects[0].Object, &typed, true))
	return typed
}

func (r release) schedulerPod(t *testing.T) corev1.PodTemplateSpec {
	t.Helper()
	return only[appsv1.Deployment](t, r, "Deployment").Spec.Template
}

func (r release) auditPod(t *testing.T) corev1.PodTemplateSpec {
	t.Helper()
	return only[batchv1.CronJob](t, r, "CronJob").Spec.JobTemplate.Spec.Template
}
