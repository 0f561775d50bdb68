package conn

import (
	"maps"
	"sync"
)

// Listener receives what happens on a channel. Either function may be nil. They are called one at
// a time, on a goroutine that serves other subscriptions too: they must not block, nor close the
// subscription or the grid.
type Listener struct {
	// Message is called with each message that is published on a partition.
	Message func(partition int, payload string)
	// Connected is called when Redis confirms the subscription on a partition, at first and after
	// every reconnect. Earlier messages may have been lost, so it is the time to read stored state.
	Connected func(partition int)
}

// Subscription listens to one channel on every partition.
type Subscription struct {
	hub      *hub
	channel  string
	listener Listener
	ready    chan struct{}

	mu        sync.Mutex // held during callbacks
	closed    bool
	confirmed map[int]bool // the partitions that have ever been confirmed
}

// Subscribe starts listening to what scripts publish on channel. It returns at once, and the
// subscription outlives outages until it or the grid is closed.
func (c *Conn) Subscribe(channel string, l Listener) *Subscription {
	s := &Subscription{hub: &c.hub, channel: channel, listener: l, ready: make(chan struct{}), confirmed: map[int]bool{}}
	if c.cfg.NoPubSub {
		close(s.ready)
	} else {
		c.hub.add(c, s)
	}
	return s
}

// Ready is closed once every partition has been confirmed. That may be never, so wait for a context too.
func (s *Subscription) Ready() <-chan struct{} { return s.ready }

// Close ends the subscription. No callback runs after it returns.
func (s *Subscription) Close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.hub.remove(s)
}

func (s *Subscription) deliver(partition int, payload string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed && s.listener.Message != nil {
		s.listener.Message(partition, payload)
	}
}

func (s *Subscription) confirm(partition, partitions int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed && s.listener.Connected != nil {
		s.listener.Connected(partition)
	}
	if !s.confirmed[partition] {
		s.confirmed[partition] = true
		if len(s.confirmed) == partitions {
			close(s.ready)
		}
	}
}

// hub holds the open subscriptions of a Conn, and the feeds that serve them all.
type hub struct {
	mu      sync.Mutex
	open    map[*Subscription]bool
	feeds   []*feed // started by the first subscription
	running sync.WaitGroup
}

func (h *hub) add(c *Conn, s *Subscription) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if c.ctx.Err() != nil {
		return
	}
	if h.feeds == nil {
		h.open = map[*Subscription]bool{}
		h.feeds = newFeeds(c)
		for _, f := range h.feeds {
			h.running.Go(f.run)
		}
	}
	h.open[s] = true
	h.notifyFeeds()
}

func (h *hub) remove(s *Subscription) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.open, s)
	h.notifyFeeds()
}

func (h *hub) notifyFeeds() {
	for _, f := range h.feeds {
		select {
		case f.changed <- struct{}{}:
		default:
		}
	}
}

func (h *hub) subscriptions() map[*Subscription]bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return maps.Clone(h.open)
}

// wait returns when the feeds have stopped. The Conn's context must have ended.
func (h *hub) wait() {
	h.mu.Lock() // an add that began before the context ended finishes first
	h.feeds = nil
	h.mu.Unlock()
	h.running.Wait()
}
