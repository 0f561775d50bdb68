package event

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/gridrun-go/gridrun/internal/batch"
	"github.com/gridrun-go/gridrun/internal/conn"
	"github.com/gridrun-go/gridrun/internal/stream"
	"github.com/gridrun-go/gridrun/internal/work"
)

var (
	// ErrSenderClosed is the error of a sender that is closed.
	ErrSenderClosed = errors.New("gridrun: the sender is closed")
	// ErrSenderReplaced is the error of a named sender once a newer one has taken its name.
	ErrSenderReplaced = stream.ErrNameTaken
)

const maxBufferedBytes = 64 << 20

// outbox numbers a sender's events and sees them stored. Each shard's go in order, one batch at a
// time, so the highest number that a shard has tells it which ones are resends.
type outbox struct {
	queue    *stream.Queue
	sender   stream.Sender
	capacity int
	mistake  error           // in the options
	ctx      context.Context // ends, with the cause, when the sender can store no more
	stop     context.CancelCauseFunc
	naming   *semaphore.Weighted
	outage   *conn.Outages
	shards   []*batch.Batcher[stream.Outgoing]

	mu          sync.Mutex
	numbered    bool       // last is known
	last        uint64     // the number of the latest event
	unconfirmed [][]uint64 // by shard
	events      int
	bytes       int
	progress    chan struct{} // closed when events are confirmed, if anyone waits for that
	flushes     []*flush
	closing     bool
}

func newOutbox(q *stream.Queue, c senderConfig, mistake error) *outbox {
	o := &outbox{
		queue: q, sender: stream.Sender{Name: work.RandomName()}, capacity: c.buffer, mistake: mistake, numbered: c.name == "",
		naming: semaphore.NewWeighted(1), outage: q.Conn().NewOutages("sending events"), unconfirmed: make([][]uint64, q.Shards()),
	}
	if c.name != "" {
		o.sender = stream.Sender{Name: c.name, Token: work.RandomName()}
	}
	o.ctx, o.stop = context.WithCancelCause(q.Conn().Context())
	if mistake != nil {
		o.stop(mistake)
	}
	for shard := range q.Shards() {
		o.shards = append(o.shards, batch.New(func(events []stream.Outgoing) { o.store(shard, events) }))
	}
	return o
}

func (o *outbox) resume(ctx context.Context) (uint64, error) {
	if err := context.Cause(o.ctx); err != nil {
		return 0, err
	}
	last, taken, err := o.takeName(ctx, true)
	if err == nil && !taken {
		return 0, errors.New("gridrun: Resume is for a sender with WithSenderName, once, before its first Send")
	}
	return last, err
}

// takeName finds where the numbers go on, unless that is known.
func (o *outbox) takeName(ctx context.Context, fillGaps bool) (last uint64, taken bool, err error) {
	if err := o.naming.Acquire(ctx, 1); err != nil {
		return 0, false, fmt.Errorf("gridrun: stopped waiting for the last number of sender %q: %w", o.sender.Name, err)
	}
	defer o.naming.Release(1)
	if o.numbered { // only written under naming
		return 0, false, nil
	}
	gapless, last, err := o.queue.TakeName(ctx, o.sender)
	if err != nil {
		return 0, false, err
	}
	if fillGaps {
		last = gapless
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.last, o.numbered = last, true
	return last, true, nil
}

// add gives e its sender and number, and queues it once there is room.
func (o *outbox) add(ctx context.Context, e *stream.Envelope) error {
	shard := o.queue.ShardOf(e.Key)
	o.mu.Lock()
	defer o.mu.Unlock()
	for {
		var err error
		switch {
		case o.ctx.Err() != nil:
			err = context.Cause(o.ctx)
		case o.closing:
			err = ErrSenderClosed
		case ctx.Err() != nil:
			err = fmt.Errorf("gridrun: the event was not sent to queue %q: %w", o.queue.Name, ctx.Err())
		case !o.numbered:
			o.mu.Unlock()
			_, _, err = o.takeName(ctx, false)
			o.mu.Lock()
		case o.events >= o.capacity || o.bytes >= maxBufferedBytes:
			o.awaitProgress(ctx)
		default:
			o.last++
			e.Sender, e.Number = o.sender.Name, o.last
			event := stream.Outgoing{Number: e.Number, Encoded: e.Encode()}
			o.unconfirmed[shard] = append(o.unconfirmed[shard], e.Number)
			o.events, o.bytes = o.events+1, o.bytes+event.Size()
			o.shards[shard].Add(event)
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// awaitProgress needs o.mu, and lets go of it while it waits.
func (o *outbox) awaitProgress(ctx context.Context) {
	if o.progress == nil {
		o.progress = make(chan struct{})
	}
	progress := o.progress
	o.mu.Unlock()
	defer o.mu.Lock()
	select {
	case <-progress:
	case <-ctx.Done():
	case <-o.ctx.Done():
	}
}

// store returns once the events are stored or the sender has stopped.
func (o *outbox) store(shard int, events []stream.Outgoing) {
	var doubtedSince time.Time
	for tries := 0; len(events) > 0; tries++ {
		// A shard forgets a sender without a name after the replay window, and would store a resend again.
		if !doubtedSince.IsZero() && time.Since(doubtedSince) > o.queue.Conn().ReplayWindow()/2 {
			for _, e := range events {
				stream.MarkResent(e.Encoded)
			}
		}
		asked := time.Now()
		stored, err := o.queue.Append(o.ctx, shard, o.sender, o.floor(), events)
		if errors.Is(err, stream.ErrNameTaken) {
			o.stop(err)
		}
		if o.ctx.Err() != nil && stored == 0 {
			o.failFlushes(events[0].Number, context.Cause(o.ctx))
			return
		}
		if o.outage.Observe(shard, err); err != nil {
			o.failFlushes(events[0].Number, err)
		}
		if conn.Uncertain(err) {
			doubtedSince = cmp.Or(doubtedSince, asked)
		} else if err == nil {
			doubtedSince = time.Time{} // the shard has said that it lacks the rest
		}
		if stored > 0 {
			o.confirm(shard, events[:stored])
			events, tries = events[stored:], 0
		}
		if len(events) > 0 { // an outage, or the cap
			conn.Sleep(o.ctx, conn.Backoff(min(tries, 4)))
		}
	}
}

func (o *outbox) floor() uint64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.storedThrough()
}

// storedThrough returns the number up to which all events are stored. It needs o.mu.
func (o *outbox) storedThrough() uint64 {
	through := o.last
	for _, numbers := range o.unconfirmed {
		if len(numbers) > 0 {
			through = min(through, numbers[0]-1)
		}
	}
	return through
}

func (o *outbox) confirm(shard int, events []stream.Outgoing) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.unconfirmed[shard] = o.unconfirmed[shard][len(events):]
	for _, e := range events {
		o.events, o.bytes = o.events-1, o.bytes-e.Size()
	}
	if o.progress != nil {
		close(o.progress)
		o.progress = nil
	}
	through := o.storedThrough()
	o.flushes = slices.DeleteFunc(o.flushes, func(f *flush) bool {
		if f.through <= through {
			f.done <- nil
		}
		return f.through <= through
	})
}

func (o *outbox) close() error {
	o.mu.Lock()
	o.closing = true
	for stalled := false; o.events > 0 && !stalled && o.ctx.Err() == nil; {
		patience, cancel := context.WithTimeout(context.Background(), o.queue.Conn().RetryLimit())
		o.awaitProgress(patience)
		stalled = patience.Err() != nil
		cancel()
	}
	o.mu.Unlock()

	o.stop(ErrSenderClosed)
	for _, shard := range o.shards {
		shard.Wait()
	}
	return <-o.watch().done
}
