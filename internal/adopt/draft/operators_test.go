package draft_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/adopt/draft"
	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	policyfile "github.com/role-scheduler/role-scheduler/internal/policy/file"
)

func TestRolesOutliveRevisionsAndCoverJobs(t *testing.T) {
	pod := func(kind, owner, pool string, labels ...string) *corev1.Pod {
		p := &corev1.Pod{Spec: corev1.PodSpec{NodeSelector: map[string]string{"pool": pool}}}
		p.Namespace, p.OwnerReferences = "a", []metav1.OwnerReference{{Kind: kind, Name: owner, Controller: new(true)}}
		for _, label := range labels {
			key, value, _ := strings.Cut(label, "=")
			metav1.SetMetaDataLabel(&p.ObjectMeta, key, value)
		}
		return p
	}
	policies, _ := draft.Policies(&cluster.Snapshot{Pods: []*corev1.Pod{
		pod("ReplicaSet", "shop-1", "shop", "rollouts-pod-template-hash=1"),
		pod("ReplicaSet", "hi-00001-deployment-1", "web", "pod-template-hash=1", "serving.knative.dev/service=hi"),
		pod("ReplicaSet", "ho-00001-deployment-1", "web", "pod-template-hash=1", "serving.knative.dev/service=ho"),
		pod("Cluster", "pg", "db", "cnpg.io/cluster=pg"),
		pod("ReplicaSet", "rw-1", "proxy", "pod-template-hash=1", "cnpg.io/cluster=pg", "cnpg.io/poolerName=rw"),
	}})
	text, err := draft.YAML(policies, nil)
	require.NoError(t, err)
	written, err := policyfile.Decode("draft", 1, []byte(text))
	require.NoError(t, err, text)
	for want, later := range map[string]*corev1.Pod{
		"shop":  pod("ReplicaSet", "shop-2", "", "rollouts-pod-template-hash=2"),
		"web":   pod("ReplicaSet", "ho-00002-deployment-2", "", "pod-template-hash=2", "serving.knative.dev/service=ho"),
		"db":    pod("Job", "pg-2-join", "", "cnpg.io/cluster=pg"),
		"proxy": pod("ReplicaSet", "rw-2", "", "pod-template-hash=2", "cnpg.io/cluster=pg", "cnpg.io/poolerName=rw"),
	} {
		role, err := policy.NewSet(written).RoleOf(later)
		require.NoError(t, err)
		require.NotNil(t, role, "%s in %s", want, text)
		assert.Equal(t, want, role.Name)
	}
}
