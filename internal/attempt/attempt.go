package attempt

import (
	"cmp"
	"context"
	"errors"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gridrun-go/gridrun/internal/batchrun"
	"github.com/gridrun-go/gridrun/internal/conn"
	"github.com/gridrun-go/gridrun/internal/crypt"
	"github.com/gridrun-go/gridrun/internal/format"
	"github.com/gridrun-go/gridrun/internal/permits"
	"github.com/gridrun-go/gridrun/internal/store"
	"github.com/gridrun-go/gridrun/internal/taskrun"
	"github.com/gridrun-go/gridrun/internal/work"
	"github.com/gridrun-go/gridrun/task"
)

// Attempt is one run of a submission. It implements work.Run.
type Attempt struct {
	claim   *claim
	record  *format.Record
	info    work.Info
	permits []permits.Permit // for the caps on its type and on its tenant
	ctx     context.Context
	cancel  context.CancelCauseFunc

	// These are set before the handler is called.
	key        *crypt.Key // of its payload; nil if that was in the clear
	propagated string
	called     bool

	// Settled, if set before the attempt is executed, is called once its end is stored or given up.
	Settled func()
	// Cleared, if set likewise, is called when the task has advanced, and so is no longer suspected of killing workers.
	Cleared func()

	afterEnd func() // if set, what is left to do once the end is stored

	seat     atomic.Pointer[batchrun.Seat] // if it is an item of a batch
	undoable atomic.Bool                   // the record says that an undo may come
	reported atomic.Bool                   // some report has been queued

	mu        sync.Mutex
	ended     bool
	link      *link // if it is an item of a key's batch
	overdue   bool  // the timeout has passed, and the timer now counts the grace period
	excused   bool  // when the timer last rang, its batch was rightly running
	timer     *time.Timer
	progress  progressThrottle
	log       *runLog           // nil until it is needed
	reader    *store.Saved      // of what earlier runs have saved; nil until it is needed
	steps     map[string][]byte // saved by this run, by field
	lastState []byte
	timedOut  map[work.SignalWait]bool // waits whose timeout this run has been told of
	advances  int                      // new steps and states saved by this run
}

// Handler does a submission's work and returns its encoded result.
type Handler func(ctx context.Context, run work.Run) ([]byte, error)

func newAttempt(base context.Context, c *claim, claimed store.Claimed) *Attempt {
	a := &Attempt{claim: c, record: claimed.Record, lastState: claimed.Checkpoint, info: work.Info{
		ID: claimed.ID, Type: claimed.Lane.Type, Key: claimed.Key, Tenant: claimed.Tenant, Attributes: claimed.Policy.Attributes,
		Attempt: claimed.Failures + 1, MaxAttempts: cmp.Or(claimed.Policy.MaxAttempts, format.DefaultMaxAttempts),
		PossibleDuplicate: claimed.Has(format.PossibleDuplicate), SubmittedAt: time.UnixMicro(claimed.Born), Queue: claimed.Lane.Queue, Trace: claimed.Policy.Trace,
		Firing: claimed.Policy.Firing, AncestorKeys: claimed.Policy.AncestorKeys, Payload: claimed.Payload, State: claimed.Checkpoint,
	}}
	a.ctx, a.cancel = context.WithCancelCause(base)
	return a
}

// Execute calls handler and queues the report of how it ended. No panic gets past it.
func (a *Attempt) Execute(handler Handler) {
	if err := cmp.Or(a.checkHeld(), context.Cause(a.ctx), a.open()); err != nil {
		a.finish(nil, err)
		return
	}
	a.mu.Lock()
	a.called, a.timer = true, time.AfterFunc(a.timeout(), a.timeUp)
	a.mu.Unlock()

	var result []byte
	var err error
	returned := false
	defer func() {
		if !returned {
			err = &taskrun.PanicError{Value: recover(), Stack: string(debug.Stack())}
		}
		a.finish(result, err)
	}()
	result, err = handler(a.conn().Propagators().Restore(a.ctx, a.propagated), a)
	returned = true
}

// finish ends the run with what its handler has returned.
func (a *Attempt) finish(result []byte, err error) {
	if seat := a.Seat(); seat != nil {
		seat.Leave(err)
	}
	a.end(a.ending(result, err))
}

// HandBack ends an attempt that was never executed.
func (a *Attempt) HandBack() { a.end(a.interruption()) }

func (a *Attempt) conn() *conn.Conn { return a.claim.holder.store.Conn() }

func (a *Attempt) ref() work.Ref {
	return work.Ref{ID: a.info.ID, Born: a.info.SubmittedAt.UnixMicro()}
}

// Lane returns the lane that the task was claimed from.
func (a *Attempt) Lane() format.Lane { return a.record.Lane }

// RecoveriesLeft returns how many more workers the task may lose without failing.
func (a *Attempt) RecoveriesLeft() int {
	return *cmp.Or(a.record.Policy.MaxRecoveries, new(format.DefaultMaxRecoveries)) - a.record.Recoveries
}

// Context returns the context that the handler will get.
func (a *Attempt) Context() context.Context { return a.ctx }

// Start says that held work now runs.
func (a *Attempt) Start() { a.sendUnlessEnded(&store.Report{Verb: store.Start}) }

// checkHeld returns why this run can store nothing more, if that is so. A timeout or a shutdown
// leaves the lease standing, so a handler can still checkpoint on its way out.
func (a *Attempt) checkHeld() error {
	if !a.claim.lease.Held() {
		a.cancel(task.ErrLeaseLost)
		return task.ErrLeaseLost
	}
	if cause := context.Cause(a.ctx); !errors.Is(cause, task.ErrTimeout) && !errors.Is(cause, task.ErrShutdown) {
		return cause
	}
	return nil
}

func (a *Attempt) timeout() time.Duration {
	return cmp.Or(a.record.Policy.Timeout.Duration(), format.DefaultTimeout)
}

func (a *Attempt) restartTimeout() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.ended && !a.overdue {
		a.timer.Reset(a.timeout())
	}
}

func (a *Attempt) timeUp() {
	a.mu.Lock()
	// The handler of a batch is right to go on for its other items, so its grace period begins when its own context ends.
	isExcused := a.Seat().IsRightlyWaiting()
	hasIgnored := a.overdue && !a.excused && !isExcused
	if a.overdue, a.excused = true, isExcused; isExcused && !a.ended {
		a.timer.Reset(max(a.claim.holder.Grace, excuseTime))
	} else if !hasIgnored && !a.ended {
		a.timer.Reset(a.claim.holder.Grace)
	}
	a.mu.Unlock()
	a.cancel(task.ErrTimeout)
	if hasIgnored {
		a.abandon()
	}
}

// abandon ends the run although its handler has not returned. Whatever that does later is dropped.
func (a *Attempt) abandon() {
	a.Seat().Forfeit()
	if a.end(a.ending(nil, errors.New("the handler ignored its context"))) {
		a.conn().Logger().Warn("gridrun: a handler ignored its context and lost its task",
			"id", a.info.ID, "type", a.info.Type, "cause", context.Cause(a.ctx))
	}
}

// end queues the run's last report, and says whether this call was the one to end it.
func (a *Attempt) end(report *store.Report) bool {
	a.mu.Lock()
	if a.ended {
		a.mu.Unlock()
		return false
	}
	a.ended = true
	if a.timer != nil {
		a.timer.Stop()
	}
	a.stopProgress()
	a.sendLines()
	link := a.link
	a.mu.Unlock()

	cause := context.Cause(a.ctx)
	a.cancel(task.ErrLeaseLost)
	a.claim.running.Add(-1)
	if link != nil {
		link.end(report, cause, func(report *store.Report) { a.deliver(report, 0) })
	} else {
		a.deliver(report, 0)
	}
	return true
}
