//go:build !unix

package gridtest

// Freeze skips the test: this system has no SIGSTOP.
func (p *Process) Freeze() { p.t.Skip("freezing a process needs SIGSTOP") }

// Thaw skips the test: this system has no SIGCONT.
func (p *Process) Thaw() { p.t.Skip("thawing a process needs SIGCONT") }
