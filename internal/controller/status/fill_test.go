package status

import (
	"slices"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/controller/metrics"
	"github.com/role-scheduler/role-scheduler/internal/controller/survey"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

func TestANewKindOfFaultIsShown(t *testing.T) {
	known := kinds
	t.Cleanup(func() { kinds = known })
	kinds = append(slices.Clone(known), "too-warm")
	drafts := []*Draft{{Policy: &survey.Policy{Policy: &policy.Policy{Name: "shop"}, Object: &v1alpha1.RolePolicy{}}}}
	found := &survey.Survey{Findings: map[cluster.WorkloadID]*survey.Finding{{}: {Counts: map[survey.Count]int32{{Policy: "shop", Fault: "too-warm"}: 2}}}}
	now := time.Unix(1, 0)

	Fill(drafts, found, nil, now)
	new(Gauges).Show(drafts, now)

	assert.Equal(t, &metav1.Condition{
		Type: v1alpha1.ConditionSatisfied, Status: metav1.ConditionFalse, Reason: "TooWarm", Message: "2 pods too-warm.", LastTransitionTime: metav1.NewTime(now),
	}, meta.FindStatusCondition(drafts[0].Status.Conditions, v1alpha1.ConditionSatisfied))
	assert.InDelta(t, 2, testutil.ToFloat64(metrics.Faults.WithLabelValues("shop", "", "too-warm")), 0)
}
