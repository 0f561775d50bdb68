package conn

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"
)

// Outage logs a run of failures once at its start and once at its end. It is safe for concurrent use.
type Outage struct {
	logger *slog.Logger
	what   string
	since  atomic.Pointer[time.Time] // nil while all is well
}

// NewOutage returns an Outage for an activity, named as in "claiming tasks".
func (c *Conn) NewOutage(what string) *Outage {
	return &Outage{logger: c.cfg.Logger.With("namespace", c.cfg.Namespace), what: what}
}

// Observe takes the result of one try. Errors that come of shutting down count as neither failure nor success.
func (o *Outage) Observe(err error) {
	since := o.since.Load()
	switch {
	case err == nil:
		if since != nil && o.since.CompareAndSwap(since, nil) {
			o.logger.Info("gridrun: "+o.what+" works again", "after", time.Since(*since).Round(time.Millisecond))
		}
	case errors.Is(err, ErrClosed), errors.Is(err, context.Canceled):
	case since == nil && o.since.CompareAndSwap(nil, new(time.Now())):
		o.logger.Warn("gridrun: "+o.what+" failed; retrying", "error", err)
	}
}

// Outages is one Outage that lasts while any of several sources, such as partitions, fails.
type Outages struct {
	mu      sync.Mutex
	outage  *Outage
	failing map[int]bool
}

// NewOutages is NewOutage for several sources.
func (c *Conn) NewOutages(what string) *Outages {
	return &Outages{outage: c.NewOutage(what), failing: map[int]bool{}}
}

// Observe takes the result of one try.
func (o *Outages) Observe(source int, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if err != nil && !errors.Is(err, context.Canceled) {
		o.failing[source] = true
	} else if delete(o.failing, source); len(o.failing) > 0 {
		return
	}
	o.outage.Observe(err)
}

// Forget is for a source that is no longer tried. It keeps no outage going, and ends none.
func (o *Outages) Forget(source int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.failing, source)
}
