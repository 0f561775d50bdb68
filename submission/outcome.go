package submission

import (
	"context"
	"errors"
	"fmt"

	"github.com/gridrun-go/gridrun/internal/work"
)

// Outcome is a handle on a submission whose result has type R. Any number of goroutines may use
// it. It costs its session nothing while nobody waits or listens, so it can simply be dropped.
type Outcome[R any] work.Outcome[Status, Event]

func (o *Outcome[R]) inner() *work.Outcome[Status, Event] { return (*work.Outcome[Status, Event])(o) }

// ID returns the ID with which any process can attach to the submission.
func (o *Outcome[R]) ID() ID { return ID(o.inner().Ref().ID) }

// Duplicate reports whether the submit found the ID taken, and returned the earlier submission's
// outcome instead of storing new work.
func (o *Outcome[R]) Duplicate() bool { return o.inner().Duplicate() }

// Wait blocks until the submission is final and returns its result, or a *Failure, ErrCancelled,
// ErrNotFound, ErrSessionClosed or the error of ctx. Ending ctx does not cancel the work. Wait
// outlasts a Redis outage, and an ending that it has seen outlasts the retention. A handler's error
// arrives as its text, in the Failure.
func (o *Outcome[R]) Wait(ctx context.Context) (R, error) {
	var result, none R
	data, err := o.wait(ctx)
	if err != nil {
		return none, err
	}
	if err := o.inner().Tracker().Values().Decode(data, &result); err != nil {
		return none, fmt.Errorf("gridrun: cannot decode the result of submission %q: %w", o.ID(), err)
	}
	return result, nil
}

func (o *Outcome[R]) wait(ctx context.Context) ([]byte, error) {
	seen := o.inner().Final().Load()
	if seen != nil && seen.Err == nil {
		return seen.Result, nil
	}
	// A failure is read again each time, since an operator may have retried it.
	data, err := o.inner().Tracker().Wait(ctx, o.inner().Ref())
	_, failed := errors.AsType[*Failure](err)
	switch {
	case err == nil || failed || errors.Is(err, ErrCancelled):
		o.inner().Final().Store(&work.Final{Result: data, Err: err})
	case seen != nil && (errors.Is(err, ErrNotFound) || errors.Is(err, ErrSessionClosed)):
		return nil, seen.Err
	}
	return data, err
}

// Status reads the submission as it is now.
func (o *Outcome[R]) Status(ctx context.Context) (Status, error) {
	return o.inner().Tracker().Status(ctx, o.inner().Ref())
}

// Listen calls listener with the present status and then with each change, in order, until the
// submission is final or ctx ends. It returns without waiting for any event. Progress events may be
// merged; the final event comes exactly once. Each listener has a goroutine of its own, so a slow
// or panicking one holds up no other.
func (o *Outcome[R]) Listen(ctx context.Context, listener func(Event)) error {
	if listener == nil {
		return errNilListener
	}
	return o.inner().Tracker().Listen(ctx, o.inner().Ref(), listener)
}

// Cancel makes the submission final at once. A running handler sees its context end;
// whatever it returns after that is dropped. If it finished first, its result stands.
func (o *Outcome[R]) Cancel(ctx context.Context) error {
	return o.inner().Tracker().Cancel(ctx, o.inner().Ref())
}

// Discard cancels the submission unless it is final, and removes it, which frees its ID.
func (o *Outcome[R]) Discard(ctx context.Context) error {
	return o.inner().Tracker().Discard(ctx, o.inner().Ref())
}
