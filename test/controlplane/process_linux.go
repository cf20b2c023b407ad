package controlplane

import "syscall"

// dieWithParent covers a test that times out or is killed, and so runs no cleanups.
func dieWithParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
