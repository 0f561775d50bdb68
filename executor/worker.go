package executor

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gridrun-go/gridrun/internal/attempt"
	"github.com/gridrun-go/gridrun/internal/conn"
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
	outage   *conn.Outage
	draining chan struct{}
	mistake  chan error

	changed   chan struct{} // a slot is free, or the board has news
	running   atomic.Int64  // handlers
	unsettled atomic.Int64  // claimed tasks whose ends are not stored yet
	suspect   atomic.Bool   // one of those is a suspect
}

func newWorker(ctx context.Context, c *core) *worker {
	w := &worker{
		core: c, store: store.New(c.conn), board: newBoard(c.config.weights), outage: c.conn.NewOutage("claiming tasks"),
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
		w.claimLoop(taking)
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

// free returns how many more tasks the worker may claim. A slot is free when its handler returns, so
// that claiming and storing results overlap; results that Redis is slow to take hold claims back.
func (w *worker) free() int {
	slots := int64(w.core.config.concurrency)
	return int(min(slots-w.running.Load(), slots-max(w.unsettled.Load()-slots, 0)))
}

func (w *worker) claimLoop(ctx context.Context) {
	for ctx.Err() == nil {
		if free := w.free(); free > 0 {
			if next, ok := w.board.take(free, !w.suspect.Load()); ok {
				w.claim(ctx, next)
				continue
			}
		}
		select {
		case <-ctx.Done():
		case <-w.changed:
		}
	}
}

// claim outlasts ctx: tasks whose claim is cut short would wait out its lease.
func (w *worker) claim(ctx context.Context, next pick) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), min(w.core.config.lease, maxStopWait))
	defer cancel()
	attempts, more, err := w.holder.Claim(ctx, next.partition, next.lane, next.most)
	if w.outage.Observe(err); err != nil {
		// The partition comes back on the board when a sweep reaches it.
		w.board.dropPartition(next.partition)
		w.sweeper.sweepIn(next.partition, conn.Backoff(5))
		return
	}
	if more {
		w.board.add(next.partition, next.lane)
	}
	w.board.charge(next.lane.Queue, len(attempts))
	w.start(attempts, next.lane)
}

func (w *worker) start(attempts []*attempt.Attempt, lane store.Lane) {
	handler := w.core.handlerFor(lane)
	w.running.Add(int64(len(attempts)))
	w.unsettled.Add(int64(len(attempts)))
	settled := func() {
		if lane.Suspect {
			w.suspect.Store(false)
		}
		w.unsettled.Add(-1)
		w.signal()
	}
	for _, a := range attempts {
		if lane.Suspect {
			w.suspect.Store(true)
		}
		a.Settled = settled
		go func() {
			defer w.signal()
			defer w.running.Add(-1)
			a.Execute(handler)
		}()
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
	w.awaitSettled(stopWait)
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
