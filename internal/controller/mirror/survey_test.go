package mirror_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	st "k8s.io/kubernetes/pkg/scheduler/testing"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/yaml"

	"github.com/role-scheduler/role-scheduler/internal/controller/mirror"
	"github.com/role-scheduler/role-scheduler/internal/controller/survey"
	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/internal/sim/engine"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/test/random"
)

// The second role tells nodes apart by their names, so that no other node stands in for one that comes or goes.
const twoRoles = `{apiVersion: role-scheduler.dev/v1alpha1, kind: RolePolicy, metadata: {name: shop}, spec: {namespaces: [default], roles: [
  {name: pooled, workloads: [web, api], nodeSelectors: [{matchLabels: {pool: a}}]},
  {name: named, workloads: [db], nodeSelectors: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [n0, n2, n4]}]}]}]}}`

const nodeNames = 16

func randomNode(s *random.Source) *corev1.Node {
	i := s.IntN(nodeNames)
	name := fmt.Sprint("n", i)
	node := st.MakeNode().Name(name).Label(corev1.LabelHostname, name).Label("pool", []string{"a", "a", "a", "b"}[i%4]).
		Label(corev1.LabelTopologyZone, fmt.Sprint("z", i/14)).Capacity(map[corev1.ResourceName]string{"cpu": "4", "pods": "110"}).Unschedulable(s.IntN(10) == 0).Obj()
	node.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(policy.KindNode))
	return node
}

// randomPod may be on a node that is not there, as the watches of two kinds keep no order.
func randomPod(s *random.Source) *corev1.Pod {
	app := random.Pick(s, []string{"web", "api", "db"})
	name := fmt.Sprint(app, "-", s.IntN(3))
	pod := st.MakePod().Namespace("default").Name(name).UID(fmt.Sprint(s.Uint64())).Label("app", app).Node(fmt.Sprint("n", s.IntN(nodeNames/2))).
		SchedulerName(v1alpha1.SchedulerName).Req(map[corev1.ResourceName]string{"cpu": "100m"}).Phase(corev1.PodRunning).Obj()
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: policy.KindReplicaSet, Name: app, UID: types.UID(app), Controller: new(true)}}
	pod.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(policy.KindPod))
	return pod
}

func countsOf(s *survey.Survey) map[string]map[survey.Count]int32 {
	counts := map[string]map[survey.Count]int32{}
	for id, finding := range s.Findings {
		counts[id.Name] = finding.Counts
	}
	return counts
}

func TestASurveyThatIsKeptUpFindsWhatAFreshOneDoes(t *testing.T) {
	stored := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal([]byte(twoRoles), stored))
	seen := map[survey.Count]int32{}
	for seed := range 10 {
		s, clock := random.New(seed), clocktesting.NewFakeClock(time.Unix(1, 0))
		m := mirror.New(nil, clock)
		m.Put(stored)
		kept := survey.New(m, engine.Profiles{}, clock)
		for step := range 40 {
			for range 1 + s.IntN(3) {
				switch s.IntN(10) {
				case 0:
					m.Remove(randomNode(s))
				case 1:
					m.Remove(randomPod(s))
				case 2, 3, 4:
					m.Put(randomPod(s))
				default:
					m.Put(randomNode(s))
				}
			}
			_, err := kept.Update(t.Context(), m.Advance())
			require.NoError(t, err)
			fresh := survey.New(m, engine.Profiles{}, clock)
			_, err = fresh.Update(t.Context(), mirror.Changes{})
			require.NoError(t, err)
			require.Equal(t, countsOf(fresh), countsOf(kept), "seed %d, step %d", seed, step)
			for _, counts := range countsOf(fresh) {
				maps.Copy(seen, counts)
			}
			fresh.Close()
		}
		kept.Close()
	}
	for _, kind := range []fault.Kind{fault.Misplaced, fault.Uneven} {
		require.True(t, slices.ContainsFunc(slices.Collect(maps.Keys(seen)), func(count survey.Count) bool { return count.Fault == kind }), "no cluster had %s", kind)
	}
}
