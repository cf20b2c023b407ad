package html_test

import (
	"bytes"
	"io"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	htmlreport "github.com/role-scheduler/role-scheduler/internal/cli/report/html"
	"github.com/role-scheduler/role-scheduler/internal/sim/replay"
)

func write(t *testing.T, report *replay.Report) []byte {
	t.Helper()
	var page bytes.Buffer
	require.NoError(t, htmlreport.Write(&page, report))
	return page.Bytes()
}

func TestNamesCanBeSearchedForInTheFile(t *testing.T) {
	report := gitpodReport(t)
	page := string(write(t, report))
	for _, node := range report.Nodes {
		assert.Contains(t, page, `"`+node.Name+`"`)
	}
	for _, run := range report.Runs {
		assert.Contains(t, page, `"`+run.Name+`"`)
		for _, pod := range run.Pods {
			assert.Contains(t, page, `"`+pod.Name+`"`)
		}
	}
	assert.Equal(t, page, string(write(t, report)), "the same report gives the same file")
}

func TestFailureWritesNothing(t *testing.T) {
	for cause, runs := range map[string][]replay.RunReport{
		"no runs": nil,
		"NaN":     {{Latency: replay.Latency{P50Ms: math.NaN()}}},
	} {
		var page bytes.Buffer
		require.ErrorContains(t, htmlreport.Write(&page, &replay.Report{Runs: runs}), cause)
		assert.Zero(t, page.Len())
	}
}

func TestWriteErrorIsReturned(t *testing.T) {
	reader, writer := io.Pipe()
	require.NoError(t, reader.Close())
	assert.ErrorIs(t, htmlreport.Write(writer, reportNamed("web")), io.ErrClosedPipe)
}
