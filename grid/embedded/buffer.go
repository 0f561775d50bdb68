package embedded

import (
	"io"
	"net"
	"sync"
	"time"
)

// bufferedConn is an end of a net.Pipe whose writes never wait for the reader. On a bare
// pipe, a pipeline or a subscriber that falls behind would deadlock the whole server.
type bufferedConn struct {
	net.Conn

	mu      sync.Mutex
	changed sync.Cond
	queued  []byte
	closed  bool
}

func newBufferedConn(pipe net.Conn) *bufferedConn {
	c := &bufferedConn{Conn: pipe}
	c.changed.L = &c.mu
	return c
}

func (c *bufferedConn) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return 0, io.ErrClosedPipe
	}
	c.queued = append(c.queued, p...)
	c.changed.Signal()
	return len(p), nil
}

// pump feeds queued bytes to the pipe until the connection is closed.
func (c *bufferedConn) pump() {
	for {
		c.mu.Lock()
		for len(c.queued) == 0 && !c.closed {
			c.changed.Wait()
		}
		data, closed := c.queued, c.closed
		c.queued = nil
		c.mu.Unlock()
		if closed {
			return
		}
		if _, err := c.Conn.Write(data); err != nil {
			_ = c.Close() // closing a pipe cannot fail
		}
	}
}

func (c *bufferedConn) Close() error {
	c.mu.Lock()
	c.closed = true
	c.changed.Signal()
	c.mu.Unlock()
	return c.Conn.Close()
}

// Writes never wait, so deadlines apply to reads alone.

func (c *bufferedConn) SetDeadline(t time.Time) error    { return c.SetReadDeadline(t) }
func (c *bufferedConn) SetWriteDeadline(time.Time) error { return nil }
