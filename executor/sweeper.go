package executor

import (
	"context"
	"sync"
	"time"

	"github.com/gridrun-go/gridrun/internal/conn"
	"github.com/gridrun-go/gridrun/internal/store"
)

// minSweepGap lets timers that fall due close together share one sweep.
const minSweepGap = 10 * time.Millisecond

// sweeper does each partition's upkeep when some is due, and at every poll. A sweep also finds the
// ready lanes, which covers any hint that was lost.
type sweeper struct {
	store  *store.Store
	found  func(partition int, lane store.Lane)
	alarms []*alarm
}

func newSweeper(s *store.Store, found func(partition int, lane store.Lane)) *sweeper {
	sw := &sweeper{store: s, found: found, alarms: make([]*alarm, s.Conn().Partitions())}
	for p := range sw.alarms {
		sw.alarms[p] = &alarm{timer: time.NewTimer(0), at: time.Now()}
	}
	return sw
}

// sweepIn brings a partition's next sweep forward to within d.
func (sw *sweeper) sweepIn(partition int, d time.Duration) { sw.alarms[partition].ringWithin(d) }

func (sw *sweeper) sweepAll() {
	for partition := range sw.alarms {
		sw.sweepIn(partition, 0)
	}
}

// run gives each partition a goroutine, so that a shard which is down delays no other.
func (sw *sweeper) run(ctx context.Context) {
	outages := newOutages(sw.store.Conn().NewOutage("looking for work"))
	var running sync.WaitGroup
	for partition, alarm := range sw.alarms {
		running.Go(func() {
			for failures := 0; alarm.wait(ctx); {
				survey, err := sw.store.Upkeep(ctx, partition)
				outages.observe(partition, err)
				if err != nil {
					alarm.ringWithin(conn.Backoff(failures))
					failures++
					continue
				}
				failures = 0
				for _, lane := range survey.Ready {
					sw.found(partition, lane)
				}
				alarm.ringWithin(sw.pause(survey))
			}
		})
	}
	running.Wait()
}

func (sw *sweeper) pause(survey store.Survey) time.Duration {
	poll := sw.store.Conn().PollInterval()
	if survey.Next < 0 {
		return poll
	}
	return min(max(survey.Next, minSweepGap), poll)
}

// outages is one outage that lasts while any partition fails.
type outages struct {
	mu      sync.Mutex
	outage  *conn.Outage
	failing map[int]bool
}

func newOutages(outage *conn.Outage) *outages {
	return &outages{outage: outage, failing: map[int]bool{}}
}

func (o *outages) observe(partition int, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if err != nil {
		o.failing[partition] = true
	} else if delete(o.failing, partition); len(o.failing) > 0 {
		return
	}
	o.outage.Observe(err)
}

// alarm is a timer that can only be brought forward.
type alarm struct {
	mu    sync.Mutex
	timer *time.Timer
	at    time.Time // zero while it is not set
}

func (a *alarm) ringWithin(d time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if at := time.Now().Add(d); a.at.IsZero() || at.Before(a.at) {
		a.at = at
		a.timer.Reset(d)
	}
}

// wait returns false once ctx has ended.
func (a *alarm) wait(ctx context.Context) bool {
	select {
	case <-ctx.Done():
	case <-a.timer.C:
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.at = time.Time{}
	return ctx.Err() == nil
}
