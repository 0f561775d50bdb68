//go:build !unix

package gridtest

import "testing"

func (*child) freeze(t testing.TB) { t.Skip("freezing a process needs SIGSTOP") }

func (*child) thaw(t testing.TB) { t.Skip("thawing a process needs SIGCONT") }
