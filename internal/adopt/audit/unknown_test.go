package audit_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/role-scheduler/role-scheduler/internal/adopt/advice"
	"github.com/role-scheduler/role-scheduler/internal/adopt/audit"
	"github.com/role-scheduler/role-scheduler/internal/input"
)

func TestUnknownNodesAreAskedForAndNotJudged(t *testing.T) {
	for _, nodes := range []string{"NAME STATUS ROLES AGE VERSION\n", "n1 Ready <none> 1d v1\nn2 Ready <none> 1d v1\n"} {
		snap, err := input.Load(t.Context(), []string{"../../../testdata/cases/inputs/pods-only.yaml", "-"}, input.Options{Stdin: strings.NewReader(nodes)})
		require.NoError(t, err)
		report := audit.Run(snap)
		assert.Empty(t, report.Findings)
		var table strings.Builder
		require.NoError(t, report.WriteTable(&table))
		assert.Contains(t, table.String(), "kubectl get nodes -o yaml: n1, n2")
		assert.NotContains(t, table.String(), "no findings")
		assert.NotContains(t, strings.Join(advice.Warnings(snap), "\n"), "no node matches")
	}
}

func TestTableDoesNotShowThatANodeIsUntainted(t *testing.T) {
	snap, err := input.Load(t.Context(), []string{"-"}, input.Options{Stdin: strings.NewReader(soundCluster)})
	require.NoError(t, err)
	table, err := input.Load(t.Context(), []string{"-"}, input.Options{Stdin: strings.NewReader("db-2 Ready <none> 1d v1 pool=db\n")})
	require.NoError(t, err)
	table.Policies = snap.Policies
	report := audit.Run(table)
	assert.Empty(t, report.Findings)
	require.Len(t, report.Unchecked, 1)
	assert.Contains(t, report.Unchecked[0], "taints")
}
