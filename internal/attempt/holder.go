// Package attempt runs submissions under leases: it ends a run's context when the run loses its
// right to go on, and stores what the run reports and how it ends.
package attempt

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gridrun-go/gridrun/internal/conn"
	"github.com/gridrun-go/gridrun/internal/conn/pubsub"
	"github.com/gridrun-go/gridrun/internal/format"
	"github.com/gridrun-go/gridrun/internal/lease"
	"github.com/gridrun-go/gridrun/internal/permits"
	"github.com/gridrun-go/gridrun/internal/store"
	"github.com/gridrun-go/gridrun/internal/tenants"
	"github.com/gridrun-go/gridrun/submission"
	"github.com/gridrun-go/gridrun/task"
)

// DefaultGrace is the default of Config.Grace.
const DefaultGrace = 20 * time.Second

// Config describes a Holder.
type Config struct {
	Name  string
	Lease time.Duration
	// Grace is how long a run may ignore its timeout before it is ended without it.
	Grace    time.Duration
	Draining <-chan struct{}
	// The rest is for a worker.
	Address format.Address
	Carrier Carrier
}

// A Carrier sends results to Redis together with claims.
type Carrier interface {
	// Carry reports whether it has taken over the result of a task that was claimed at the given time.
	// moreFollow says that other tasks of that claim are still running.
	Carry(partition int, result *store.Report, claimed time.Time, moreFollow bool) bool
}

// Holder holds the claims of one executor or session.
type Holder struct {
	Config
	store     *store.Store
	permits   *permits.Client
	throttler *tenants.Throttler
	base      context.Context // gives runs their values, but not their end
	keeper    *lease.Keeper
	revokes   pubsub.Subscription
	raising   *conn.Outage
	outage    *conn.Outage

	mu       sync.Mutex
	claims   map[string]*claim
	stopping bool          // runs are being interrupted, so those that begin now are too
	idle     chan struct{} // closed when the last claim goes, if someone waits for that
}

// claim is the attempts under one lease.
type claim struct {
	holder    *Holder
	partition int
	token     string
	asked     time.Time
	answered  time.Time
	permitted time.Time // when its permits were last asked for or renewed; guarded by holder.mu
	lease     *lease.Lease
	running   atomic.Int64 // attempts that have not ended

	// Guarded by holder.mu.
	attempts  []*Attempt
	unsettled int
	revoked   map[string]error // heard of before the claim's own reply
}

// NewHolder starts a Holder. Runs inherit the values of ctx.
func NewHolder(ctx context.Context, s *store.Store, config Config) *Holder {
	h := &Holder{
		Config: config, store: s, permits: permits.New(s.Conn(), config.Address), base: context.WithoutCancel(ctx),
		outage: s.Conn().NewOutage("renewing leases"), claims: map[string]*claim{},
	}
	h.raising = s.Conn().NewOutage("raising the format for batches by key")
	h.throttler = tenants.NewThrottler(s.Context(), s.Conn())
	h.keeper = lease.NewKeeper(s.Context(), config.Lease, s.Conn().PollInterval(), h.renew)
	h.revokes = s.Subscribe(store.Hints{Revoked: h.revoke})
	return h
}

// Close stops renewing leases, and waits for the permits that are being given back. A worker closes its
// store first, since the answer to a report can give back one more.
func (h *Holder) Close() {
	h.revokes.Close()
	h.keeper.Close()
	h.permits.Wait()
}

// Hold makes a submission that has an ID the holder's own from the moment it is stored. The caller submits it, then
// calls begin, which returns nil unless it was stored. The run inherits the values of ctx.
func (h *Holder) Hold(ctx context.Context, sub *store.Submission) (begin func() *Attempt) {
	c := h.expect(h.store.PartitionOf(sub.ID))
	sub.Token, sub.Lease = c.token, h.Lease
	return func() *Attempt {
		if sub.Fate != store.Stored {
			c.begin(ctx, nil, nil)
			return nil
		}
		return c.begin(context.WithoutCancel(ctx), []store.Claimed{{ID: sub.ID, Record: sub.Origin().Record, Born: sub.Born, Tenant: sub.Options.Tenant}}, nil)[0]
	}
}

// forget needs h.mu.
func (h *Holder) forget(c *claim) {
	if delete(h.claims, c.token); len(h.claims) == 0 && h.idle != nil {
		close(h.idle)
		h.idle = nil
	}
}

// expect registers a claim before it is asked for, since a revocation can overtake the reply.
func (h *Holder) expect(partition int) *claim {
	c := &claim{holder: h, partition: partition, token: store.NewToken(h.Name), asked: time.Now()}
	c.permitted = c.asked
	h.mu.Lock()
	defer h.mu.Unlock()
	h.claims[c.token] = c
	return c
}

func (c *claim) begin(base context.Context, tasks []store.Claimed, held [][]permits.Permit) []*Attempt {
	h := c.holder
	c.answered = time.Now()
	attempts := make([]*Attempt, len(tasks))
	for i, claimed := range tasks {
		if attempts[i] = newAttempt(base, c, claimed); held != nil {
			attempts[i].permits = held[i]
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(attempts) == 0 {
		h.forget(c)
		return nil
	}
	c.attempts, c.unsettled = slices.Clone(attempts), len(attempts)
	c.running.Store(int64(len(attempts)))
	c.lease = h.keeper.Hold(c.partition, c.token, c.asked, c.lose)
	if h.stopping {
		for _, a := range attempts {
			a.cancel(task.ErrShutdown)
		}
	}
	for id, cause := range c.revoked {
		c.interrupt(id, cause)
	}
	return attempts
}

// extend adds attempts to a claim, and reports false if that is over.
func (c *claim) extend(attempts []*Attempt) bool {
	h := c.holder
	h.mu.Lock()
	defer h.mu.Unlock()
	if c.unsettled == 0 {
		return false
	}
	c.attempts, c.unsettled = append(c.attempts, attempts...), c.unsettled+len(attempts)
	c.running.Add(int64(len(attempts)))
	for _, a := range attempts {
		if h.stopping {
			a.cancel(task.ErrShutdown)
		}
	}
	return true
}

func (c *claim) lose() {
	c.holder.mu.Lock()
	attempts := slices.Clone(c.attempts)
	c.holder.mu.Unlock()
	for _, a := range attempts {
		if a != nil {
			a.cancel(task.ErrLeaseLost)
		}
	}
}

// settle forgets an attempt, so that a long run of the same claim does not keep its payload alive.
func (c *claim) settle(a *Attempt) {
	h := c.holder
	h.mu.Lock()
	defer h.mu.Unlock()
	c.attempts[slices.Index(c.attempts, a)] = nil
	if c.unsettled--; c.unsettled == 0 {
		c.lease.Release()
		h.forget(c)
	}
}

func (c *claim) interrupt(id string, cause error) {
	for _, a := range c.attempts {
		if a != nil && a.info.ID == id {
			a.cancel(cause)
		}
	}
}

func (h *Holder) revoke(token, id, reason string) {
	cause := task.ErrLeaseLost
	switch reason {
	case string(submission.StateCancelled):
		cause = submission.ErrCancelled
	case string(submission.ReasonDeadline):
		cause = task.ErrDeadline
	case string(submission.ReasonHoldLimit):
		cause = task.ErrHoldLimit
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	switch c := h.claims[token]; {
	case c == nil:
	case c.lease != nil:
		c.interrupt(id, cause)
	case c.revoked == nil:
		c.revoked = map[string]error{id: cause}
	default:
		c.revoked[id] = cause
	}
}
