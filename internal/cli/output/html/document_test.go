package html_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/role-scheduler/role-scheduler/internal/cli/output"
	htmlreport "github.com/role-scheduler/role-scheduler/internal/cli/output/html"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/report"
)

func TestAPlanShowsUsersTextAsText(t *testing.T) {
	const name = "</pre><img src=x onerror=console.error(1)>\x1b[31m"
	var file bytes.Buffer
	require.NoError(t, htmlreport.WriteDocument(&file, output.PlanDocument(&report.MovePlan{
		Input:   report.Input{Warnings: []string{name}},
		Moves:   []report.PlannedMove{{Pod: name, Command: name}},
		Blocked: []report.BlockedPod{{Message: name}},
	})))
	p := open(t, file.Bytes())
	assert.Equal(t, "1 move, 1 blocked", p.text("#verdict"))
	for _, selector := range []string{"pre", "li"} {
		assert.Contains(t, p.text(selector), message.Escape(name), selector)
	}
	assert.Contains(t, p.texts("td"), message.Escape(name))
	assert.Zero(t, p.count("img"))
}

func TestAPlanIsDrawn(t *testing.T) {
	p := simulate(t, "plan", "-f", cases+"plan/zone-returns.yaml")
	p.screenshot("plan")
	assert.Contains(t, p.text("#verdict"), "2 moves")
	assert.Equal(t, 2, p.count(".picture .chip.leaves"))
	assert.Equal(t, 2, p.count(".picture .chip.arrives"))
	assert.Equal(t, []string{"uneven1 → 0"}, p.texts(".counts .better"))
	p.assertFitsAPhone()
}

func TestADiffIsDrawn(t *testing.T) {
	p := simulate(t, "diff", "-f", cases+"diff/cluster.yaml", "--apply", cases+"diff/misspelt-pool.yaml")
	p.screenshot("diff")
	assert.Equal(t, 1, p.count("#verdict.bad"))
	assert.Positive(t, p.count(".counts .worse"))
	assert.Contains(t, p.text(".picture .card.harmed"), "web")
	p.assertFitsAPhone()
}

func TestSurvivalIsDrawn(t *testing.T) {
	p := simulateMixed(t, "survive")
	p.screenshot("survive")
	assert.Equal(t, 1, p.count("#verdict.bad"))
	assert.Contains(t, p.texts(".picture .card.harmed .chip"), "default/db")
	p.assertFitsAPhone()
}
