package store

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"sync"

	"github.com/gridrun-go/gridrun/internal/conn"
	"github.com/gridrun-go/gridrun/internal/work"
	"github.com/gridrun-go/gridrun/submission"
)

var submitScript = script("submit")

// Submission is work on its way into the store.
type Submission struct {
	Type    string
	Payload []byte
	Options *work.Options[submission.Event]
	Mailbox string // that hears of its changes from the start, if any

	ID      string // set by Place
	Receipt        // set by Submit

	partition int
	anywhere  bool
}

// Receipt is the store's answer to a Submission.
type Receipt struct {
	Fate         Fate
	ExistingType string // of the submission that has the ID, if Fate is Duplicate
	Born         int64  // as in work.Ref
}

// Origin returns a stored submission as it was before its first change.
func (sub *Submission) Origin() *Snapshot {
	return &Snapshot{ID: sub.ID, taken: work.Millis(sub.Born / 1000), Record: &Record{
		state: stateReady, Born: sub.Born, Lane: Lane{Type: sub.Type}, Policy: sub.Options.Policy,
	}}
}

// Fate is what became of a Submission.
type Fate int

// The fates.
const (
	NotStored Fate = iota
	Uncertain
	Stored
	Duplicate
)

// submitCall is one call of Submit, whose submissions may travel in several batches.
type submitCall struct {
	done chan struct{}

	mu       sync.Mutex // guards the rest, and the submissions' fates
	left     int
	err      error
	returned bool
}

type pendingSubmit struct {
	*Submission
	call  *submitCall
	start string
}

func (p *pendingSubmit) Size() int { return len(p.start) + len(p.ID) + len(p.Payload) }

// Submit stores placed submissions; those of one partition in the order given. Its error is a
// *submission.StoreError.
func (s *Store) Submit(ctx context.Context, subs []*Submission) error {
	if len(subs) == 0 {
		return nil
	}
	if ctx.Err() != nil {
		return storeError(subs, ctx.Err())
	}
	call := &submitCall{done: make(chan struct{}), left: len(subs)}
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

func (s *Store) enqueue(call *submitCall, subs []*Submission) {
	const anywhere = -1
	routes := map[int][]*pendingSubmit{}
	for _, sub := range subs {
		route := sub.partition
		if sub.anywhere {
			route = anywhere
		}
		routes[route] = append(routes[route], &pendingSubmit{Submission: sub, call: call, start: sub.start()})
	}
	for route, items := range routes {
		if route == anywhere {
			s.anywhere.Add(items...)
		} else {
			s.partitions[route].submits.Add(items...)
		}
	}
}

// start returns the submit script's first argument for sub.
func (sub *Submission) start() string {
	o := sub.Options
	due := "+0"
	switch {
	case !o.RunAt.IsZero():
		due = strconv.FormatInt(max(o.RunAt.UnixMilli()+1, 0), 10) // rounded up, so never early
	case o.Delay > 0:
		due = "+" + strconv.FormatInt(int64(work.MillisOf(o.Delay)), 10)
	}
	marks := ""
	if len(sub.Payload) >= largePayload {
		marks = markLarge
	}
	var policy []byte
	if !reflect.ValueOf(&o.Policy).Elem().IsZero() {
		policy, _ = json.Marshal(&o.Policy) // numbers and checked strings always encode
	}
	lane := Lane{Priority: o.Priority, Type: sub.Type}
	return due + " " + newRecord(marks, sub.Mailbox, "", lane.String(), "", string(policy))
}

func (s *Store) sendSubmits(w *conn.Writer, partition int, items []*pendingSubmit) {
	sent := items[:0]
	args := make([]any, 0, 3*len(items))
	var starts repeater
	for _, item := range items {
		if item.depart() {
			sent = append(sent, item)
			args = append(args, starts.next(item.start), escape(item.ID), item.Payload)
		}
	}
	if len(sent) == 0 {
		return
	}
	reply, err := s.write(s.ctx, w, partition, submitScript, args...)
	answers := splitWords(reply)
	now, _ := strconv.ParseInt(answers[0], 10, 64)
	for i, item := range sent {
		switch {
		case err != nil && conn.Uncertain(err):
			item.arrive(Receipt{Fate: Uncertain}, err)
		case err != nil:
			item.arrive(Receipt{Fate: NotStored}, err)
		case answers[1+i] == "+":
			item.arrive(Receipt{Fate: Stored, Born: now}, nil)
		default:
			submitted, laneText, _ := strings.Cut(answers[1+i], ",")
			born, _ := strconv.ParseInt(submitted, 10, 64)
			lane, err := parseLane(laneText)
			item.arrive(Receipt{Fate: Duplicate, Born: born, ExistingType: lane.Type}, err)
		}
	}
}

// depart reports whether the item should still be sent. Nothing follows a part of its call that
// failed, which keeps what is stored free of gaps.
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

func (p *pendingSubmit) arrive(receipt Receipt, err error) {
	p.call.mu.Lock()
	defer p.call.mu.Unlock()
	if p.call.returned {
		return
	}
	p.Receipt = receipt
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
