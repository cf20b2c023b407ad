package html_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/role-scheduler/role-scheduler/internal/report"
)

// spilled lists the cells and labels whose content is wider than they are, or that reach past the window.
const spilled = `[...document.querySelectorAll("td, tbody th, svg text, .card, .counts div")].filter(e =>
	e.getBoundingClientRect().right > innerWidth || (e instanceof HTMLElement && e.scrollWidth > e.clientWidth + 1)
).map(e => e.textContent)`

func (p *page) assertFitsAPhone() {
	p.t.Helper()
	p.resize(phoneWidth)
	assert.Empty(p.t, evaluate[[]string](p, spilled))
	assert.LessOrEqual(p.t, evaluate[int](p, "document.documentElement.scrollWidth"), phoneWidth)
}

func TestAPhoneShowsEveryFigureWhole(t *testing.T) {
	simulateMixed(t, "--drain", "b0").assertFitsAPhone()

	p := open(t, write(t, largeReport()))
	p.assertFitsAPhone()
	assert.Equal(t, "147,857", p.text("#summary td"))
	assert.Equal(t, []string{`"recorded"`, `"role-scheduler"`},
		evaluate[[]string](p, `[...document.querySelector("tr.node").querySelectorAll("td")].map(e => getComputedStyle(e, "::before").content)`),
		"each cell names its run")
}

func TestALongListCanBeJumpedInSearchedAndPrintedWhole(t *testing.T) {
	const rows = 9913
	result := largeReport()
	run := result.Runs[len(result.Runs)-1]
	run.Pods, run.Workloads = run.Pods[:rows], nil
	for i := range run.Pods {
		run.Pods[i].Node, run.Pods[i].From, run.Pods[i].Misplaced = result.Nodes[i%100].Name, "", true
	}
	p := open(t, write(t, &report.Report{Nodes: result.Nodes[:100], Runs: []report.RunReport{run}}))
	require.Equal(t, "1–15 of 9,913", p.text("#faults .pager .note"))

	evaluate[bool](p, `(document.querySelector("#faults .jump").value = "") === ""`)
	p.press("#faults .jump", "661\r")
	assert.Equal(t, "9,901–9,913 of 9,913", p.text("#faults .pager .note"))

	evaluate[bool](p, `dispatchEvent(new Event("beforeprint"))`)
	assert.Equal(t, rows, p.count("#faults tbody tr"))
	assert.Equal(t, 100, p.count("tr.node"))
	assert.Zero(t, p.count(".pager"))
	evaluate[bool](p, `dispatchEvent(new Event("afterprint"))`)
	assert.Equal(t, 15, p.count("#faults tbody tr"))

	p.filter("#workload", run.Pods[rows-1].Name)
	assert.Contains(t, p.text("#faults tbody"), run.Pods[rows-1].Name)
	assert.Equal(t, 1, p.count("#faults tbody tr"))
}
