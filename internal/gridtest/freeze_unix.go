//go:build unix

package gridtest

import (
	"errors"
	"syscall"
)

// Freeze stops a running process with SIGSTOP and returns once all its threads have stopped.
func (p *Process) Freeze() {
	p.t.Helper()
	p.signal(syscall.SIGSTOP)
	var status syscall.WaitStatus
	err := error(syscall.EINTR)
	for errors.Is(err, syscall.EINTR) {
		_, err = syscall.Wait4(p.child.cmd.Process.Pid, &status, syscall.WUNTRACED, nil)
	}
	if err != nil || status.Exited() || status.Signaled() {
		p.t.Fatalf("the process ended instead of freezing: status %#x, error %v", status, err)
	}
}

// Thaw lets a frozen process go on.
func (p *Process) Thaw() {
	p.t.Helper()
	p.signal(syscall.SIGCONT)
}
