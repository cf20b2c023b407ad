package file

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

const header = "apiVersion: role-scheduler.dev/v1alpha1\nkind: RolePolicy\nmetadata: {name: p}\n"

// withRole puts fields on line 8.
func withRole(fields string) string {
	return header + "spec:\n  namespaces: [a]\n  roles:\n  - name: r\n    " + fields + "\n"
}

var roleMistakes = map[string]string{
	`tolerations: [{name: app}]`:                                                 `tolerations[0].name: unknown field; did you mean "key"?`,
	`tolerations: [{key: a, name: b}]`:                                           `tolerations[0].name: unknown field; the fields here are key, operator, value, effect, tolerationSeconds`,
	`tolerations: [{key: a, operator: Equals}]`:                                  `tolerations[0].operator: Unsupported value: "Equals": supported values: "Equal", "Exists"; did you mean "Equal"?`,
	`tolerations: [{key: a, operator: exists}]`:                                  `tolerations[0].operator: Unsupported value: "exists": supported values: "Equal", "Exists"; did you mean "Exists"?`,
	`tolerations: [{key: a, value: true}]`:                                       `tolerations[0].value: expected a string, got the boolean true; quote it: "true"`,
	`tolerations: [{key: a, tolerationSeconds: 5m, effect: NoExecute}]`:          `tolerations[0].tolerationSeconds: expected a whole number, got the string "5m"; did you mean 300?`,
	`tolerations: [{key: a=b}]`:                                                  `tolerations[0].key: Invalid value: "a=b": a key has no '='; give the key and the value apart`,
	`tolerations: {key: a}`:                                                      `tolerations: expected a list, got a mapping; start each item with "- "`,
	`tolerations: [a]`:                                                           `tolerations[0]: expected a mapping, got the string "a"; its fields are key, operator, value, effect, tolerationSeconds`,
	"nodeSelector: {a: b}\n    dedicated: true":                                  `nodeSelector: unknown field; did you mean "nodeSelectors"?`,
	`nodeSelectors: [{pool: a}]`:                                                 `nodeSelectors[0].pool: unknown field; a selector is not a plain label map: write matchLabels: {"pool": "a"}`,
	`nodeSelectors: [pool=a]`:                                                    `nodeSelectors[0]: expected a mapping, got the string "pool=a"; write {matchLabels: {KEY: VALUE}}`,
	`prefer: [{key: a}]`:                                                         `prefer[0].key: unknown field; it belongs under matchExpressions`,
	`podSelector: {matchLabels: {a.io/gpu: yes}}`:                                `podSelector.matchLabels[a.io/gpu]: expected a string, got the boolean yes; quote it: "yes"`,
	`podSelector: {matchLabels: {v: 1.10}}`:                                      `podSelector.matchLabels[v]: expected a string, got the number 1.10; quote it: "1.10"`,
	`podSelector: {matchLabels: {v: }}`:                                          `podSelector.matchLabels[v]: expected a string, got nothing; write "" for an empty one`,
	`podSelector: {matchLabels: {on: a}}`:                                        `podSelector.matchLabels[on]: expected a string as the key, got the boolean on; quote it`,
	`podSelector: {matchExpressions: [{key: a, operator: Equals, values: [b]}]}`: `podSelector.matchExpressions[0].operator: Invalid value: "Equals": not a selector's operator; did you mean "In"?`,
	`podSelector: {matchExpressions: [{key: a, operator: In, value: b}]}`:        `podSelector.matchExpressions[0].value: unknown field; did you mean "values"?`,
	`podSelector: &a {<<: *a}`:                                                   `podSelector.<<: a mapping cannot merge itself`,
	`matchLabels: {a: b}`:                                                        `matchLabels: unknown field; it belongs under podSelector or nodeSelectors or prefer`,
	`workloads: a, b`:                                                            `workloads: expected a list, got the string "a, b"; write ["a", "b"]`,
	`Workloads: [a]`:                                                             `Workloads: unknown field; did you mean "workloads"?`,
	`dedicated: "true"`:                                                          `dedicated: expected true or false, got the string "true"; remove the quotes`,
	`name: again`:                                                                `name: duplicate field; remove one, or start a new list item with "- "`,
	`"prefer\e\n": []`:                                                           `prefer\x1b\n: unknown field; did you mean "prefer"?`,
}

func TestDecodeExplainsAMistakeOnce(t *testing.T) {
	for fields, want := range roleMistakes {
		_, err := Decode("policy.yaml", 1, []byte(withRole(fields)))
		assert.EqualError(t, err, "policy.yaml:8: spec.roles[0]."+want, fields)
	}
}

func TestDecodeExplainsAMistakeInRebalance(t *testing.T) {
	for fields, want := range map[string]string{
		`settle: 5`:     "settle",
		`settle: soon`:  "settle",
		`fix: [uneven]`: `fix[0]: Unsupported value: "uneven"`,
		`dryrun: true`:  `dryrun: unknown field; did you mean "dryRun"?`,
	} {
		_, err := Decode("policy.yaml", 1, []byte(withRole("")+"  rebalance: {"+fields+"}\n"))
		assert.ErrorContains(t, err, "policy.yaml:9: spec.rebalance."+want, fields)
	}
}

func TestAStatusMakesNoPolicyInvalid(t *testing.T) {
	_, err := Decode("policy.yaml", 1, []byte(withRole("")+"status: {pods: 3, ofALaterRelease: true, conditions: [{type: Valid, status: 'True'}]}\n"))
	assert.NoError(t, err)
}

func TestDecodeReportsAllMistakesByLine(t *testing.T) {
	document := []byte(`apiVersion: role-scheduler.dev/v1
kind: RolePolicy
metadata: {name: p}
spec:
  roles:
  - name: r
    dedicated: true
    tolerations:
    - name: app
`)
	_, err := Decode("all.yaml", 11, document)
	require.EqualError(t, err, `all.yaml:11: apiVersion: Invalid value: "role-scheduler.dev/v1": did you mean "role-scheduler.dev/v1alpha1"?
all.yaml:14: spec.namespaces: Required value: list the namespaces that the policy serves, or ["*"] for all but kube-system
all.yaml:16: spec.roles[0].nodeSelectors: Required value: a dedicated role needs nodeSelectors
all.yaml:19: spec.roles[0].tolerations[0].name: unknown field; did you mean "key"?`)

	_, err = Decode("all.yaml", 0, document)
	require.ErrorContains(t, err, "\nall.yaml: spec.namespaces: ")
	assert.NotRegexp(t, `all.yaml:\d`, err.Error())
}

func TestDecodeRefusesWhatIsNoPolicy(t *testing.T) {
	many := func(item string) string { return strings.Repeat(", "+item, 500) }
	for document, want := range map[string]string{
		"# nothing\n":                               "f:1: the document is empty",
		"- a\n":                                     "f:1: expected a mapping, got a list",
		header + "---\n" + header:                   "f:4: a second document starts here",
		withRole("workloads: [*]"):                  `f:8: invalid YAML: did not find expected alphabetic or numeric character; quote a glob`,
		header + "spec:\n\ta: b":                    "f:5: invalid YAML: found character that cannot start any token; indent with spaces",
		"{\n\t\"spec\": {\n\t\t\"role\": []}}":      `f:3: spec.role: unknown field; did you mean "roles"?`,
		withRole("workloads: [deploy/Web]"):         `did you mean "web"?`,
		withRole("workloads: [a" + many("A") + "]"): "\nf: and 300 more",
		header + "spec: {roles: [&r {prefer: [&s {matchExpressions: [{key: a}" + many("{key: a}") + "]}" + many("*s") + "]}" + many("*r") + "]}": "YAML aliases expand to too much data",
	} {
		_, err := Decode("f", 1, []byte(document))
		assert.ErrorContains(t, err, want)
	}
}

const printedByKubectl = `apiVersion: role-scheduler.dev/v1alpha1
kind: RolePolicy
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: |
      {"kind":"RolePolicy"}
  creationTimestamp: "2026-01-02T03:04:05Z"
  generation: 2
  managedFields:
  - fieldsType: FieldsV1
    fieldsV1: {"f:spec": {.: {}}}
    manager: kubectl
    time: "2026-01-02T03:04:05Z"
  name: p
  resourceVersion: "812"
  uid: 6a1f3c52-3f0b-4d0e-9d55-0c1c7b0f6a11
spec:
  namespaces:
  - a
  roles:
  - name: r
    spreadOver: []
`

const withAnchors = header + `spec:
  namespaces: [a]
  roles:
  - &base
    name: one
    dedicated: yes
    preferFirst: !!bool on
    podSelector:
    nodeSelectors: &nodes [{matchLabels: {since: 2026-01-02, 1: "on"}}]
    tolerations: [{key: a, effect: NoExecute, tolerationSeconds: 30}]
  - {<<: *base, name: two, prefer: *nodes}
`

// requireReadAsKubectlDoes compares a policy with the stock decoder's reading of its document.
func requireReadAsKubectlDoes(t *testing.T, document string, got *v1alpha1.RolePolicy) {
	t.Helper()
	var want v1alpha1.RolePolicy
	require.NoError(t, yaml.Unmarshal([]byte(document), &want))
	want.Default()
	require.Equal(t, want.Name, got.Name)
	require.Equal(t, want.Spec, got.Spec)
}

func TestDecodeReadsAsKubectlDoes(t *testing.T) {
	for _, document := range []string{printedByKubectl, withAnchors} {
		asJSON, err := yaml.YAMLToJSON([]byte(document))
		require.NoError(t, err)
		for _, saved := range []string{
			document,
			"\uFEFF---\r\n" + strings.ReplaceAll(document, "\n", "\r\n") + "---\r\n",
			"\uFEFF\t" + strings.ReplaceAll(string(asJSON), "/", `\/`),
		} {
			policy, err := Decode("f", 1, []byte(saved))
			require.NoError(t, err, saved)
			requireReadAsKubectlDoes(t, document, policy)
		}
	}
}

func TestFromUnstructured(t *testing.T) {
	for _, test := range []struct{ spec, namespaces, roles, err string }{
		{spec: `{namespaces: [a], roles: [{name: "not validated"}]}`, namespaces: "[a]", roles: "[not validated]"},
		{spec: `{namespaces: [a], roles: [{name: bad, dedicated: 1}, {name: good}]}`, namespaces: "[a]", roles: "[good]", err: "spec.roles[0].dedicated: expected true or false"},
		{spec: `{namespaces: [a], roles: [{name: bad, nodeSelector: {}}]}`, namespaces: "[a]", roles: "[]", err: "spec.roles[0].nodeSelector: unknown field"},
		{spec: `{namespaces: a, roles: 3}`, namespaces: "[a]", roles: "[]", err: "spec.namespaces: expected a list"},
		{spec: `{namespaces: [1, b]}`, namespaces: "[b]", roles: "[]", err: "spec.namespaces[0]: expected a string"},
		{spec: `null`, namespaces: "[]", roles: "[]", err: "spec: expected a mapping"},
	} {
		object := &unstructured.Unstructured{}
		require.NoError(t, yaml.Unmarshal([]byte("{kind: RolePolicy, metadata: {name: p, future: 1}, spec: "+test.spec+"}"), object))
		policy, err := FromUnstructured(object)
		if test.err == "" {
			require.NoError(t, err)
		} else {
			require.ErrorContains(t, err, "RolePolicy p: "+test.err)
		}
		var roles []string
		for _, role := range policy.Spec.Roles {
			roles = append(roles, role.Name)
			assert.Equal(t, v1alpha1.DefaultSpreadOver(), role.SpreadOver)
		}
		assert.Equal(t, "p", policy.Name)
		assert.Equal(t, test.namespaces, fmt.Sprint(policy.Spec.Namespaces), test.spec)
		assert.Equal(t, test.roles, fmt.Sprint(roles), test.spec)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(printedByKubectl)
	f.Add(withAnchors)
	f.Add(`{"apiVersion": "role-scheduler.dev/v1alpha1", "kind": "RolePolicy", "metadata": {"name": "p"}, "spec": {"namespaces": ["*"]}}`)
	for fields := range roleMistakes {
		f.Add(withRole(fields))
	}
	f.Fuzz(func(t *testing.T, document string) {
		policy, err := Decode("f", 1, []byte(document))
		if err != nil {
			require.Nil(t, policy)
			for line := range strings.SplitSeq(err.Error(), "\n") {
				require.Regexp(t, `^f:(\d+:| and) \PC+$`, line)
			}
			return
		}
		require.Empty(t, policy.Validate())
		written, err := json.Marshal(policy)
		require.NoError(t, err)
		again, err := Decode("f", 1, written)
		require.NoError(t, err)
		rewritten, err := json.Marshal(again)
		require.NoError(t, err)
		require.JSONEq(t, string(written), string(rewritten))
	})
}
