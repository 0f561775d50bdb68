package gridtest

import (
	"math/rand/v2"
	"net"
	"strconv"
	"sync/atomic"
)

// Ports come from below the range that the kernel gives to outgoing connections, so that
// the port of a stopped server is still free when the server comes back.
const (
	firstPort    = 10_000
	portCount    = 22_000
	portAttempts = 20
)

var (
	portOffset = rand.Int64N(portCount) // keeps concurrent test binaries apart
	portsTaken atomic.Int64
)

// nextPort returns a port that no other test in this binary has used.
// Another process may hold it: the caller binds it, and moves on if that fails.
func nextPort() string {
	return strconv.FormatInt(firstPort+(portOffset+portsTaken.Add(1))%portCount, 10)
}

const loopback = "127.0.0.1"

func loopbackAddr(port string) string { return net.JoinHostPort(loopback, port) }
