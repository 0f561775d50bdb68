// Package session is the client's side of gridrun: a ProcessingSession submits work and gives back
// an outcome for it.
package session

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/gridrun-go/gridrun/dispatcher"
	"github.com/gridrun-go/gridrun/grid"
	"github.com/gridrun-go/gridrun/internal/conn"
	"github.com/gridrun-go/gridrun/internal/store"
	"github.com/gridrun-go/gridrun/internal/work"
	"github.com/gridrun-go/gridrun/submission"
)

// ProcessingSession submits work to a grid. It is safe for concurrent use, and concurrent calls
// share round trips, so a process needs only one.
type ProcessingSession struct {
	name    string
	store   *store.Store
	local   *localRunner
	chain   *dispatcher.Chain
	tracker *tracker
	closing sync.Once
}

// Option adjusts a session.
type Option func(*config) error

type config struct {
	dispatchers []dispatcher.Dispatcher
	name        string
	lease       time.Duration
}

// WithDispatchers replaces the default chain, which is dispatcher.NewTask and dispatcher.NewCallable.
func WithDispatchers(dispatchers ...dispatcher.Dispatcher) Option {
	return func(c *config) error {
		c.dispatchers = dispatchers
		return nil
	}
}

// WithName names the session, so that List finds what it has submitted. Sessions in any process may
// share a name.
func WithName(name string) Option {
	return func(c *config) error {
		c.name = name
		return work.CheckLabel("session name", name)
	}
}

// WithLease sets how long after this process has died its functions and accepted values fail;
// the default is 15 seconds.
func WithLease(d time.Duration) Option {
	return func(c *config) error {
		c.lease = d
		return work.CheckLease(d)
	}
}

// New returns a session on g. Close it when done.
func New(g *grid.Grid, options ...Option) (*ProcessingSession, error) {
	if g == nil {
		return nil, errors.New("gridrun: session.New needs a grid, not nil")
	}
	c := config{dispatchers: []dispatcher.Dispatcher{dispatcher.NewTask(), dispatcher.NewCallable()}, lease: work.DefaultLease}
	if err := work.Apply(&c, options); err != nil {
		return nil, err
	}
	s := &ProcessingSession{name: c.name, chain: &dispatcher.Chain{}}
	for _, d := range c.dispatchers {
		if err := s.chain.Register(d); err != nil {
			return nil, err
		}
	}
	if err := context.Cause((*conn.Conn)(g).Context()); err != nil {
		return nil, err
	}
	s.store = store.New((*conn.Conn)(g))
	s.tracker = newTracker(s.store)
	s.local = &localRunner{store: s.store, lease: c.lease}
	return s, nil
}

// Dispatchers returns the session's chain, to register more dispatchers or to read their counts.
func (s *ProcessingSession) Dispatchers() *dispatcher.Chain { return s.chain }

// Close ends the session's calls, waits and listeners with submission.ErrSessionClosed. Stored tasks
// go on, and another session can attach to them. Functions and accepted values that have not
// finished see their contexts end, and fail unless they return a result. The grid stays open.
func (s *ProcessingSession) Close() error {
	s.closing.Do(func() {
		s.local.close()
		s.store.Close(submission.ErrSessionClosed)
		s.tracker.wait()
	})
	return nil
}

// closedError returns nil while the session and its grid are open.
func closedError(s *store.Store) error {
	cause := context.Cause(s.Context())
	if cause == nil || errors.Is(cause, submission.ErrSessionClosed) {
		return cause
	}
	return gridClosedError{cause}
}

// gridClosedError is also an ErrSessionClosed, since a session ends with its grid.
type gridClosedError struct{ error }

func (e gridClosedError) Unwrap() []error { return []error{e.error, submission.ErrSessionClosed} }

// explain names the closing of the session as the cause of a call that it cut short.
func explain(s *store.Store, err error) error {
	if err == nil {
		return nil
	}
	closed := closedError(s)
	if closed == nil {
		return err
	}
	if storeErr, ok := errors.AsType[*submission.StoreError](err); ok {
		storeErr.Err = closed
		return storeErr
	}
	return closed
}
