package work

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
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
	// LoadChildren returns nil if no group of that name is stored.
	LoadChildren(ctx context.Context, group string) ([]Child, error)
	// LoadSignal returns the value of the nth signal of that name, from 0. If there is none, it says
	// whether a wait for it has timed out.
	LoadSignal(ctx context.Context, name string, n int) (value []byte, timedOut bool, err error)
}

// Child is the outcome of a child task: a result, or an error.
type Child struct {
	ID     string
	Result []byte
	Err    error
}

// Group is children that are submitted together.
type Group struct {
	Name     string
	Children []Spec
}

// SignalWait is a wait for the Nth signal of a name.
type SignalWait struct {
	Name    string
	N       int
	Timeout time.Duration // none if 0
}

// Info describes a run.
type Info struct {
	ID, Type, Key        string
	Attributes           map[string]string
	Attempt, MaxAttempts int
	PossibleDuplicate    bool
	SubmittedAt          time.Time
	Queue                string
	Trace                map[string]string
	Firing               *Firing
	Payload              []byte
	State                []byte // nil unless the run resumes
}

// Environment is the inside of a task.Environment.
type Environment struct {
	run Run

	mu      sync.Mutex
	spawned []Spawned
}

// Spawned is a group of children that a run has asked for, and that is only encoded if it is not stored yet.
type Spawned struct {
	Name      string
	Encode    func() ([]Spec, error)
	Submitted *atomic.Bool // the run has seen that it is stored
}

// Spawn notes a group, in place of any earlier one of that name.
func (e *Environment) Spawn(group Spawned) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.spawned = append(slices.DeleteFunc(e.spawned, func(s Spawned) bool { return s.Name == group.Name }), group)
}

// Spawned returns the groups that have been noted.
func (e *Environment) Spawned() []Spawned {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.spawned)
}

// NewEnvironment wraps run.
func NewEnvironment(run Run) *Environment { return &Environment{run: run} }

// Run returns what the environment wraps.
func (e *Environment) Run() Run { return e.run }

// YieldError is what a handler returns to give up its worker.
type YieldError struct {
	Delay time.Duration
	State []byte // filled in once the handler has returned

	// At most one of these replaces Delay.
	Groups []Group
	Signal *SignalWait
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
