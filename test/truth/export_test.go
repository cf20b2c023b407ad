package truth

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	resourcehelper "k8s.io/component-helpers/resource"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/simulate"
	"github.com/role-scheduler/role-scheduler/pkg/snapshot"
	"github.com/role-scheduler/role-scheduler/test/controlplane"
)

const (
	gitpod      = "../../examples/gitpod/"
	cases       = "../../testdata/cases/"
	sharedData  = "../../../shared/data/"
	needsOthers = "testdata/needs-others.yaml"
)

func exportInputs(t *testing.T) [][]string {
	t.Helper()
	inputs := [][]string{{needsOthers}, {gitpod + "pods.txt", gitpod + "nodes.yaml", gitpod + "policy.yaml", gitpod + "outsiders.yaml"}}
	for _, pattern := range []string{"*.yaml", "truth/*.yaml"} {
		paths, err := filepath.Glob(cases + pattern)
		require.NoError(t, err)
		require.NotEmpty(t, paths)
		for _, path := range paths {
			inputs = append(inputs, []string{path})
		}
	}
	if _, err := os.Stat(sharedData); err != nil {
		t.Log("the third-party files in ../shared/data are absent")
		return inputs
	}
	for _, name := range []string{"argo-cd", "brupop", "coder-observability", "descheduler"} {
		inputs = append(inputs, []string{sharedData + name, sharedData + "support-bundle/cluster-resources/nodes.json"})
	}
	return append(inputs, []string{sharedData + "support-bundle"}, []string{sharedData + "troubleshoot"}, []string{sharedData + "simulator"})
}

func TestExportImports(t *testing.T) {
	t.Parallel()
	cluster := controlplane.Start(t, controlplane.WithServiceAccounts(),
		// Nothing here would remove its finalizers between two imports.
		controlplane.WithAPIServerFlags("--disable-admission-plugins=StorageObjectInUseProtection"))
	cluster.RunControllers(t, "--controllers=serviceaccount")
	for _, paths := range exportInputs(t) {
		t.Run(filepath.Base(paths[0]), func(t *testing.T) {
			snap, err := snapshot.Load(t.Context(), paths, snapshot.Options{Namespace: "gitpod"})
			require.NoError(t, err)
			exported, err := simulate.Export(t.Context(), snap, simulate.Options{})
			require.NoError(t, err)
			importAll(t, cluster, exported)
			awaitGarbageCollector(t, cluster)

			imported, err := snapshot.Load(t.Context(), nil, snapshot.Options{Cluster: cluster.Config})
			require.NoError(t, err)
			assert.Len(t, imported.Nodes, len(exported.Nodes))
			assert.Len(t, imported.PersistentVolumeClaims, len(exported.PersistentVolumeClaims))
			assert.Len(t, imported.PersistentVolumes, len(exported.PersistentVolumes))
			var placements []string
			for _, pod := range imported.Pods {
				assert.Nil(t, pod.DeletionTimestamp, pod.Name)
				placements = append(placements, placement(pod.Namespace, pod.Name, policy.IdentityOf(pod).Name, pod.Spec.NodeName))
			}
			assert.ElementsMatch(t, simulatedPlacements(t, snap), placements)
			if paths[0] == needsOthers {
				assert.Equal(t, []string{
					"0 at priority -3", "0 at priority 0", "0 at priority 2000001000", "0 at priority 7",
					"1250m at priority 5", "1250m at priority 5", "1250m at priority 5",
				}, demands(imported.Pods))
			}
		})
	}
}

func importAll(t *testing.T, cluster *controlplane.Cluster, exported *simulate.Exported) {
	t.Helper()
	core := cluster.Client.CoreV1()
	t.Cleanup(func() {
		collections := []deleteCollection{core.Nodes().DeleteCollection, core.PersistentVolumes().DeleteCollection, cluster.Client.StorageV1().StorageClasses().DeleteCollection}
		for _, namespace := range exported.Namespaces {
			collections = append(collections, core.Pods(namespace.Name).DeleteCollection, core.PersistentVolumeClaims(namespace.Name).DeleteCollection)
		}
		deleteAll(t, collections...)
		for _, class := range exported.PriorityClasses {
			assert.NoError(t, cluster.Client.SchedulingV1().PriorityClasses().Delete(context.WithoutCancel(t.Context()), class.Name, metav1.DeleteOptions{}))
		}
	})
	for _, namespace := range exported.Namespaces {
		if err := cluster.TryCreate(t.Context(), manifest(t, namespace)); !apierrors.IsAlreadyExists(err) {
			require.NoError(t, err)
		}
	}
	cluster.Create(t, slices.Concat(manifest(t, exported.PriorityClasses...), manifest(t, exported.StorageClasses...),
		manifest(t, exported.PersistentVolumeClaims...), manifest(t, exported.PersistentVolumes...), manifest(t, exported.Nodes...)))
	// Admission reads classes from a cache, and each namespace waits for its default service account.
	for _, pod := range exported.Pods {
		err := retry.OnError(wait.Backoff{Steps: 100, Duration: 100 * time.Millisecond}, apierrors.IsForbidden, func() error {
			return cluster.TryCreate(t.Context(), manifest(t, pod))
		})
		require.NoError(t, err)
	}
}

// awaitGarbageCollector waits until it has deleted a pod that was created last, with an absent owner.
func awaitGarbageCollector(t *testing.T, cluster *controlplane.Cluster) {
	t.Helper()
	pods := cluster.Client.CoreV1().Pods(metav1.NamespaceDefault)
	orphan := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "orphan", OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "gone", UID: "gone"}}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{container("main", 1)}},
	}
	require.EventuallyWithT(t, func(collect *assert.CollectT) {
		_, err := pods.Create(t.Context(), orphan, metav1.CreateOptions{})
		require.NoError(collect, err)
	}, patience, 20*time.Millisecond)
	require.Eventually(t, func() bool {
		_, err := pods.Get(t.Context(), orphan.Name, metav1.GetOptions{})
		return apierrors.IsNotFound(err)
	}, patience, 20*time.Millisecond)
}

func simulatedPlacements(t *testing.T, snap *snapshot.Snapshot) []string {
	t.Helper()
	report, err := simulate.Run(t.Context(), snap, simulate.Options{Runs: []string{simulate.RunRoleScheduler}})
	require.NoError(t, err)
	var lines []string
	for _, pod := range report.Runs[0].Pods {
		lines = append(lines, placement(pod.Namespace, pod.Name, pod.Workload, pod.Node))
	}
	return lines
}

func placement(namespace, pod, workload, node string) string {
	return fmt.Sprintf("%s/%s of %s on %q", namespace, pod, workload, node)
}

func demands(pods []*corev1.Pod) []string {
	var lines []string
	for _, pod := range pods {
		requests := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
		lines = append(lines, fmt.Sprintf("%s at priority %d", requests.Cpu(), corev1helpers.PodPriority(pod)))
	}
	slices.Sort(lines)
	return lines
}
