package v1alpha1

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/kubernetes/pkg/apis/core"
	corevalidation "k8s.io/kubernetes/pkg/apis/core/validation"
)

var labelWords = []string{"", "a", "A_b.c", "a.io/b", "A.io/b", "a b", "-a", "*", "a=b", strings.Repeat("a", 64), "node.kubernetes.io/not-ready"}

func TestValidateReportsEveryFaultByPath(t *testing.T) {
	policy := RolePolicy{Spec: RolePolicySpec{Roles: []Role{
		{Name: "a", Workloads: []string{"ok*", "Bad"}, Dedicated: true, SpreadOver: []string{"zone", "zone"}},
		{
			Name:        "a",
			PodSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"b": "?", "a": "?"}},
			Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
			Prefer:      []metav1.LabelSelector{{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "a", Operator: "In"}}}},
		},
	}}}
	var paths []string
	for _, err := range policy.Validate() {
		paths = append(paths, err.Field)
	}
	assert.Equal(t, []string{
		"metadata.name", "spec.namespaces",
		"spec.roles[0].workloads[1]", "spec.roles[0].nodeSelectors", "spec.roles[0].spreadOver[1]",
		"spec.roles[1].name", "spec.roles[1].podSelector.matchLabels[a]", "spec.roles[1].podSelector.matchLabels[b]",
		"spec.roles[1].tolerations[0].key", "spec.roles[1].prefer[0].matchExpressions[0].values",
	}, paths)
}

func TestTolerationsAreThoseOfAPodWithAnOrdinaryKey(t *testing.T) {
	for _, key := range labelWords {
		for _, value := range labelWords {
			for _, operator := range []string{"", "Equal", "Exists", "Gt", "exists"} {
				for _, effect := range []string{"", "NoSchedule", "PreferNoSchedule", "NoExecute", "Never"} {
					for _, seconds := range []*int64{nil, new(int64(0))} {
						onPod := core.Toleration{Key: key, Value: value, Operator: core.TolerationOperator(operator), Effect: core.TaintEffect(effect), TolerationSeconds: seconds}
						onRole := corev1.Toleration{Key: key, Value: value, Operator: corev1.TolerationOperator(operator), Effect: corev1.TaintEffect(effect), TolerationSeconds: seconds}
						validOnPod := len(corevalidation.ValidateTolerations([]core.Toleration{onPod}, nil, corevalidation.PodValidationOptions{})) == 0
						want := validOnPod && key != "" && !strings.HasPrefix(key, "node.kubernetes.io/")
						require.Equal(t, want, len(validateToleration(onRole, nil)) == 0, "%+v", onRole)
					}
				}
			}
		}
	}
}

func TestSelectorsAreThoseThatKubernetesAccepts(t *testing.T) {
	for _, key := range labelWords {
		for _, value := range labelWords {
			selectors := []metav1.LabelSelector{{MatchLabels: map[string]string{key: value}}}
			for _, operator := range []metav1.LabelSelectorOperator{"", "In", "NotIn", "Exists", "DoesNotExist", "Equal", "in"} {
				for _, values := range [][]string{nil, {value}} {
					selectors = append(selectors, metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: key, Operator: operator, Values: values}}})
				}
			}
			for _, selector := range selectors {
				want := len(metav1validation.ValidateLabelSelector(&selector, metav1validation.LabelSelectorValidationOptions{}, nil)) == 0
				require.Equal(t, want, len(validateSelector(selector, nil)) == 0, "%+v", selector)
			}
		}
	}
}

func TestEmptySpreadOverSurvivesRoundTrips(t *testing.T) {
	scheme := runtime.NewScheme()
	require.NoError(t, AddToScheme(scheme))
	policy := &RolePolicy{Spec: RolePolicySpec{Roles: []Role{{Name: "off", SpreadOver: []string{}}, {Name: "unset"}}}}

	var viaJSON, viaUnstructured RolePolicy
	text, err := json.Marshal(policy)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &viaJSON))
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(policy)
	require.NoError(t, err)
	require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &viaUnstructured))

	for name, got := range map[string]*RolePolicy{"JSON": &viaJSON, "unstructured": &viaUnstructured, "deep copy": policy.DeepCopy()} {
		scheme.Default(got)
		assert.Equal(t, []string{}, got.Spec.Roles[0].SpreadOver, name)
		assert.Equal(t, DefaultSpreadOver(), got.Spec.Roles[1].SpreadOver, name)
	}
}
