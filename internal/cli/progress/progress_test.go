package progress_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/role-scheduler/role-scheduler/internal/cli/progress"
)

func TestMeter(t *testing.T) {
	var out strings.Builder
	now := time.Unix(0, 0)
	meter := progress.New(&out, func() time.Time { return now })
	meter.Update("placing", 0, 100)
	assert.Empty(t, out.String(), "a short run shows nothing")

	now = now.Add(30 * time.Second)
	meter.Update("placing", 25, 100)
	meter.Update("placing", 26, 100)
	assert.Equal(t, "\r\x1b[Kplacing: 25 of 100, about 1m30s left", out.String())

	out.Reset()
	now = now.Add(time.Second)
	meter.Update("checking", 1, 100)
	assert.Equal(t, "\r\x1b[Kchecking: 1 of 100", out.String(), "a step that has just begun gives no estimate")

	out.Reset()
	meter.Clear()
	now = now.Add(time.Second)
	meter.Update("checking", 2, 100)
	assert.Equal(t, "\r\x1b[K", out.String(), "a run that was interrupted draws no more")
}
