package workload_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/cluster/workload"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/policy"
)

func manifest(kind, name string) *cluster.Manifest {
	w := &cluster.Manifest{TypeMeta: metav1.TypeMeta{Kind: kind}, ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name}, Replicas: 4}
	w.Template.Labels, w.Template.Spec.Containers = map[string]string{"app": name}, []corev1.Container{{Name: "main"}}
	return w
}

func factoryFor(snap *cluster.Snapshot) *workload.Factory {
	return workload.NewFactory(snap, &message.Warnings{})
}

func TestPodsLeadBackToTheirWorkload(t *testing.T) {
	for _, kind := range []string{"Deployment", "ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet", "Job", "CronJob"} {
		revision := factoryFor(&cluster.Snapshot{}).Revision(manifest(kind, "web"), 0)
		names := sets.New[string]()
		for ordinal := range 1000 {
			pod := revision.Pod(ordinal)
			found := policy.IdentityOf(pod)
			require.Equal(t, []string{kind, "web"}, []string{found.Kind, found.Name})
			names.Insert(pod.Name)
		}
		assert.Len(t, names, 1000, kind)
	}
}

func TestLimitRangeFillsOnlyWhatIsMissing(t *testing.T) {
	amounts := func(cpu, memory string) corev1.ResourceList {
		return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
	}
	limitRange := &corev1.LimitRange{ObjectMeta: metav1.ObjectMeta{Namespace: "shop"}}
	limitRange.Spec.Limits = []corev1.LimitRangeItem{{Type: corev1.LimitTypeContainer, DefaultRequest: amounts("1", "1Gi")}}
	w := manifest("Deployment", "web")
	w.Template.Spec.Containers[0].Resources.Limits = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("2")}

	pod := factoryFor(&cluster.Snapshot{LimitRanges: []*corev1.LimitRange{limitRange}}).Revision(w, 0).Pod(0)
	assert.True(t, equality.Semantic.DeepEqual(amounts("2", "1Gi"), pod.Spec.Containers[0].Resources.Requests), pod.Spec.Containers[0].Resources)
	assert.Empty(t, w.Template.Spec.Containers[0].Resources.Requests, "the manifest is left alone")
}

func TestAClaimGetsTheNewestDefaultClass(t *testing.T) {
	class := func(name string, year int) *storagev1.StorageClass {
		return &storagev1.StorageClass{
			ObjectMeta: metav1.ObjectMeta{
				Name: name, CreationTimestamp: metav1.Date(year, 1, 1, 0, 0, 0, 0, time.UTC),
				Annotations: map[string]string{"storageclass.kubernetes.io/is-default-class": "true"},
			},
			VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
		}
	}
	factory := factoryFor(&cluster.Snapshot{StorageClasses: []*storagev1.StorageClass{class("newer", 2025), class("older", 2020)}})
	w := manifest("StatefulSet", "db")
	w.VolumeClaimTemplates = []corev1.PersistentVolumeClaim{{ObjectMeta: metav1.ObjectMeta{Name: "data"}}}

	claims := factory.ClaimsOf(factory.Revision(w, 0).Pod(3))
	require.Len(t, claims, 1)
	assert.Equal(t, "data-db-3", claims[0].Name)
	assert.Equal(t, "newer", *claims[0].Spec.StorageClassName)
}

func TestLabelKeysFollowTheRevision(t *testing.T) {
	w := manifest("Deployment", "web")
	w.Template.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
		LabelSelector: &metav1.LabelSelector{}, MatchLabelKeys: []string{appsv1.DefaultDeploymentUniqueLabelKey},
	}}
	factory := factoryFor(&cluster.Snapshot{})
	first := factory.Revision(w, 0).Pod(0)
	second := factory.Revision(workload.FromPod(first, 1), 1).Pod(0)

	selector, err := metav1.LabelSelectorAsSelector(second.Spec.TopologySpreadConstraints[0].LabelSelector)
	require.NoError(t, err)
	assert.True(t, selector.Matches(labels.Set(second.Labels)))
	assert.False(t, selector.Matches(labels.Set(first.Labels)))
}
