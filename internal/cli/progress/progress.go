// Package progress shows how far a long run is, on one line of a terminal.
package progress

import (
	"fmt"
	"io"
	"sync"
	"time"
)

const (
	// quiet is how long a run goes on before it is worth a progress line.
	quiet     = time.Second
	refresh   = 200 * time.Millisecond
	eraseLine = "\r\x1b[K"
)

// Meter draws the line.
type Meter struct {
	// A simulation that was interrupted may still report while the line is cleared.
	mutex sync.Mutex
	out   io.Writer
	now   func() time.Time

	step                  string
	stepStarted, nextDraw time.Time
	drawn, cleared        bool
}

// New returns a meter that writes to a terminal and tells time by now.
func New(out io.Writer, now func() time.Time) *Meter {
	return &Meter{out: out, now: now, nextDraw: now().Add(quiet)}
}

// Update redraws the line, unless it has just been drawn. total is 0 where it is not known.
func (m *Meter) Update(step string, done, total int) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	now := m.now()
	if step != m.step {
		m.step, m.stepStarted = step, now
	}
	if m.cleared || now.Before(m.nextDraw) {
		return
	}
	line := step
	if done+total > 0 {
		line += fmt.Sprintf(": %d", done)
	}
	if total > 0 {
		line += fmt.Sprintf(" of %d", total)
	}
	if elapsed := now.Sub(m.stepStarted); done > 0 && done < total && elapsed >= quiet {
		left := elapsed / time.Duration(done) * time.Duration(total-done)
		line += fmt.Sprintf(", about %s left", left.Round(time.Second))
	}
	m.nextDraw, m.drawn = now.Add(refresh), true
	_, _ = io.WriteString(m.out, eraseLine+line)
}

// Clear erases the line for good, so that other output starts on a clean one.
func (m *Meter) Clear() {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.cleared = true; m.drawn {
		m.drawn = false
		_, _ = io.WriteString(m.out, eraseLine)
	}
}
