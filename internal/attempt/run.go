package attempt

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/gridrun-go/gridrun/internal/codec"
	"github.com/gridrun-go/gridrun/internal/conn"
	"github.com/gridrun-go/gridrun/internal/crypt"
	"github.com/gridrun-go/gridrun/internal/format"
	"github.com/gridrun-go/gridrun/internal/store"
	"github.com/gridrun-go/gridrun/internal/work"
	"github.com/gridrun-go/gridrun/task"
)

// Info implements work.Run.
func (a *Attempt) Info() *work.Info { return &a.info }

// Values implements work.Run.
func (a *Attempt) Values() codec.Values { return a.conn().Values() }

// Draining implements work.Run.
func (a *Attempt) Draining() <-chan struct{} { return a.claim.holder.Draining }

// Checkpoint implements work.Run.
func (a *Attempt) Checkpoint(ctx context.Context, state []byte) error {
	if err := a.save(ctx, &store.Report{Verb: store.Checkpoint, Data: a.encrypt(crypt.Checkpoint, state)}); err != nil {
		return err
	}
	a.countAdvance(state)
	return nil
}

// LoadChildren implements work.Run.
func (a *Attempt) LoadChildren(ctx context.Context, group string) ([]work.Child, error) {
	if err := a.checkHeld(); err != nil || !a.record.Has(format.HasChildren) {
		return nil, err
	}
	children, err := a.saved().Children(ctx, group)
	err = a.noteRead(err)
	for i, child := range children {
		if child.Err != nil {
			continue
		}
		if children[i].Result, err = a.decrypt(fmt.Sprintf("the result of child %q", child.ID), crypt.At(crypt.Result, child.ID), child.Result); err != nil {
			return nil, err
		}
	}
	return children, err
}

// LoadSignal implements work.Run. It tells of a timeout once, so that a second wait begins afresh.
func (a *Attempt) LoadSignal(ctx context.Context, name string, n int) (value []byte, timedOut bool, err error) {
	if err := a.checkHeld(); err != nil {
		return nil, false, err
	}
	if value, timedOut, err = a.saved().Signal(ctx, name, n); err != nil {
		return nil, false, a.noteRead(err)
	} else if !timedOut {
		value, err = a.decryptSignal(name, value)
		return value, false, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	wait := work.SignalWait{Name: name, N: n}
	if a.timedOut == nil {
		a.timedOut = map[work.SignalWait]bool{}
	}
	timedOut, a.timedOut[wait] = !a.timedOut[wait], true
	return nil, timedOut, nil
}

func (a *Attempt) saved() *store.Saved {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.reader == nil {
		a.reader = a.claim.holder.store.Saved(a.info.ID, a.claim.token)
	}
	return a.reader
}

// save stores a report and waits for the answer.
func (a *Attempt) save(ctx context.Context, report *store.Report) error {
	if err := a.checkHeld(); err != nil {
		return err
	}
	// The run's own context ending is no reason to stop: that is when a last checkpoint is worth most.
	if a.ctx.Err() != nil {
		ctx = context.WithoutCancel(ctx)
	}
	return a.noteSaved(a.await(ctx, report))
}

// noteSaved returns what the answer to a checkpoint or a step means for the handler.
func (a *Attempt) noteSaved(answer error) error {
	switch err := answer; {
	case errors.Is(err, errNotApplied):
		a.cancel(task.ErrLeaseLost)
		return task.ErrLeaseLost
	case errors.Is(err, conn.ErrTooLarge):
		return &work.PermanentError{Err: err, Encoding: true}
	case err != nil:
		return err
	}
	a.restartTimeout()
	return nil
}

// noteRead ends a run that a read has found to have lost its task.
func (a *Attempt) noteRead(err error) error {
	if errors.Is(err, store.ErrNotHeld) {
		return a.noteSaved(errNotApplied)
	}
	return err
}

var errNotApplied = errors.New("gridrun: the report was not applied")

// await sends a report after which the run goes on, and returns its answer.
func (a *Attempt) await(ctx context.Context, report *store.Report) error {
	answer := make(chan error, 1)
	report.Answer = func(applied bool, err error) {
		if err == nil && !applied {
			err = errNotApplied
		}
		answer <- err
	}
	if !a.sendUnlessEnded(report) {
		return errNotApplied
	}
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case err := <-answer:
		return err
	}
}

func (a *Attempt) sendUnlessEnded(report *store.Report) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.ended {
		a.send(report)
	}
	return !a.ended
}

// countAdvance forgives a task its lost workers once this run has saved two new things. One is not
// enough: a task that counts its runs in its state and then crashes would never fail.
// state is nil for a step.
func (a *Attempt) countAdvance(state []byte) {
	if a.record.Recoveries == 0 {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if state != nil {
		if bytes.Equal(state, a.lastState) {
			return
		}
		a.lastState = state
	}
	if a.advances++; a.advances == 2 && !a.ended {
		a.send(&store.Report{Verb: store.Advanced, Answer: func(applied bool, _ error) {
			if applied && a.Cleared != nil {
				a.Cleared()
			}
		}})
	}
}
