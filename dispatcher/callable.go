package dispatcher

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/gridrun-go/gridrun/internal/work"
)

const fullPoolDelay = 10 * time.Millisecond

// CallableOption adjusts the callable dispatcher.
type CallableOption func(*callableDispatcher)

// WithPoolSize sets how many functions run at once; the default is 16.
func WithPoolSize(n int) CallableOption {
	return func(d *callableDispatcher) { d.size = n }
}

// WithPoolBacklog sets how many functions may wait for the pool before the dispatcher answers
// RetryLater; the default is 10,000. Submits that are under way together can go past it.
func WithPoolBacklog(n int) CallableOption {
	return func(d *callableDispatcher) { d.backlog = n }
}

type callableDispatcher struct {
	size, backlog int
	pool          work.Pool
}

// NewCallable returns the dispatcher that accepts a submission.Func, to run it in a bounded pool in
// this process, and passes all other work. With an option out of range, it aborts every function.
func NewCallable(options ...CallableOption) Dispatcher {
	d := &callableDispatcher{size: 16, backlog: 10_000}
	for _, option := range options {
		option(d)
	}
	d.pool.Slots = semaphore.NewWeighted(int64(d.size))
	return d
}

func (d *callableDispatcher) Dispatch(_ context.Context, offer *Offer) Decision {
	switch content := offer.content(); {
	case content.Kind != work.KindFunc:
		return Pass()
	case d.size < 1 || d.backlog < 0:
		return Abort(fmt.Errorf("gridrun: WithPoolSize needs at least 1 and WithPoolBacklog at least 0, not %d and %d", d.size, d.backlog))
	case d.pool.Load.Load()-int64(d.size) >= int64(d.backlog):
		return RetryLater(fullPoolDelay)
	default:
		return decide(work.Answer{Verdict: work.Accept, Local: &work.Local{Call: content.Call, Result: content.Result, Pool: &d.pool}})
	}
}
