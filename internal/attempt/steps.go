package attempt

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gridrun-go/gridrun/internal/backoff"
	"github.com/gridrun-go/gridrun/internal/conn"
	"github.com/gridrun-go/gridrun/internal/crypt"
	"github.com/gridrun-go/gridrun/internal/format"
	"github.com/gridrun-go/gridrun/internal/store"
	"github.com/gridrun-go/gridrun/internal/upgrade"
	"github.com/gridrun-go/gridrun/internal/work"
	"github.com/gridrun-go/gridrun/task"
)

// Now implements work.Run. It is behind Redis's clock by the time that the claim's reply took.
func (a *Attempt) Now() time.Time { return a.record.Since.Time().Add(time.Since(a.claim.answered)) }

// LoadStep implements work.Run. It refuses a run that has lost its task, which must start no more steps.
func (a *Attempt) LoadStep(ctx context.Context, kind format.StepKind, name string) ([]byte, error) {
	if err := a.checkHeld(); err != nil {
		return nil, err
	}
	field := kind.Field(name)
	a.mu.Lock()
	value := a.steps[field]
	a.mu.Unlock()
	if value != nil || !a.record.Has(format.HasSteps) {
		return value, nil
	}
	stored, err := a.saved().Step(ctx, field)
	if stored == nil || err != nil {
		return nil, a.noteRead(err)
	}
	return a.decrypt(fmt.Sprintf("step %q", name), crypt.At(crypt.Step, a.info.ID).Named(field), stored)
}

// SaveStep implements work.Run.
func (a *Attempt) SaveStep(ctx context.Context, step work.Step) (err error) {
	for _, outer := range work.EnclosingSteps(ctx) {
		if err := a.save(ctx, &store.Report{Verb: store.Enclose, Name: outer}); err != nil && step.Undo == nil {
			return err
		}
	}
	report := a.claim.holder.store.StepReport(a.key, a.ref(), step)
	if step.Undo != nil {
		err = a.saveUndo(report)
	} else {
		err = a.save(ctx, report)
	}
	if err != nil {
		return err
	}
	a.countAdvance(nil)
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.steps == nil {
		a.steps = map[string][]byte{}
	}
	a.steps[step.Kind.Field(step.Name)] = step.Value
	return nil
}

// PrepareUndo implements work.Run. The record must say that an undo may come before the step has its effect. Otherwise
// a cancellation in the middle of the step would not wait for it.
func (a *Attempt) PrepareUndo(ctx context.Context) error {
	if a.record.Has(format.HasUndos) || a.undoable.Load() {
		return nil
	}
	if err := upgrade.Ensure(ctx, a.conn()); err != nil {
		return &work.PostponeError{Err: task.RetryAfter(raiseRetry, err)}
	}
	if err := a.save(ctx, &store.Report{Verb: store.ExpectUndo}); err != nil {
		return err
	}
	a.undoable.Store(true)
	return nil
}

// saveUndo sends a step with an undo until Redis has it or the lease is over, since nothing else knows of the step's
// effect. If the task has been ended from outside, Redis keeps the undo alone, and this returns an error.
func (a *Attempt) saveUndo(report *store.Report) error {
	ctx := a.claim.holder.store.Context()
	for try := 0; a.claim.lease.Held(); try++ {
		err := a.await(ctx, new(*report))
		if err == nil || errors.Is(err, errNotApplied) || errors.Is(err, conn.ErrTooLarge) || conn.IsScriptFailure(err) ||
			!conn.Sleep(ctx, backoff.Redis(try)) {
			return a.noteSaved(err)
		}
	}
	return a.checkHeld()
}

// LoadDecision implements work.Run.
func (a *Attempt) LoadDecision(ctx context.Context, name string) (value []byte, timedOut bool, err error) {
	if err := a.checkHeld(); err != nil {
		return nil, false, err
	}
	if value, timedOut, err = a.saved().FirstAnswer(ctx, name); timedOut || err != nil {
		return nil, timedOut, a.noteRead(err)
	}
	value, err = a.decryptSignal(name, value)
	return value, false, err
}
