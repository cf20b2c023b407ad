package controlplane

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Process is a program that a test started.
type Process struct {
	command *exec.Cmd
	output  lockedBuffer
	exited  chan struct{}
	err     error
}

// Run starts a program and returns at once. When the test ends the program is killed, and its
// output is logged if the test failed. It is kept from finding the developer's own cluster.
func Run(t testing.TB, binary string, args ...string) *Process {
	t.Helper()
	p := &Process{command: exec.Command(binary, args...), exited: make(chan struct{})}
	p.command.Stdout, p.command.Stderr = &p.output, &p.output
	p.command.Env = append(os.Environ(),
		"KUBECONFIG="+filepath.Join(t.TempDir(), "absent"), "KUBERNETES_MASTER=", "KUBERNETES_SERVICE_HOST=")
	// A child of the program may keep its output open.
	p.command.WaitDelay = time.Second
	p.command.SysProcAttr = dieWithParent()
	require.NoError(t, p.command.Start())
	go func() {
		p.err = p.command.Wait()
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.Kill()
		if t.Failed() {
			t.Logf("output of %s:\n%s", p.command, p.Output())
		}
	})
	return p
}

// Output returns what the program has written so far to standard output and standard error.
func (p *Process) Output() string {
	return p.output.String()
}

// Wait waits for the program to exit. Unless its status is 0, the error is an *exec.ExitError.
func (p *Process) Wait() error {
	<-p.exited
	return p.err
}

// Exited reports whether the program has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Signal sends the program a signal, such as SIGSTOP.
func (p *Process) Signal(signal os.Signal) error {
	return p.command.Process.Signal(signal)
}

// ID returns the process's id.
func (p *Process) ID() int { return p.command.Process.Pid }

// Kill ends the program as a crash would, and waits until it is gone.
func (p *Process) Kill() {
	_ = p.command.Process.Kill() // It may have exited already.
	<-p.exited
}

type lockedBuffer struct {
	mutex sync.Mutex
	text  strings.Builder
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.text.Write(data)
}

func (b *lockedBuffer) String() string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.text.String()
}
