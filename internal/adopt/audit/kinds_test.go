package audit_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func inGroup(group, object string) string { return strings.Replace(object, "apps/v1", group+"/v1", 1) }

func TestFixesNameTheRightResource(t *testing.T) {
	const reference = `{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: db, namespace: shop}, spec: {workloadRef: {kind: Deployment, name: base}}}`
	for want, objects := range map[string][]string{
		"patch -n shop rollout.argoproj.io/db ":         {inGroup("argoproj.io", workload("Rollout", "db", "", ""))},
		"patch -n shop deployment/base ":                {reference, workload("Deployment", "base", "", "")},
		"patch -n shop daemonset.apps.kruise.io/agent ": {inGroup("apps.kruise.io", workload("DaemonSet", "agent", "", ""))},
		"patch -n shop statefulset.apps.kruise.io/db ":  {inGroup("apps.kruise.io", pod("StatefulSet", "db", "db-1", ""))},
		installAdmission: {inGroup("example.com", pod("StatefulSet", "db", "db-1", ""))},
	} {
		findings := run(t, objects...).Findings
		require.NotEmpty(t, findings, want)
		assert.Contains(t, findings[0].Fix, want)
	}
}

func TestWorkloadsWithNoPods(t *testing.T) {
	const (
		cronJob = `{apiVersion: batch/v1, kind: CronJob, metadata: {name: db, namespace: shop, uid: c},
  spec: {jobTemplate: {spec: {template: {spec: {containers: [{name: c, image: i}]}}}}}}`
		binding  = `{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingAdmissionPolicyBinding, metadata: {name: role-scheduler}}`
		admitted = `{apiVersion: v1, kind: Pod, status: {phase: Succeeded}, spec: {containers: [{name: c, image: i}]},
  metadata: {name: p, namespace: shop, annotations: {role-scheduler.dev/applied: role=db}, ownerReferences: [{kind: Job, name: db-29000001, controller: true}]}}`
	)
	assert.Len(t, run(t, cronJob).Findings, 1, "nothing shows admission")
	for _, evidence := range []string{binding, admitted} {
		report := run(t, cronJob, evidence)
		assert.Empty(t, report.Findings)
		assert.Contains(t, strings.Join(report.Warnings, "\n"), "their role: shop/db")
	}
	assert.NotEmpty(t, run(t, binding, workload("DaemonSet", "agent", "", "")).Findings, "admission does not reach a DaemonSet's pods")

	finished := strings.Replace(workload("Job", "db", "", ""), "{", "{status: {conditions: [{type: Complete, status: 'True'}]}, ", 1)
	assert.Empty(t, run(t, finished).Findings)
}
