// Package event is queues for streams of events, where a record and an outcome for each would be
// waste. An event goes straight to its key's partition; listeners get each partition's events in
// batches, in order, at least once.
package event

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/gridrun-go/gridrun/grid"
	"github.com/gridrun-go/gridrun/internal/codec"
	"github.com/gridrun-go/gridrun/internal/conn"
	"github.com/gridrun-go/gridrun/internal/stream"
	"github.com/gridrun-go/gridrun/internal/work"
)

var errNoGrid = errors.New("gridrun: event queues need a grid, not nil")

// Queue is an event queue whose values have type T. It is safe for concurrent use, and needs no closing.
type Queue[T any] struct {
	stored *stream.Queue
	values codec.Values
}

// Option adjusts Open.
type Option func(*config) error

type config struct {
	definition *stream.Definition
	maxBacklog *int
	values     codec.Values
}

// WithParallel asks for a queue whose partitions are spread over its listeners, as a new queue's are by default.
func WithParallel() Option {
	return func(c *config) error {
		c.definition = &stream.Definition{}
		return nil
	}
}

// WithSerial asks for a queue that one listener has at a time, while the others stand by. Its events
// are divided by key into lanes, which are its partitions; one lane gives a total order.
func WithSerial(lanes int) Option {
	const maxLanes = 1024
	return func(c *config) error {
		if lanes < 1 || lanes > maxLanes {
			return fmt.Errorf("gridrun: WithSerial takes 1 to %d lanes, not %d", maxLanes, lanes)
		}
		c.definition = &stream.Definition{Lanes: lanes}
		return nil
	}
}

// WithMaxBacklog stores a cap on the unacknowledged events in each of the queue's partitions; 0 lifts
// it. Senders wait for room, so no event is dropped.
func WithMaxBacklog(perPartition int) Option {
	return func(c *config) error {
		if perPartition < 0 {
			return fmt.Errorf("gridrun: WithMaxBacklog needs 0 or more, not %d", perPartition)
		}
		c.maxBacklog = &perPartition
		return nil
	}
}

// WithCodec sets the codec of the values, such as grid.JSON. The default is the grid's.
func WithCodec(valueCodec grid.Codec) Option {
	return func(c *config) error {
		if valueCodec == nil {
			return errors.New("gridrun: WithCodec needs a codec, not nil")
		}
		c.values.Codec = valueCodec
		return nil
	}
}

// Open returns the queue of that name, and creates it if there is none. A queue's mode and lanes are
// fixed when it is created: Open takes them as they are unless an option asks for others, which is an error.
func Open[T any](ctx context.Context, g *grid.Grid, name string, options ...Option) (*Queue[T], error) {
	if g == nil {
		return nil, errNoGrid
	}
	c := config{values: (*conn.Conn)(g).Values()}
	if err := cmp.Or(work.CheckLabel("event queue name", name), work.Apply(&c, options)); err != nil {
		return nil, err
	}
	wanted := *cmp.Or(c.definition, &stream.Definition{})
	stored, err := stream.Open(ctx, (*conn.Conn)(g), name, wanted)
	if err != nil {
		return nil, err
	}
	if c.definition != nil && stored.Definition != wanted {
		return nil, fmt.Errorf("gridrun: event queue %q is %s, but the options ask for %s: drop the option or use a new name",
			name, describe(stored.Definition), describe(wanted))
	}
	if c.maxBacklog != nil {
		if err := stored.SetCap(ctx, *c.maxBacklog); err != nil {
			return nil, err
		}
	}
	return &Queue[T]{stored: stored, values: c.values}, nil
}

func describe(d stream.Definition) string {
	if d.Lanes == 0 {
		return "parallel"
	}
	return fmt.Sprintf("serial with %d lanes", d.Lanes)
}

// Info describes a queue.
type Info struct {
	Name       string
	Serial     bool
	Partitions int // a serial queue's lanes
}

func infoOf(q *stream.Queue) Info {
	return Info{Name: q.Name, Serial: q.Serial(), Partitions: q.Shards()}
}

// Info describes the queue.
func (q *Queue[T]) Info() Info { return infoOf(q.stored) }

// List returns the grid's event queues, by name.
func List(ctx context.Context, g *grid.Grid) ([]Info, error) {
	if g == nil {
		return nil, errNoGrid
	}
	queues, err := stream.List(ctx, (*conn.Conn)(g))
	var infos []Info
	for _, q := range queues {
		infos = append(infos, infoOf(q))
	}
	return infos, err
}
