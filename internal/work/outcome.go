package work

import (
	"context"
	"sync/atomic"

	"github.com/gridrun-go/gridrun/internal/codec"
)

// Ref names one submission for good. Its ID alone may be used again once it is gone.
type Ref struct {
	ID   string
	Born int64 // when it was submitted, in Unix microseconds; zero means whichever has the ID
}

// Matches reports whether r means the submission that has its ID and was born then.
func (r Ref) Matches(born int64) bool { return r.Born == 0 || r.Born == born }

// Tracker is the session as an Outcome sees it. It is generic only because the package that
// declares Status and Event imports this one.
type Tracker[Status, Event any] interface {
	Wait(ctx context.Context, ref Ref) (result []byte, err error)
	Status(ctx context.Context, ref Ref) (Status, error)
	Listen(ctx context.Context, ref Ref, listener func(Event)) error
	Cancel(ctx context.Context, ref Ref) error
	Discard(ctx context.Context, ref Ref) error
	Values() codec.Values
}

// Outcome is the inside of a submission.Outcome.
type Outcome[Status, Event any] struct {
	tracker   Tracker[Status, Event]
	ref       Ref
	duplicate bool
	final     atomic.Pointer[Final]
}

// Final is how a submission ended.
type Final struct {
	Result []byte
	Err    error
}

// NewOutcome returns the handle on a stored submission.
func NewOutcome[Status, Event any](t Tracker[Status, Event], ref Ref, duplicate bool) *Outcome[Status, Event] {
	return &Outcome[Status, Event]{tracker: t, ref: ref, duplicate: duplicate}
}

// Tracker returns the session.
func (o *Outcome[Status, Event]) Tracker() Tracker[Status, Event] { return o.tracker }

// Ref returns the submission.
func (o *Outcome[Status, Event]) Ref() Ref { return o.ref }

// Duplicate reports whether the submission existed before the call that returned o.
func (o *Outcome[Status, Event]) Duplicate() bool { return o.duplicate }

// Final holds the last ending seen through this handle, if any.
func (o *Outcome[Status, Event]) Final() *atomic.Pointer[Final] { return &o.final }
