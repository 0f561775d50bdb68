package admin

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/gridrun-go/gridrun/event"
	"github.com/gridrun-go/gridrun/internal/stream"
)

// ErrNoEventQueue is wrapped by the error for an event queue that does not exist.
var ErrNoEventQueue = errors.New("gridrun: no such event queue")

// EventQueue is the state of an event queue.
type EventQueue struct {
	Name       string
	Serial     bool
	Partitions []EventPartition // a serial queue's lanes
}

// EventPartition is the state of one partition of an event queue.
type EventPartition struct {
	Owner       string // the listener, if it has one
	Backlog     int    // events that are not acknowledged
	DeadLetters int
	OldestAge   time.Duration
	MaxBacklog  int    // 0 if it has no cap
	HeldAt      uint64 // the position of the event at which it is held, or 0
	HeldBecause string
	Paused      bool
}

// EventQueues returns all event queues, by name.
func (c *Client) EventQueues(ctx context.Context) ([]EventQueue, error) {
	stored, err := stream.List(ctx, c.store.Conn())
	if err != nil {
		return nil, err
	}
	queues := make([]EventQueue, len(stored))
	for i, q := range stored {
		shards, err := q.Status(ctx)
		if err != nil {
			return nil, err
		}
		queues[i] = EventQueue{Name: q.Name, Serial: q.Serial()}
		for _, shard := range shards {
			queues[i].Partitions = append(queues[i].Partitions, EventPartition(shard))
		}
	}
	return queues, nil
}

func (c *Client) eventQueue(ctx context.Context, name string) (*stream.Queue, error) {
	queues, err := stream.List(ctx, c.store.Conn())
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(queues, func(q *stream.Queue) bool { return q.Name == name }); i >= 0 {
		return queues[i], nil
	}
	return nil, fmt.Errorf("%w: %q", ErrNoEventQueue, name)
}

// PauseEventQueue stops deliveries until ResumeEventQueue. Senders go on.
func (c *Client) PauseEventQueue(ctx context.Context, name string) error {
	q, err := c.eventQueue(ctx, name)
	if err != nil {
		return err
	}
	return q.Pause(ctx)
}

// ResumeEventQueue ends a pause, and lets held partitions go on from their first unacknowledged events.
func (c *Client) ResumeEventQueue(ctx context.Context, name string) error {
	q, err := c.eventQueue(ctx, name)
	if err != nil {
		return err
	}
	return q.Resume(ctx)
}

// StoredEvent is an event whose Go type is not known.
type StoredEvent struct {
	Partition         int
	Position          uint64
	StoredAt          time.Time
	ID                event.ID
	Key               string
	Source, Operation string
	Metadata          map[string]string
	PossibleDuplicate bool  // a listener may have seen it
	Value             Value // all of the stored bytes, if even the rest could not be read
}

func (c *Client) storedEvent(shard int, entry stream.Entry) StoredEvent {
	e, err := stream.Decode(entry.Stored)
	if err != nil {
		e.Value = append([]byte{0}, entry.Stored...)
	}
	return StoredEvent{
		Partition: shard, Position: entry.Position, StoredAt: entry.StoredAt, ID: event.ID{Sender: e.Sender, Sequence: e.Number},
		Key: e.Key, Source: e.Source, Operation: e.Operation, Metadata: e.Metadata, PossibleDuplicate: e.Resent, Value: c.value(e.Value),
	}
}

// DeadLetter is an event that could not be decoded, or that a listener kept failing on.
type DeadLetter struct {
	StoredEvent
	Cause string
}

// DeadLetters yields a queue's dead letters, partition by partition and in bounded memory. An error ends it.
func (c *Client) DeadLetters(ctx context.Context, queue string) iter.Seq2[DeadLetter, error] {
	return func(yield func(DeadLetter, error) bool) {
		q, err := c.eventQueue(ctx, queue)
		if err != nil {
			yield(DeadLetter{}, err)
			return
		}
		for letter, err := range q.DeadLetters(ctx) {
			if !yield(DeadLetter{c.storedEvent(letter.Shard, letter.Entry), letter.Cause}, err) {
				return
			}
		}
	}
}
