package file

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// sample has fields of the kinds that Kubernetes APIs use.
type sample struct {
	Settle      *metav1.Duration `json:"settle"`
	MaxInFlight *int32           `json:"maxInFlight"`
	Shares      []sampleShare    `json:"shares"`
	Status      struct {
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

type sampleShare struct {
	AtLeast *intstr.IntOrString `json:"atLeast"`
	AtMost  intstr.IntOrString  `json:"atMost"`
}

func decodeSample(t *testing.T, text string) (sample, *document) {
	t.Helper()
	root, syntax := parse([]byte(text))
	require.Nil(t, syntax)
	var got sample
	d := newDocument(len(text))
	decode(d, root, nil, &got)
	return got, d
}

func TestDecodeReadsTypesWithTheirOwnJSONForm(t *testing.T) {
	got, d := decodeSample(t, `
settle: 5m
maxInFlight: 0
shares: [{atLeast: 2, atMost: 30%}, {atLeast: null}]
status: {conditions: [{type: Valid, status: "True", lastTransitionTime: 2026-01-02T03:04:05Z}]}
`)
	require.Empty(t, d.problems)
	assert.Equal(t, &metav1.Duration{Duration: 5 * time.Minute}, got.Settle)
	assert.Equal(t, new(int32(0)), got.MaxInFlight)
	assert.Equal(t, []sampleShare{{AtLeast: new(intstr.FromInt32(2)), AtMost: intstr.FromString("30%")}, {}}, got.Shares)
	require.Len(t, got.Status.Conditions, 1)
	assert.Equal(t, time.Date(2026, time.January, 2, 3, 4, 5, 0, time.UTC), got.Status.Conditions[0].LastTransitionTime.UTC())
}

func TestDecodeReportsEveryWrongTypeAndKeepsTheRest(t *testing.T) {
	got, d := decodeSample(t, `settle: soon
maxInFlight: 3000000000
shares:
- atLeast: 1.5
- atLeast: {percent: 3}
  atMost: 4
- atleast: 1
status: {conditions: [{lastTransitionTime: 7}]}
`)
	require.EqualError(t, describe("f", 1, d.problems), `f:1: settle: expected a duration such as 5m, got the string "soon"
f:2: maxInFlight: expected a whole number, got the number 3000000000
f:4: shares[0].atLeast: expected a whole number or a percentage, got the number 1.5
f:5: shares[1].atLeast: expected a whole number or a percentage, got a mapping
f:7: shares[2].atleast: unknown field; did you mean "atLeast"?
f:8: status.conditions[0].lastTransitionTime: expected a time such as 2006-01-02T15:04:05Z, got the number 7`)
	assert.Equal(t, []sampleShare{{}, {AtMost: intstr.FromInt32(4)}, {}}, got.Shares)
}

func TestDecodeReadsJSONThatTheYAMLParserRefuses(t *testing.T) {
	document := `{"apiVersion":"role-scheduler.dev\/v1alpha1","kind"` + "\r\n\t" + `:"RolePolicy","metadata":{"name":"p",
"annotations":{"a":"\ud83d\ude00 \": \\","b":"` + "\u2028\u0085\x7f" + `"}},
"spec":{"namespaces":["a"]}}`
	policy, err := Decode("f", 1, []byte(document))
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"a": "\U0001F600 \": \\", "b": "\u2028\u0085\x7f"}, policy.Annotations)

	_, err = Decode("f", 1, []byte(strings.Replace(document, `["a"]`, `[1]`, 1)))
	assert.ErrorContains(t, err, "f:4: spec.namespaces[0]: expected a string")
}

func TestDecodeLimitsAliasesOfALongString(t *testing.T) {
	document := withRole("workloads: [&long " + strings.Repeat("a", 1<<20) + strings.Repeat(", *long", 100) + "]")
	_, err := Decode("f", 1, []byte(document))
	assert.EqualError(t, err, "f:1: YAML aliases expand to too much data")
}
