package move

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
)

var start = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

// replica is created in the second of the release, and is ready from then on if it has a node.
func replica(name, node string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.NewTime(start)}, Spec: corev1.PodSpec{NodeName: node}}
	if node != "" {
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(start)}}
	}
	return pod
}

// surgeOf returns the move of one of two replicas, whose sibling is as new as its replacement.
func surgeOf(replacements ...*corev1.Pod) *Surge {
	return &Surge{
		Release: &cluster.Release{
			Newest: metav1.NewTime(start), Ties: []string{"sibling"},
			ScheduleBy: metav1.NewTime(start.Add(time.Minute)), ReadyBy: metav1.NewTime(start.Add(time.Hour)),
		},
		ReplicaSet: &appsv1.ReplicaSet{Spec: appsv1.ReplicaSetSpec{Replicas: new(int32(2))}}, Deployment: &appsv1.Deployment{},
		Replicas: append(replacements, replica("sibling", "good")),
	}
}

func TestJudge(t *testing.T) {
	changed := func(s *Surge, change func(*Surge)) *Surge {
		change(s)
		return s
	}
	unready := replica("new", "good")
	unready.Status.Conditions = nil
	slow := func(s *Surge) { s.ReplicaSet.Spec.MinReadySeconds = 30 }
	for name, test := range map[string]struct {
		surge *Surge
		after time.Duration
		state State
		cause Cause
	}{
		"not made yet":                      {surgeOf(), 0, Waiting, ""},
		"never made":                        {surgeOf(), time.Minute, CalledOff, Refused},
		"no node yet":                       {surgeOf(replica("new", "")), 0, Waiting, ""},
		"no node":                           {surgeOf(replica("new", "")), time.Minute, CalledOff, Pending},
		"node not judged yet":               {surgeOf(replica("new", "unknown")), time.Minute, Waiting, ""},
		"no better":                         {surgeOf(replica("new", "bad")), 0, CalledOff, NoBetter},
		"not ready yet":                     {surgeOf(unready), time.Minute, Waiting, ""},
		"never ready":                       {surgeOf(unready), time.Hour, CalledOff, NotReady},
		"ready for too short":               {changed(surgeOf(replica("new", "good")), slow), time.Second, Waiting, ""},
		"only the Deployment says how long": {changed(surgeOf(replica("new", "good")), func(s *Surge) { s.Deployment.Spec.MinReadySeconds = 30 }), time.Second, Waiting, ""},
		"available":                         {changed(surgeOf(replica("new", "good")), slow), time.Minute, Done, ""},
		"available, though late":            {surgeOf(replica("new", "good")), 2 * time.Hour, Done, ""},
		"scaled down":                       {changed(surgeOf(), func(s *Surge) { *s.ReplicaSet.Spec.Replicas = 1 }), 0, CalledOff, Superseded},
		"scaled up, one to come":            {changed(surgeOf(replica("new", "good")), func(s *Surge) { *s.ReplicaSet.Spec.Replicas = 3 }), 0, Waiting, ""},
		"scaled up, one is fine":            {changed(surgeOf(replica("a", "bad"), replica("b", "good")), func(s *Surge) { *s.ReplicaSet.Spec.Replicas = 3 }), 0, Done, ""},
		"rolled":                            {changed(surgeOf(replica("new", "good")), func(s *Surge) { s.Deployment.Spec.Template.Spec.Hostname = "v2" }), 0, CalledOff, Superseded},
		"deleted, leaving orphan":           {changed(surgeOf(replica("new", "good")), func(s *Surge) { s.Deployment = nil }), 0, CalledOff, Superseded},
		"refused": {changed(surgeOf(), func(s *Surge) {
			s.ReplicaSet.Status.Conditions = []appsv1.ReplicaSetCondition{{Type: appsv1.ReplicaSetReplicaFailure, Status: corev1.ConditionTrue, Message: "no"}}
		}), 0, CalledOff, Refused},
	} {
		outcome := test.surge.Judge(start.Add(test.after), func(pod *corev1.Pod) (bool, bool) { return pod.Spec.NodeName == "good", pod.Spec.NodeName != "unknown" })
		assert.Equal(t, test.state, outcome.State, name)
		assert.Equal(t, test.cause, outcome.Cause, name)
	}
}
