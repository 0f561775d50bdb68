package work

import (
	"context"
	"sync/atomic"

	"github.com/gridrun-go/gridrun/internal/codec"
)

// Tracker is the session as an Outcome sees it. It is generic only because the package that
// declares Status and Event imports this one.
type Tracker[Status, Event any] interface {
	Wait(ctx context.Context, id string) (result []byte, err error)
	Status(ctx context.Context, id string) (Status, error)
	Listen(ctx context.Context, id string, listener func(Event)) error
	Cancel(ctx context.Context, id string) error
	Values() codec.Values
}

// Outcome is the inside of a submission.Outcome.
type Outcome[Status, Event any] struct {
	tracker   Tracker[Status, Event]
	id        string
	duplicate bool
	final     atomic.Pointer[Final]
}

// Final is how a submission ended.
type Final struct {
	Result []byte
	Err    error
}

// NewOutcome returns the handle on a stored submission.
func NewOutcome[Status, Event any](t Tracker[Status, Event], id string, duplicate bool) *Outcome[Status, Event] {
	return &Outcome[Status, Event]{tracker: t, id: id, duplicate: duplicate}
}

// Tracker returns the session.
func (o *Outcome[Status, Event]) Tracker() Tracker[Status, Event] { return o.tracker }

// ID returns the submission's ID.
func (o *Outcome[Status, Event]) ID() string { return o.id }

// Duplicate reports whether the submission existed before the call that returned o.
func (o *Outcome[Status, Event]) Duplicate() bool { return o.duplicate }

// Final holds the last ending seen through this handle, if any.
func (o *Outcome[Status, Event]) Final() *atomic.Pointer[Final] { return &o.final }
