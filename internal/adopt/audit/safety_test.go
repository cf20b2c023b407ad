package audit_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/role-scheduler/role-scheduler/internal/adopt/audit"
	"github.com/role-scheduler/role-scheduler/internal/fault"
)

const (
	dbTaint       = "{key: pool, value: db, effect: NoSchedule}"
	keepAdmission = "kubectl get rolepolicies -o yaml | rolectl admission --keep-scheduler --policy - | kubectl apply -f -"
	restart       = "kubectl rollout restart -n shop statefulset/db"
)

// replicas returns pods of the workload db, one on each of the nodes.
func replicas(kind, metadata, spec string, nodes ...string) string {
	owner, labels := "db", ""
	if kind == "Deployment" {
		kind, owner, labels = "ReplicaSet", "db-abc", "pod-template-hash: abc"
	}
	var pods []string
	for i, node := range nodes {
		pods = append(pods, fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %[1]s-%[2]d, namespace: shop, labels: {%[3]s},
  ownerReferences: [{apiVersion: apps/v1, kind: %[4]s, name: %[1]s, uid: u, controller: true}], %[5]s},
  spec: {containers: [{name: c, image: i}], nodeName: %[6]s, %[7]s}}`, owner, i, labels, kind, metadata, node, spec))
	}
	return strings.Join(pods, "\n---\n")
}

// manifest is the workload db. outer is a part of the controller's own spec.
func manifest(kind, outer, spec string) string {
	return strings.Replace(workload(kind, "db", "", spec), "spec: {template", "spec: {"+outer+", template", 1)
}

func only(t *testing.T, report *audit.Report, findingType fault.Kind) audit.Finding {
	t.Helper()
	require.Equal(t, 1, report.Summary[findingType], report.Findings)
	for _, finding := range report.Findings {
		if finding.Type == findingType {
			return finding
		}
	}
	require.FailNow(t, "the summary counts a finding that is not there")
	return audit.Finding{}
}

func TestARolloutThatLeavesNoReplicaReadyIsHeldBack(t *testing.T) {
	const down = "# held back, as its rollout would leave no replica ready: kubectl patch "
	for _, test := range []struct {
		kind, outer string
		pods        int
		want        string
	}{
		{"Deployment", "replicas: 1", 1, "kubectl patch "},
		{"Deployment", "replicas: 2, strategy: {type: Recreate}", 2, down},
		{"Deployment", "replicas: 2, strategy: {type: Recreate}", 0, "kubectl patch "},
		{"Deployment", "replicas: 2, strategy: {rollingUpdate: {maxUnavailable: 100%}}", 2, down},
		{"Deployment", "replicas: 2, strategy: {rollingUpdate: {maxUnavailable: 1}}", 2, "kubectl patch "},
		{"Deployment", "replicas: 1, strategy: {rollingUpdate: {maxSurge: 0}}", 1, down},
		{"StatefulSet", "replicas: 1", 1, down},
		{"StatefulSet", "replicas: 2", 2, "kubectl patch "},
		{"StatefulSet", "replicas: 1, updateStrategy: {type: OnDelete}", 1, "kubectl patch "},
	} {
		report := run(t, manifest(test.kind, test.outer, ""), replicas(test.kind, "", "", []string{"db-1", "db-1"}[:test.pods]...))
		assert.Regexp(t, "^"+test.want, only(t, report, fault.Unenforced).Fix, test)
	}
	assert.Regexp(t, "^# held back, as the input does not show", only(t, run(t, replicas("Deployment", "", "", "db-1")), fault.Unenforced).Fix)
}

func TestAHeldBackFixRunsNothing(t *testing.T) {
	fix := only(t, run(t, pod("StatefulSet", "db", "db-1", "")), fault.Unenforced).Fix
	shell := exec.CommandContext(t.Context(), "sh", "-c", fix)
	shell.Env = []string{"PATH=" + t.TempDir()}
	output, err := shell.CombinedOutput()
	require.NoError(t, err, "%s\n%s", fix, output)
}

func TestNoWorkloadIsRolledTowardsARoleWithNoNode(t *testing.T) {
	const misspelt = `{apiVersion: role-scheduler.dev/v1alpha1, kind: RolePolicy, metadata: {name: a},
  spec: {namespaces: [shop], roles: [{name: logs, workloads: [logs], nodeSelectors: [{matchLabels: {pool: wbe}}]}]}}`
	report := run(t, misspelt, workload("DaemonSet", "logs", "", ""), pod("DaemonSet", "logs", "web-1", ""))
	for _, findingType := range []fault.Kind{fault.Unenforced, fault.Misplaced} {
		assert.Regexp(t, "^# held back, as role logs has no node: kubectl patch", only(t, report, findingType).Fix)
	}
}

func TestStaleRulesFromAdmission(t *testing.T) {
	const noRestart = " # its running pods stay as they are until they are replaced, which kubectl cannot do safely"
	admitted := oldRules + ", " + ourScheduler
	for want, objects := range map[string][]string{
		installAdmission + " && sleep 5 && " + restart: {manifest("StatefulSet", "replicas: 2", ""), replicas("StatefulSet", oldRecord, admitted, "db-1", "db-1")},
		keepAdmission + " && sleep 5 && " + restart:    {manifest("StatefulSet", "replicas: 2", ""), replicas("StatefulSet", oldRecord, oldRules, "db-1", "db-1")},
		installAdmission + " # held back, as its rollout would leave no replica ready: " + restart: {
			manifest("StatefulSet", "replicas: 1", ""), replicas("StatefulSet", oldRecord, admitted, "db-1"),
		},
		installAdmission + noRestart: {manifest("ReplicaSet", "replicas: 1", ""), replicas("ReplicaSet", oldRecord, admitted, "db-1")},
	} {
		assert.Equal(t, want, only(t, run(t, objects...), fault.Stale).Fix)
	}

	const binding = `{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingAdmissionPolicyBinding, metadata: {name: role-scheduler}}`
	fix := only(t, run(t, binding, workload("DaemonSet", "agent", oldRecord, admitted)), fault.Stale).Fix
	assert.Equal(t, installAdmission+" && sleep 5 && kubectl rollout restart -n shop daemonset/agent", fix, "with admission on, no template is patched")
}

func TestTheWayOutOfAdmissionRestartsThePods(t *testing.T) {
	const record = `annotations: {role-scheduler.dev/applied: "role=db; scheduler=default-scheduler"}`
	report := run(t, manifest("StatefulSet", "replicas: 2", ""), replicas("StatefulSet", record, ourScheduler, "db-1", "db-1"))
	require.Len(t, report.Dependents, 1)
	assert.Equal(t, keepAdmission+" && sleep 5 && "+restart, report.Dependents[0].Fix)
}

func TestAnOwnRuleThatExcludesTheRole(t *testing.T) {
	const (
		onWeb  = `{nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: In, values: [web]}]}]}`
		volume = `{apiVersion: v1, kind: PersistentVolume, metadata: {name: v}, spec: {nodeAffinity: {required: ` + onWeb + `}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: c, namespace: shop}, spec: {volumeName: v}}`
	)
	for rule, spec := range map[string]string{
		"nodeSelector":  "nodeSelector: {pool: web}",
		"node affinity": "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: " + onWeb + "}}",
		"volume data":   "volumes: [{name: data, persistentVolumeClaim: {claimName: c}}]",
	} {
		for subject, object := range map[string]string{"db": manifest("Deployment", "replicas: 1", spec), "db-0": replicas("StatefulSet", "", spec, "web-1")} {
			report := run(t, volume, object)
			finding := only(t, report, fault.ExcludesRole)
			assert.Contains(t, finding.Message, "its own "+rule+" excludes every node of role db")
			assert.Equal(t, "simulate explain shop/"+subject+" --live", finding.Fix)
			assert.Regexp(t, "^# held back, as its own "+rule, only(t, report, fault.Unenforced).Fix)
		}
	}
	oneOfTwo := manifest("Deployment", "replicas: 1", ourScheduler+", nodeSelector: {disk: ssd}")
	assert.Empty(t, run(t, oneOfTwo, strings.Replace(dbNode(dbTaint), "{pool: db}", "{pool: db, disk: ssd}", 1)).Findings)
}

func TestAllReplicasOnOneNode(t *testing.T) {
	together := replicas("StatefulSet", "", ourScheduler, "db-1", "db-1")
	assert.Equal(t, audit.Finding{
		Type: fault.OneNode, Kind: "StatefulSet", Namespace: "shop", Name: "db", Role: "db", Node: "db-1", Fix: plan,
		Message: "has all its 2 replicas on db-1, though role db has 1 other node that it could use",
	}, only(t, run(t, together, dbNode(dbTaint)), fault.OneNode))
	assert.Equal(t, "simulate plan --adopted --live",
		only(t, run(t, replicas("Deployment", "", ownRules, "db-1", "db-1"), dbNode(dbTaint)), fault.OneNode).Fix)

	role := func(fields string) string {
		return `{apiVersion: role-scheduler.dev/v1alpha1, kind: RolePolicy, metadata: {name: a}, spec: {namespaces: [shop],
  roles: [{name: a, podSelector: {}, nodeSelectors: [{matchLabels: {pool: db}}], tolerations: [` + dbTaint + `], ` + fields + `}]}}`
	}
	members := []string{pod("StatefulSet", "mon-a", "db-1", ourScheduler), pod("StatefulSet", "mon-b", "db-1", ourScheduler), dbNode(dbTaint)}
	assert.Contains(t, only(t, run(t, append(members, role("spreadScope: Role"))...), fault.OneNode).Message, "all its role's 2 replicas")

	for name, objects := range map[string][]string{
		"no other node":         {together},
		"apart":                 {replicas("StatefulSet", "", ourScheduler, "db-1", "db-1", "db-2"), dbNode(dbTaint)},
		"one replica each":      append(members, role("")),
		"a Job":                 {replicas("Job", "", ourScheduler, "db-1", "db-1"), dbNode(dbTaint)},
		"the other is cordoned": {together, strings.Replace(dbNode(dbTaint), "spec: {", "spec: {unschedulable: true, ", 1)},
		"the other is tainted":  {together, dbNode("{key: gpu, effect: NoSchedule}")},
		"spreading is off":      {together, dbNode(dbTaint), role("spreadOver: []")},
	} {
		assert.Empty(t, run(t, objects...).Findings, name)
	}
}

func TestSharesDoNotBringBackASchedulerThatTheClusterDoesWithout(t *testing.T) {
	const floor = `{apiVersion: role-scheduler.dev/v1alpha1, kind: RolePolicy, metadata: {name: spot}, spec: {namespaces: [spot],
  roles: [{name: db, workloads: [db], shares: [{nodes: {matchLabels: {pool: db}}, atLeast: 1}]}]}}`
	const binding = `{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingAdmissionPolicyBinding, metadata: {name: role-scheduler}}`
	db := manifest("StatefulSet", "replicas: 2", "") + "\n---\n" + replicas("StatefulSet", `annotations: {role-scheduler.dev/applied: "role=db"}`, "", "web-1", "web-1")
	report := run(t, floor, binding, strings.ReplaceAll(db, "namespace: shop", "namespace: spot"))
	assert.Contains(t, only(t, report, fault.OffShare).Fix, "# only role-scheduler follows shares")
	for _, finding := range report.Findings {
		assert.NotContains(t, finding.Fix, installAdmission)
	}
}
