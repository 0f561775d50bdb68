package work

import (
	"context"
	"time"

	"github.com/gridrun-go/gridrun/internal/codec"
)

// Run is one run of a task as its Environment sees it: a worker's attempt, or a test's stand-in.
type Run interface {
	Info() *Info
	Values() codec.Values
	Draining() <-chan struct{}
	ReportProgress(done, total int, message string)
	Checkpoint(ctx context.Context, state []byte) error
	// LoadStep returns nil if the step has no stored result.
	LoadStep(ctx context.Context, name string) ([]byte, error)
	SaveStep(ctx context.Context, name string, result []byte) error
}

// Info describes a run.
type Info struct {
	ID, Type, Key        string
	Attributes           map[string]string
	Attempt, MaxAttempts int
	PossibleDuplicate    bool
	Payload              []byte
	State                []byte // nil unless the run resumes
}

// Environment is the inside of a task.Environment.
type Environment struct{ run Run }

// NewEnvironment wraps run.
func NewEnvironment(run Run) *Environment { return &Environment{run: run} }

// Run returns what the environment wraps.
func (e *Environment) Run() Run { return e.run }

// YieldError is what a handler returns to give up its worker.
type YieldError struct {
	Delay time.Duration
	State []byte // filled in once the handler has returned
}

func (*YieldError) Error() string { return "gridrun: the task yields" }

// PermanentError fails a task whatever attempts it has left.
type PermanentError struct {
	Err error
	// Encoding is set when a payload, state or result could not be decoded or encoded.
	Encoding bool
}

func (e *PermanentError) Error() string { return e.Err.Error() }
func (e *PermanentError) Unwrap() error { return e.Err }

// RetryAfterError sets the delay before the next attempt.
type RetryAfterError struct {
	Err   error
	Delay time.Duration
}

func (e *RetryAfterError) Error() string { return e.Err.Error() }
func (e *RetryAfterError) Unwrap() error { return e.Err }

// Raw is the inside of a task.Raw.
type Raw struct{ run Run }

// RawOf returns the task of a run.
func RawOf(run Run) Raw { return Raw{run} }

// Run returns the run whose task this is.
func (r Raw) Run() Run { return r.run }
