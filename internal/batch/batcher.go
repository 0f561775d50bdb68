// Package batch lets concurrent callers share round trips. A batch is sent at once when nothing is
// in flight, and gathers while something is, so batching never adds a delay of its own.
package batch

import "sync"

// Bounds of one batch. They keep a script's run short, and its arguments within what Lua can unpack.
const (
	MaxItems = 256
	MaxBytes = 4 << 20
)

// Item is something to send.
type Item interface {
	// Size is roughly the bytes that the item adds to a batch.
	Size() int
}

// Batcher sends items in the order they were added, one batch at a time. It has no goroutine
// while it is idle.
type Batcher[T Item] struct {
	send func([]T)

	mu      sync.Mutex
	idle    sync.Cond
	queue   []T
	sending bool
	corks   int
}

// New returns a Batcher. send tells each item of its fate, and must not keep the slice.
func New[T Item](send func([]T)) *Batcher[T] {
	b := &Batcher[T]{send: send}
	b.idle.L = &b.mu
	return b
}

// Add queues items and returns at once.
func (b *Batcher[T]) Add(items ...T) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.queue = append(b.queue, items...)
	b.start()
}

// Cork holds items back until Uncork, for a caller who knows that more are about to be added.
func (b *Batcher[T]) Cork() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.corks++
}

// Uncork undoes one Cork.
func (b *Batcher[T]) Uncork() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.corks--
	b.start()
}

func (b *Batcher[T]) start() {
	if !b.sending && b.corks == 0 && len(b.queue) > 0 {
		b.sending = true
		go b.drain()
	}
}

// Wait returns once nothing is queued or in flight.
func (b *Batcher[T]) Wait() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.sending {
		b.idle.Wait()
	}
}

func (b *Batcher[T]) drain() {
	for items := b.next(); len(items) > 0; items = b.next() {
		b.send(items)
		clear(items)
	}
}

// next takes the next batch, or goes idle. An item over MaxBytes travels alone.
func (b *Batcher[T]) next() []T {
	b.mu.Lock()
	defer b.mu.Unlock()
	n, bytes := 0, 0
	for n < min(len(b.queue), MaxItems) {
		if bytes += b.queue[n].Size(); n > 0 && bytes > MaxBytes {
			break
		}
		n++
	}
	items := b.queue[:n:n]
	b.queue = b.queue[n:]
	if n == 0 {
		b.queue, b.sending = nil, false
		b.idle.Broadcast()
	}
	return items
}
