package audit_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/role-scheduler/role-scheduler/internal/fault"
)

func TestAReleasedPodIsReportedOnceItsMoveIsOverdue(t *testing.T) {
	released := func(due time.Duration) string {
		return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: web-abc-1, namespace: shop,
  annotations: {role-scheduler.dev/released: '{"replicaSet": "web-abc", "hash": "abc", "by": "rolectl", "readyBy": %q}'},
  ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, uid: u, controller: true}]}, spec: {containers: [{name: c, image: i}]}}`,
			time.Now().Add(due).Format(time.RFC3339))
	}
	assert.Zero(t, run(t, released(time.Hour)).Summary[fault.Released])

	finding := only(t, run(t, released(-time.Hour)), fault.Released)
	assert.Contains(t, finding.Message, "by rolectl")
	assert.Equal(t, "rolectl move -n shop web-abc-1", finding.Fix)
}
