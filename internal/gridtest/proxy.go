package gridtest

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Proxy stands between clients and one Redis server and breaks connections on demand.
type Proxy struct {
	t       testing.TB
	addr    string
	target  string
	dropped atomic.Int64
	running sync.WaitGroup

	matchMu sync.Mutex
	match   func(command []string) bool
	tamper  func(command []string) Mishap

	mu       sync.Mutex
	listener net.Listener // nil while down
	links    map[*link]struct{}
}

// link is one client's connection and the connection to Redis that serves it.
type link struct {
	client, server net.Conn
	subscriber     atomic.Bool
	muted          atomic.Bool
	replyDelay     atomic.Int64  // of the next reply, as a time.Duration
	abandoned      chan struct{} // closed when the proxy goes down
}

func (l *link) cut() {
	_ = l.client.Close() // either end may be closed already
	_ = l.server.Close()
}

// NewProxy starts a proxy to the Redis server at addr.
func NewProxy(t testing.TB, addr string) *Proxy {
	t.Helper()
	p := &Proxy{t: t, target: addr, links: map[*link]struct{}{}}
	var err error
	for range portAttempts {
		p.addr = loopbackAddr(nextPort())
		if err = p.listen(); err == nil {
			break
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		p.Down()
		p.running.Wait()
	})
	return p
}

// Addr returns the proxy's host and port.
func (p *Proxy) Addr() string { return p.addr }

// URL returns the proxy's redis:// URL.
func (p *Proxy) URL() string { return "redis://" + p.addr }

// DropReplies loses the reply to every command that match accepts: Redis runs the command
// and answers, then the client's connection is cut. Later commands of the same pipeline
// never reach Redis, and replies to earlier ones may be lost too.
//
// Calls to match never overlap. It gets the command as sent, which from go-redis means a
// name in lower case. A nil match ends the dropping.
func (p *Proxy) DropReplies(match func(command []string) bool) {
	p.matchMu.Lock()
	defer p.matchMu.Unlock()
	p.match = match
}

// Dropped returns how many replies have been dropped.
func (p *Proxy) Dropped() int { return int(p.dropped.Load()) }

// CutSubscribers cuts every connection that has subscribed to a channel.
// Clients are free to connect and subscribe again.
func (p *Proxy) CutSubscribers() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for l := range p.links {
		if l.subscriber.Load() {
			l.cut()
		}
	}
}

// Down cuts every connection and refuses new ones until [Proxy.Up].
func (p *Proxy) Down() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.listener != nil {
		_ = p.listener.Close() // fails only when closed twice
		p.listener = nil
	}
	for l := range p.links {
		l.cut()
		close(l.abandoned)
	}
	clear(p.links)
}

// Up accepts connections again, on the same address.
func (p *Proxy) Up() {
	p.t.Helper()
	if err := p.listen(); err != nil {
		p.t.Errorf("bringing the proxy up: %v", err)
	}
}

func (p *Proxy) listen() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.listener != nil {
		return nil
	}
	listener, err := net.Listen("tcp", p.addr)
	if err != nil {
		return err
	}
	p.listener = listener
	p.running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.running.Go(func() { p.serve(client) })
		}
	})
	return nil
}

func (p *Proxy) serve(client net.Conn) {
	server, err := net.Dial("tcp", p.target)
	if err != nil {
		_ = client.Close() // which tells the client that Redis is away
		return
	}
	l := &link{client: client, server: server, abandoned: make(chan struct{})}
	defer l.cut()
	if !p.track(l) {
		return
	}
	defer p.forget(l)

	p.running.Go(func() { p.relayCommands(l) })
	l.relayReplies()
	if l.muted.Load() {
		p.dropped.Add(1)
	}
}

// track reports false if the proxy has gone down since it accepted the link's client.
func (p *Proxy) track(l *link) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.listener == nil {
		return false
	}
	p.links[l] = struct{}{}
	return true
}

func (p *Proxy) forget(l *link) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.links, l)
}

func (p *Proxy) relayCommands(l *link) {
	commands := bufio.NewReader(l.client)
	for !l.muted.Load() {
		command, err := readCommand(commands)
		if err != nil {
			l.cut()
			return
		}
		if strings.HasSuffix(strings.ToLower(command[0]), "subscribe") {
			l.subscriber.Store(true)
		}
		mishap := p.mishapOf(command)
		l.pause(mishap.DelayRequest)
		if mishap.DropRequest {
			l.cut()
			return
		}
		l.replyDelay.Add(int64(mishap.DelayReply))
		request := appendCommand(nil, command...)
		if mishap.DropReply {
			// Redis hangs up on QUIT only after it has answered all that came before,
			// which saves parsing replies to find the right one.
			l.muted.Store(true)
			request = appendCommand(request, "QUIT")
		}
		if _, err := l.server.Write(request); err != nil {
			l.cut()
			return
		}
	}
}

func (l *link) relayReplies() {
	buf := make([]byte, 32<<10)
	for {
		n, err := l.server.Read(buf)
		l.pause(time.Duration(l.replyDelay.Swap(0)))
		if err == nil && !l.muted.Load() {
			_, err = l.client.Write(buf[:n])
		}
		if err != nil {
			return
		}
	}
}

// readCommand reads a RESP array of one or more bulk strings.
func readCommand(r *bufio.Reader) ([]string, error) {
	var count int
	if _, err := fmt.Fscanf(r, "*%d\n", &count); err != nil {
		return nil, err
	}
	if count < 1 {
		return nil, fmt.Errorf("a command of %d words", count)
	}
	command := make([]string, count)
	for i := range command {
		var size uint32
		if _, err := fmt.Fscanf(r, "$%d\n", &size); err != nil {
			return nil, err
		}
		word := make([]byte, int(size)+len("\r\n"))
		if _, err := io.ReadFull(r, word); err != nil {
			return nil, err
		}
		command[i] = string(word[:size])
	}
	return command, nil
}

func appendCommand(b []byte, command ...string) []byte {
	b = fmt.Appendf(b, "*%d\r\n", len(command))
	for _, word := range command {
		b = fmt.Appendf(b, "$%d\r\n%s\r\n", len(word), word)
	}
	return b
}
