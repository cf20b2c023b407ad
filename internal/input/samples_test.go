package input

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
)

type counts struct{ nodes, pods, workloads, podless, replicas, others, skipped int }

func countsOf(s *cluster.Snapshot) counts {
	got := counts{nodes: len(s.Nodes), pods: len(s.Pods), workloads: len(s.Workloads)}
	got.others = len(s.Namespaces) + len(s.Services) + len(s.PriorityClasses) + len(s.DisruptionBudgets) +
		len(s.PersistentVolumes) + len(s.PersistentVolumeClaims)
	for _, w := range s.Workloads {
		got.replicas += int(w.Replicas)
		if w.Expands() {
			got.podless++
		}
	}
	for _, count := range s.Skipped {
		got.skipped += count
	}
	return got
}

// The samples are one small cluster, written in the layout of each tool.
func TestEachFormatLoads(t *testing.T) {
	for path, want := range map[string]struct {
		counts
		skippedFiles, warnings int
	}{
		"kubectl-get.yaml":          {counts: counts{nodes: 1, pods: 1, workloads: 1, replicas: 1}},
		"cluster-info-dump.txt":     {counts: counts{nodes: 1, pods: 1, workloads: 1, replicas: 1, skipped: 1}},
		"support-bundle":            {counts: counts{nodes: 1, pods: 1, workloads: 1, replicas: 1, others: 1, skipped: 1}, skippedFiles: 2},
		"must-gather":               {counts: counts{nodes: 1, pods: 1, workloads: 1, replicas: 1, others: 1, skipped: 1}, skippedFiles: 2},
		"simulator-snapshot.json":   {counts: counts{nodes: 1, pods: 1, others: 2}},
		"simulator-recording.jsonl": {counts: counts{nodes: 1, pods: 1}},
		"helm-template.yaml":        {counts: counts{workloads: 1, podless: 1, replicas: 1, others: 1, skipped: 1}, warnings: 1},
	} {
		t.Run(path, func(t *testing.T) {
			s, err := Load(t.Context(), []string{filepath.Join("testdata", "samples", path)}, Options{})
			require.NoError(t, err)
			assert.Equal(t, want.counts, countsOf(s))
			assert.Equal(t, want.skippedFiles, s.SkippedFiles)
			assert.Len(t, s.Warnings, want.warnings)
			for _, node := range s.Nodes {
				assert.Equal(t, "3920m", node.Status.Allocatable.Cpu().String())
			}
			for _, pod := range s.Pods {
				assert.Equal(t, "n1", pod.Spec.NodeName)
				assert.Equal(t, "250m", pod.Spec.Containers[0].Resources.Requests.Cpu().String())
			}
		})
	}
}

func TestPublicDataLoadsWithItsKnownCounts(t *testing.T) {
	const data = "../../../shared/data"
	if _, err := os.Stat(data); err != nil {
		t.Skip("the public data is not beside the repository")
	}
	for path, want := range map[string]counts{
		"support-bundle":              {nodes: 3, pods: 57, workloads: 25, podless: 1, replicas: 45, others: 9},
		"troubleshoot":                {nodes: 7, pods: 2},
		"brupop":                      {workloads: 3, podless: 3, replicas: 4, others: 4, skipped: 16},
		"descheduler":                 {workloads: 2, podless: 2, replicas: 2},
		"argo-cd":                     {workloads: 8, podless: 8, replicas: 14, others: 12, skipped: 30},
		"coder-observability":         {workloads: 19, podless: 19, replicas: 16, others: 28, skipped: 21},
		"simulator/export-case1.json": {others: 2},
		"simulator/export-case2.json": {others: 5},
		"simulator/import-case1.json": {others: 2},
	} {
		s, err := Load(t.Context(), []string{filepath.Join(data, path)}, Options{})
		require.NoError(t, err)
		assert.Equal(t, want, countsOf(s), path)
	}
}
