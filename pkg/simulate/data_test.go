package simulate_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/role-scheduler/role-scheduler/pkg/simulate"
)

const sharedData = "../../../shared/data/"

func needSharedData(t *testing.T) {
	t.Helper()
	if _, err := os.Stat(sharedData); err != nil {
		t.Skip("the third-party files in ../shared/data are absent")
	}
}

func TestSupportBundleStaysRunning(t *testing.T) {
	needSharedData(t)
	report := run(t, load(t, "", sharedData+"support-bundle"), simulate.Options{})
	assert.Equal(t, 3, report.Input.Nodes)
	assert.Equal(t, 57, report.Input.Pods)
	for _, run := range report.Runs {
		assert.Equal(t, 57, run.Summary.Placed, run.Name)
	}
}

func TestManifestsExpand(t *testing.T) {
	needSharedData(t)
	// Each of the three nodes gets a pod of every DaemonSet that it is eligible for.
	for path, pods := range map[string]int{
		"argo-cd": 10 + 4, "descheduler": 2, "brupop": 4, "coder-observability": 3 + 11 + 2 + 3*3, "simulator": 0,
	} {
		report := run(t, load(t, "", sharedData+path, sharedData+"support-bundle/cluster-resources/nodes.json"), simulate.Options{})
		assert.Equal(t, pods, report.Input.Pods, path)
	}
}
