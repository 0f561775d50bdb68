package executor

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gridrun-go/gridrun/internal/attempt"
	"github.com/gridrun-go/gridrun/internal/store"
	"github.com/gridrun-go/gridrun/task"
)

// maxStopWait bounds each of the last two steps of a drain: for handlers to notice that their
// contexts have ended, and for Redis to take the last reports.
const maxStopWait = 4 * time.Second

var errStopped = errors.New("gridrun: the executor has stopped")

// worker is one call of Run.
type worker struct {
	core     *core
	store    *store.Store
	holder   *attempt.Holder
	board    *board
	sweeper  *sweeper
	draining chan struct{}
	mistake  chan error

	changed   chan struct{} // a slot is free, or the board has news
	running   atomic.Int64  // handlers
	unsettled atomic.Int64  // claimed tasks whose ends are not stored yet
	suspects  atomic.Int64  // tasks that may kill their worker, claimed or being claimed
}

func newWorker(ctx context.Context, c *core) *worker {
	w := &worker{
		core: c, store: store.New(c.conn), board: newBoard(c.config.weights),
		draining: make(chan struct{}), mistake: make(chan error, 1), changed: make(chan struct{}, 1),
	}
	w.sweeper = newSweeper(w.store, w.found)
	w.holder = attempt.NewHolder(ctx, w.store, attempt.Config{
		Name: attempt.NewName(), Lease: c.config.lease, Grace: c.config.grace, Draining: w.draining,
	})
	return w
}

func (w *worker) run(ctx context.Context) error {
	defer w.holder.Close()
	defer w.store.Close(errStopped)

	hints := w.store.Subscribe(store.Hints{
		Ready: w.found, Due: w.sweeper.sweepIn,
		Connected: func(partition int) { w.sweeper.sweepIn(partition, 0) },
	})
	taking, stopTaking := context.WithCancel(ctx)
	var loops sync.WaitGroup
	defer loops.Wait()
	loops.Go(func() { w.sweeper.run(taking) })
	claimed := make(chan struct{})
	loops.Go(func() {
		defer close(claimed)
		newClaimer(w).run(taking)
	})

	var err error
	select {
	case <-ctx.Done():
	case err = <-w.mistake:
	case <-w.store.Context().Done():
		err = context.Cause(w.store.Context())
	}
	stopTaking()
	hints.Close()
	close(w.draining)
	<-claimed
	w.drain()
	return err
}

func (w *worker) fail(err error) {
	select {
	case w.mistake <- err:
	default:
	}
}

func (w *worker) signal() {
	select {
	case w.changed <- struct{}{}:
	default:
	}
}

func (w *worker) found(partition int, lane store.Lane) {
	if w.core.handlerFor(lane) != nil {
		w.board.add(partition, lane)
		w.signal()
	}
}

func (w *worker) drain() {
	stopWait := min(w.core.config.lease, maxStopWait)
	if w.awaitSettled(w.core.config.grace) {
		return
	}
	w.holder.Interrupt(task.ErrShutdown)
	if w.awaitSettled(stopWait) {
		return
	}
	w.holder.Abandon()
	if !w.awaitSettled(stopWait) {
		w.core.conn.Logger().Warn("gridrun: stopped without storing how some tasks ended; they run again when their leases run out",
			"tasks", w.unsettled.Load())
	}
}

// awaitSettled reports whether the end of every claimed task was stored within d.
func (w *worker) awaitSettled(d time.Duration) bool {
	timeout := time.After(d)
	for w.unsettled.Load() > 0 {
		select {
		case <-w.changed:
		case <-timeout:
			return false
		case <-w.store.Context().Done():
			return false
		}
	}
	return true
}
