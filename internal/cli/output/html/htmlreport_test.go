package html_test

import (
	"bytes"
	"io"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	htmlreport "github.com/role-scheduler/role-scheduler/internal/cli/output/html"
	"github.com/role-scheduler/role-scheduler/internal/report"
)

func write(t *testing.T, result *report.Report) []byte {
	t.Helper()
	var page bytes.Buffer
	require.NoError(t, htmlreport.Write(&page, result))
	return page.Bytes()
}

func TestNamesCanBeSearchedForInTheFile(t *testing.T) {
	result := gitpodReport(t)
	page := string(write(t, result))
	for _, node := range result.Nodes {
		assert.Contains(t, page, `"`+node.Name+`"`)
	}
	for _, run := range result.Runs {
		assert.Contains(t, page, `"`+run.Name+`"`)
		for _, pod := range run.Pods {
			assert.Contains(t, page, `"`+pod.Name+`"`)
		}
	}
	assert.Equal(t, page, string(write(t, result)), "the same report gives the same file")
}

func TestFailureWritesNothing(t *testing.T) {
	for cause, runs := range map[string][]report.RunReport{
		"no runs": nil,
		"NaN":     {{Latency: report.Latency{P50Ms: math.NaN()}}},
	} {
		var page bytes.Buffer
		require.ErrorContains(t, htmlreport.Write(&page, &report.Report{Runs: runs}), cause)
		assert.Zero(t, page.Len())
	}
}

func TestWriteErrorIsReturned(t *testing.T) {
	reader, writer := io.Pipe()
	require.NoError(t, reader.Close())
	assert.ErrorIs(t, htmlreport.Write(writer, reportNamed("web")), io.ErrClosedPipe)
}
