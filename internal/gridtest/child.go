package gridtest

import (
	"os"
	"os/exec"
	"runtime"
	"sync/atomic"
	"testing"
)

// child is an operating system process that does not outlive the test binary.
type child struct {
	cmd    *exec.Cmd
	exited chan struct{} // closed once the process is gone and its output is copied
	err    error         // how it ended; set before exited is closed
	frozen atomic.Bool
}

func startChild(cmd *exec.Cmd) (*child, error) {
	c := &child{cmd: cmd, exited: make(chan struct{})}
	dieWithParent(cmd)
	started := make(chan error)
	go func() {
		defer close(c.exited)
		// Linux takes the forking thread for the parent, so that thread has to stay.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			c.err = cmd.Wait()
		}
	}()
	return c, <-started
}

func (c *child) kill() {
	_ = c.cmd.Process.Kill() // fails only if the process has already ended
	<-c.exited
}

// running reports whether the process has neither ended nor been frozen.
func (c *child) running() bool {
	select {
	case <-c.exited:
		return false
	default:
		return !c.frozen.Load()
	}
}

func (c *child) signal(t testing.TB, sig os.Signal) {
	t.Helper()
	if err := c.cmd.Process.Signal(sig); err != nil {
		t.Fatalf("sending %q to process %d: %v", sig, c.cmd.Process.Pid, err)
	}
}
