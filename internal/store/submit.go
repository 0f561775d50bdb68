package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/gridrun-go/gridrun/internal/conn"
	"github.com/gridrun-go/gridrun/internal/crypt"
	"github.com/gridrun-go/gridrun/internal/format"
	"github.com/gridrun-go/gridrun/internal/routing"
	"github.com/gridrun-go/gridrun/internal/upgrade"
	"github.com/gridrun-go/gridrun/internal/work"
	"github.com/gridrun-go/gridrun/submission"
)

// Submission is work on its way into the store.
type Submission struct {
	Type    string
	Payload []byte
	Options *work.Options[submission.Event]
	Mailbox string        // that hears of its changes from the start, if any
	Token   string        // with which the submitter holds work that it does itself
	Lease   time.Duration // of that token

	ID      string // set by Place, and again by Submit if it merges into another
	Receipt        // set by Submit

	partition int
	anywhere  bool
}

// Receipt is the store's answer to a Submission.
type Receipt struct {
	Fate         Fate
	ExistingType string // of the submission that has the ID, if Fate is Duplicate
	MergedInto   string // the ID of the task that a debounced submit has merged into, if any
	Born         int64  // as in work.Ref
}

// Line returns the sequence key under which the submission is stored, if any.
func (sub *Submission) Line() string {
	if o := sub.Options; o.Key == "" && o.Policy.Debounce != nil {
		return o.Policy.Debounce.Key(sub.Type, o.Tenant)
	}
	return sub.Options.Key
}

// Place returns the place for which the submission is encrypted.
func (sub *Submission) Place() crypt.Place {
	if sub.Options.Policy.Debounce != nil {
		return crypt.Place{Owner: sub.ID, Scope: crypt.SameKey}
	}
	return crypt.Place{Owner: sub.ID}
}

// Origin returns a stored submission as it was before its first change.
func (sub *Submission) Origin() *Snapshot {
	lane := format.Lane{Type: sub.Type}
	if sub.Token != "" {
		lane.Role = format.RoleLocal
	}
	return &Snapshot{ID: sub.ID, taken: format.Millis(sub.Born / 1000), Record: &format.Record{
		State: format.Ready, Born: sub.Born, Lane: lane, Key: sub.Options.Key, Tenant: sub.Options.Tenant, Policy: sub.Options.Policy,
	}}
}

// Fate is what became of a Submission.
type Fate int

// The fates.
const (
	NotStored Fate = iota // it is surely not in Redis
	Uncertain             // it was sent, but no answer came
	Stored                // it is in Redis, perhaps merged into another
	Duplicate             // another submission has its ID
)

// submitCall is one call of Submit, whose submissions may travel in several batches.
type submitCall struct {
	done    chan struct{}
	several bool // it has more than one submission

	mu       sync.Mutex // guards the rest, and the submissions' fates
	left     int
	err      error
	returned bool
}

type pendingSubmit struct {
	*Submission
	call *submitCall

	key *crypt.Key // nil if it stays in the clear, or is encrypted already

	routes    *routing.Routes // that gave the record
	draftedAs string          // the ID for which the record and the body are encrypted
	record    format.Draft
	body      []byte
	refusal   error
}

func (p *pendingSubmit) Size() int {
	return len(p.record.Policy) + len(p.record.Key) + len(p.record.Tenant) + len(p.ID) + len(p.Payload)
}

// Submit stores submissions that Place has given their IDs. Those of one partition are stored in the order
// given. Its error is a *submission.StoreError.
func (s *Store) Submit(ctx context.Context, subs []*Submission) error {
	if len(subs) == 0 {
		return nil
	}
	if ctx.Err() != nil {
		return storeError(subs, ctx.Err())
	}
	if err := s.prepareFor(ctx, subs); err != nil {
		return storeError(subs, err)
	}
	call := &submitCall{done: make(chan struct{}), several: len(subs) > 1, left: len(subs)}
	s.enqueue(call, subs)
	select {
	case <-call.done:
	case <-ctx.Done():
	}

	call.mu.Lock()
	defer call.mu.Unlock()
	call.returned = true
	if call.err == nil && call.left > 0 {
		call.err = ctx.Err()
	}
	if call.err != nil {
		return storeError(subs, call.err)
	}
	return nil
}

// needsRaise reports whether the original release could not obey the submission.
func (sub *Submission) needsRaise() bool {
	policy := &sub.Options.Policy
	return sub.hasTenant() || policy.Debounce != nil || policy.Undoes != "" || crypt.IsEncrypted(sub.Payload)
}

func (p *pendingSubmit) needsRaise() bool { return p.key != nil || p.Submission.needsRaise() }

// isTimed reports whether storing the submission adds to a sorted set.
func (sub *Submission) isTimed() bool {
	o := sub.Options
	return o.Delay > 0 || !o.RunAt.IsZero() || sub.Token != "" || o.Policy.Deadline != 0 || o.Policy.Session != "" || o.Policy.Debounce != nil
}

// prepareFor checks the user's rights, and raises the namespace if one of the submissions needs that. It runs on the
// caller's goroutine, so that a refusal fails no other caller's share of a batch.
func (s *Store) prepareFor(ctx context.Context, subs []*Submission) error {
	need := conn.ToSubmit
	if slices.ContainsFunc(subs, (*Submission).hasTenant) {
		need = conn.ToSubmitInTurns
	} else if slices.ContainsFunc(subs, (*Submission).isTimed) {
		need = conn.ToSubmitTimed
	}
	if err := s.conn.Require(ctx, need); err != nil {
		return err
	}
	if s.conn.Keys().Current() == nil && !slices.ContainsFunc(subs, (*Submission).needsRaise) {
		return nil
	}
	return upgrade.Ensure(ctx, s.conn)
}

// enqueue gives each batcher its share of a call in one piece, so that the share can travel as one batch.
func (s *Store) enqueue(call *submitCall, subs []*Submission) {
	pending, items := make([]pendingSubmit, len(subs)), make([]*pendingSubmit, len(subs))
	for i, sub := range subs {
		pending[i] = pendingSubmit{Submission: sub, call: call, key: s.conn.Keys().Current()}
		items[i] = &pending[i]
		s.keepUntilConfirmed(&sub.Options.Policy)
	}
	const anywhere = -1
	batcherOf := func(item *pendingSubmit) int {
		if item.anywhere {
			return anywhere
		}
		return item.partition
	}
	eachGroup(items, batcherOf, func(n int, share []*pendingSubmit) {
		routeAll(share, s.Routes())
		if n == anywhere {
			s.anywhere.get(s.newAnywhereBatcher).Add(share...)
		} else {
			s.submits(n).Add(share...)
		}
	})
}

// eachGroup sorts items by their number, keeping their order within it, and visits each number's items.
func eachGroup(items []*pendingSubmit, number func(*pendingSubmit) int, visit func(int, []*pendingSubmit)) {
	slices.SortStableFunc(items, func(a, b *pendingSubmit) int { return number(a) - number(b) })
	for len(items) > 0 {
		first, n := number(items[0]), 1
		for n < len(items) && number(items[n]) == first {
			n++
		}
		visit(first, items[:n])
		items = items[n:]
	}
}

// depart reports whether the item should still be sent. Once a part of a call has failed the rest is dropped,
// so that no submission is stored without those before it.
func (p *pendingSubmit) depart() bool {
	p.call.mu.Lock()
	defer p.call.mu.Unlock()
	if p.call.returned || p.call.err != nil {
		p.call.countDown()
		return false
	}
	p.Fate = Uncertain
	return true
}

// stay undoes depart, for an item that was surely not stored.
func (p *pendingSubmit) stay() {
	p.call.mu.Lock()
	defer p.call.mu.Unlock()
	if !p.call.returned {
		p.Fate = NotStored
	}
}

func (p *pendingSubmit) arrive(receipt Receipt, err error) {
	p.call.mu.Lock()
	defer p.call.mu.Unlock()
	if p.call.returned {
		return
	}
	p.Receipt, p.ID = receipt, cmp.Or(receipt.MergedInto, p.ID)
	if p.call.err == nil {
		p.call.err = err
	}
	p.call.countDown()
}

func (c *submitCall) countDown() {
	if c.left--; c.left == 0 {
		close(c.done)
	}
}

func storeError(subs []*Submission, cause error) error {
	if cause == context.Canceled || cause == context.DeadlineExceeded { //nolint:errorlint // only the bare ones lack a prefix
		cause = fmt.Errorf("gridrun: submit: %w", cause)
	}
	err := &submission.StoreError{Err: cause}
	for _, sub := range subs {
		err.IDs = append(err.IDs, submission.ID(sub.ID))
		switch sub.Fate {
		case Uncertain:
			err.Uncertain = append(err.Uncertain, submission.ID(sub.ID))
		case Stored, Duplicate:
			err.Stored = append(err.Stored, submission.ID(sub.ID))
		case NotStored:
		}
	}
	return err
}

// keepUntilConfirmed lengthens a very short retention if replicas must confirm writes. A waiter then trusts no
// announcement and reads the result itself, so the result must still be there.
func (s *Store) keepUntilConfirmed(policy *format.Policy) {
	if s.conn.ConfirmsReplication() {
		policy.KeepAtLeast(3000)
	}
}
