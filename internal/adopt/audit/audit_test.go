package audit_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/role-scheduler/role-scheduler/internal/adopt/audit"
	"github.com/role-scheduler/role-scheduler/internal/fault"
	"github.com/role-scheduler/role-scheduler/internal/input"
)

// soundCluster has a dedicated, tainted node for the role db, and a node for everything else.
const soundCluster = `
apiVersion: role-scheduler.dev/v1alpha1
kind: RolePolicy
metadata: {name: shop}
spec:
  namespaces: [shop]
  roles:
  - name: db
    workloads: [db, agent]
    nodeSelectors: [{matchLabels: {pool: db}}]
    tolerations: [{key: pool, value: db, effect: NoSchedule}]
    dedicated: true
---
{apiVersion: v1, kind: Node, metadata: {name: db-1, labels: {pool: db}}, spec: {taints: [{key: pool, value: db, effect: NoSchedule}]}}
---
{apiVersion: v1, kind: Node, metadata: {name: web-1, labels: {pool: web}}}
`

// Parts of a pod's metadata and spec.
const (
	ourScheduler = `schedulerName: role-scheduler`
	ownRules     = `nodeSelector: {pool: db}, tolerations: [{key: pool, value: db, effect: NoSchedule}]`
	oldRecord    = `annotations: {role-scheduler.dev/applied: "role=db; tolerate=old=x:NoSchedule"}`
	oldRules     = `nodeSelector: {pool: db}, tolerations: [{key: pool, value: db, effect: NoSchedule}, {key: old, value: x, effect: NoSchedule}]`
)

const plan = "simulate plan --live"

const installAdmission = "kubectl get rolepolicies -o yaml | rolectl admission --policy - | kubectl apply -f -"

func workload(kind, name, metadata, spec string) string {
	apiVersion := "apps/v1"
	if kind == "Job" {
		apiVersion = "batch/v1"
	}
	return fmt.Sprintf(`{apiVersion: %s, kind: %s, metadata: {name: %s, namespace: shop},
  spec: {template: {metadata: {%s}, spec: {containers: [{name: c, image: i}], %s}}}}`, apiVersion, kind, name, metadata, spec)
}

// pod returns the pod OWNER-0 of a controller.
func pod(ownerKind, owner, node, spec string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Pod,
  metadata: {name: %[2]s-0, namespace: shop, ownerReferences: [{apiVersion: apps/v1, kind: %[1]s, name: %[2]s, uid: u, controller: true}]},
  spec: {containers: [{name: c, image: i}], nodeName: %[3]s, %[4]s}}`, ownerKind, owner, node, spec)
}

func dbNode(taints string) string {
	return `{apiVersion: v1, kind: Node, metadata: {name: db-2, labels: {pool: db}}, spec: {taints: [` + taints + `]}}`
}

func run(t *testing.T, objects ...string) *audit.Report {
	t.Helper()
	text := soundCluster + "---\n" + strings.Join(objects, "\n---\n")
	snap, err := input.Load(t.Context(), []string{"-"}, input.Options{Stdin: strings.NewReader(text)})
	require.NoError(t, err)
	return audit.Run(snap)
}

func TestFindsEachFaultWithItsFix(t *testing.T) {
	for name, test := range map[string]struct {
		object              string
		findingType         fault.Kind
		about, message, fix string
	}{
		"label that names no role": {
			workload("Deployment", "web", "labels: {role-scheduler.dev/role: bd}", ""),
			fault.UnknownRole, "Deployment web", `"bd"`,
			`kubectl patch -n shop deployment/web --type=merge -p '{"spec":{"template":{"metadata":{"labels":{"role-scheduler.dev/role":null}}}}}'`,
		},
		"template without its role": {
			workload("Deployment", "db", "", ""),
			fault.Unenforced, "Deployment db", "neither names role-scheduler nor carries its role's rules",
			`kubectl patch -n shop deployment/db --type=merge -p '{"spec":{"template":{"spec":{"schedulerName":"role-scheduler"}}}}'`,
		},
		"template that cannot be edited": {
			workload("Job", "db", "", ""),
			fault.Unenforced, "Job db", "neither names role-scheduler", installAdmission,
		},
		"rendered rule that the role lost": {
			workload("Deployment", "db", oldRecord, oldRules),
			fault.Stale, "Deployment db", "toleration old=x:NoSchedule",
			`kubectl patch -n shop deployment/db --type=merge -p '{"spec":{"template":{` +
				`"metadata":{"annotations":{"role-scheduler.dev/applied":"role=db; node=pool In db"}},` +
				`"spec":{"schedulerName":"default-scheduler","tolerations":[{"key":"pool","value":"db","effect":"NoSchedule"}],` +
				`"affinity":{"nodeAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":{"nodeSelectorTerms":[{"matchExpressions":` +
				`[{"key":"pool","operator":"In","values":["db"]}]}]},"preferredDuringSchedulingIgnoredDuringExecution":null}}}}}}'`,
		},
		"DaemonSet with no pod on a node of its role": {
			pod("DaemonSet", "agent", "db-1", ownRules) + "\n---\n" + dbNode("{key: pool, value: db, effect: NoSchedule}"),
			fault.MissesNodes, "DaemonSet agent", "has no pod on these nodes of its role: db-2",
			"kubectl get -n shop daemonset/agent -o yaml | rolectl render --policy <(kubectl get rolepolicies -o yaml) --keep-scheduler | kubectl replace -f -",
		},
		"dedicated node with no taint": {
			dbNode(""),
			fault.UntaintedNode, "Node db-2", "is dedicated but has no taint", "kubectl taint node db-2 pool=db:NoSchedule",
		},
		"dedicated node with only a cordon and a soft taint": {
			dbNode("{key: node.kubernetes.io/unschedulable, effect: NoSchedule}, {key: pool, effect: PreferNoSchedule}"),
			fault.UntaintedNode, "Node db-2", "is dedicated but has no taint", "kubectl taint node db-2 pool=db:NoSchedule",
		},
		"pod outside its role": {
			pod("StatefulSet", "db", "web-1", ourScheduler),
			fault.Misplaced, "Pod db-0", "is on web-1, which lacks role db", plan,
		},
		"pod on another role's dedicated node": {
			pod("StatefulSet", "web", "db-1", ""),
			fault.Intruder, "Pod web-0", "is on db-1, which is dedicated to role db", plan,
		},
		"bare pod on a dedicated node": {
			`{apiVersion: v1, kind: Pod, metadata: {name: debug, namespace: shop}, spec: {nodeName: db-1, containers: [{name: c, image: i}]}}`,
			fault.Intruder, "Pod debug", "nothing will recreate it", plan,
		},
	} {
		t.Run(name, func(t *testing.T) {
			report := run(t, test.object)
			require.Len(t, report.Findings, 1)
			finding := report.Findings[0]
			assert.Equal(t, test.findingType, finding.Type)
			assert.Equal(t, test.about, finding.Kind+" "+finding.Name)
			assert.Contains(t, finding.Message, test.message)
			assert.Equal(t, test.fix, finding.Fix)
			assert.Equal(t, 1, report.Summary[test.findingType])
		})
	}
}

func TestFindsNothingInASoundCluster(t *testing.T) {
	for name, object := range map[string]string{
		"pod of role-scheduler in its role":  pod("StatefulSet", "db", "db-1", ourScheduler),
		"rules written by hand":              workload("Deployment", "db", "", ownRules),
		"pod with no role on an open node":   pod("StatefulSet", "web", "web-1", ""),
		"DaemonSet pod on a dedicated node":  pod("DaemonSet", "logs", "db-1", ""),
		"static pod on a dedicated node":     pod("Node", "db-1", "db-1", ""),
		"DaemonSet that tolerates its nodes": workload("DaemonSet", "agent", "", ownRules),
	} {
		t.Run(name, func(t *testing.T) {
			report := run(t, object)
			assert.Empty(t, report.Findings)
			var table strings.Builder
			require.NoError(t, report.WriteTable(&table))
			assert.True(t, strings.HasPrefix(table.String(), "no findings\n"), table.String())
		})
	}
}

func TestDaemonSetTemplateGetsTheTolerationThatItLacks(t *testing.T) {
	report := run(t, workload("DaemonSet", "agent", "", ourScheduler))
	require.Len(t, report.Findings, 1)
	finding := report.Findings[0]
	assert.Equal(t, fault.MissesNodes, finding.Type)
	assert.Equal(t, "has no pod on these nodes of its role: db-1", finding.Message)
	assert.Contains(t, finding.Fix, "kubectl patch -n shop daemonset/agent ")
	assert.Contains(t, finding.Fix, `"tolerations":[{"key":"pool",`)
}

func TestDependentIsNoFindingAndItsFixKeepsTheRole(t *testing.T) {
	report := run(t, workload("Deployment", "db", "", ourScheduler))
	assert.Empty(t, report.Findings)
	require.Len(t, report.Dependents, 1)
	assert.Contains(t, report.Dependents[0].Fix, `"schedulerName":"default-scheduler"`)
	assert.Contains(t, report.Dependents[0].Fix, `{"key":"pool","operator":"In","values":["db"]}`)
}

func TestMovingAPodComesAfterTheFixesThatKeepItAway(t *testing.T) {
	report := run(t, pod("StatefulSet", "web", "db-2", ""), pod("StatefulSet", "db", "web-1", ""), dbNode(""))
	var types []fault.Kind
	for _, finding := range report.Findings {
		types = append(types, finding.Type)
	}
	assert.Equal(t, []fault.Kind{fault.Unenforced, fault.UntaintedNode, fault.Misplaced, fault.Intruder}, types)
}
