//go:build unix

package gridtest

import (
	"errors"
	"syscall"
	"testing"
)

func (c *child) freeze(t testing.TB) {
	t.Helper()
	c.frozen.Store(true)
	c.signal(t, syscall.SIGSTOP)
	var status syscall.WaitStatus
	err := error(syscall.EINTR)
	for errors.Is(err, syscall.EINTR) {
		_, err = syscall.Wait4(c.cmd.Process.Pid, &status, syscall.WUNTRACED, nil)
	}
	if err != nil || status.Exited() || status.Signaled() {
		t.Fatalf("the process ended instead of freezing: status %#x, error %v", status, err)
	}
}

func (c *child) thaw(t testing.TB) {
	t.Helper()
	c.signal(t, syscall.SIGCONT)
	c.frozen.Store(false)
}
