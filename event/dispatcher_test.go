package event_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/gridrun-go/gridrun/dispatcher"
	"github.com/gridrun-go/gridrun/event"
	"github.com/gridrun-go/gridrun/grid"
	"github.com/gridrun-go/gridrun/internal/gridtest"
	"github.com/gridrun-go/gridrun/session"
	"github.com/gridrun-go/gridrun/submission"
)

func (r *sendRig) session(g *grid.Grid, dispatchers ...dispatcher.Dispatcher) *session.ProcessingSession {
	r.t.Helper()
	s, err := session.New(g, session.WithDispatchers(dispatchers...))
	r.ok(err)
	r.t.Cleanup(func() { _ = s.Close() })
	return s
}

func (r *sendRig) submit(s *session.ProcessingSession, shard int, options ...submission.Option) *submission.Outcome[event.ID] {
	r.t.Helper()
	out, err := session.Submit(r.ctx, s, submission.Value[event.ID](7), append(options, submission.WithKey(r.keyIn(shard)))...)
	r.ok(err)
	return out
}

func TestDispatcherStoresValuesInOrderAndReturnsTheirIDs(t *testing.T) {
	t.Parallel()
	gridtest.Each(t, func(t *testing.T, b *gridtest.Backend) {
		g := b.Open()
		r := newSendRig(t, g)
		s := r.session(g, event.NewDispatcher(r.sender(), event.WithSource("shop")))
		var outs []*submission.Outcome[event.ID]
		for range 20 {
			outs = append(outs, r.submit(s, 3, submission.WithAttributes(map[string]string{"tenant": "a"})))
		}
		for i, out := range outs {
			id, err := out.Wait(r.ctx)
			r.ok(err)
			e := r.stored(3)[i]
			if id != (event.ID{Sender: e.Sender, Sequence: e.Number}) || e.Source != "shop" || e.Metadata["tenant"] != "a" {
				t.Errorf("submission %d gave %v, and is stored as %+v", i, id, e)
			}
		}
		r.wantEachOnce(20)
	})
}

func TestDispatcherPassesOtherWork(t *testing.T) {
	t.Parallel()
	gridtest.Each(t, func(t *testing.T, b *gridtest.Backend) {
		g := b.Open()
		r := newSendRig(t, g)
		passed := errors.New("passed")
		s := r.session(g, event.NewDispatcher(r.sender()),
			dispatcher.Func(func(context.Context, *dispatcher.Offer) dispatcher.Decision { return dispatcher.Abort(passed) }))
		if _, err := session.Submit(r.ctx, s, submission.Value[event.ID]("text")); !errors.Is(err, passed) {
			t.Errorf("a value of another type: %v", err)
		}
		if _, err := session.Submit(r.ctx, s, submission.Value[string](7)); !errors.Is(err, submission.ErrWrongType) {
			t.Errorf("a result of another type: %v", err)
		}
		r.wantEachOnce(0)
	})
}

func TestDispatcherSendsOneEventPerSubmissionID(t *testing.T) {
	t.Parallel()
	gridtest.Each(t, func(t *testing.T, b *gridtest.Backend) {
		g := b.Open()
		r := newSendRig(t, g)
		s := r.session(g, event.NewDispatcher(r.sender()))
		for range 2 {
			if id, err := r.submit(s, 0, submission.WithID("once")).Wait(r.ctx); err != nil || id.Sequence != 1 {
				t.Fatalf("got %v, %v", id, err)
			}
		}
		r.wantEachOnce(1)
	})
}

func TestDispatchedOutcomeWaitsForItsOwnEventAlone(t *testing.T) {
	t.Parallel()
	gridtest.Each(t, func(t *testing.T, b *gridtest.Backend) {
		g := b.Open()
		r := newSendRig(t, g, event.WithMaxBacklog(1))
		s := r.session(g, event.NewDispatcher(r.sender()))
		r.submit(s, 0)
		capped := r.submit(s, 0)
		_, err := r.submit(s, 1).Wait(r.ctx)
		r.ok(err)
		if id, err := capped.Wait(r.briefly()); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("an event that is not stored gave %v, %v", id, err)
		}
		r.ok(r.raw.SetCap(r.ctx, 0))
		_, err = capped.Wait(r.ctx)
		r.ok(err)
		r.wantEachOnce(3)
	})
}

func TestDispatchedOutcomeFailsWithItsSender(t *testing.T) {
	t.Parallel()
	gridtest.Each(t, func(t *testing.T, b *gridtest.Backend) {
		g := b.Open(senderPatience(200*time.Millisecond, time.Minute))
		r := newSendRig(t, g, event.WithMaxBacklog(1))
		sender := r.sender()
		s := r.session(g, event.NewDispatcher(sender))
		_, err := r.submit(s, 0).Wait(r.ctx)
		r.ok(err)
		capped := r.submit(s, 0)
		r.wantUnconfirmed(sender.Close(), event.ErrSenderClosed, 2)
		for want, out := range map[string]*submission.Outcome[event.ID]{"may not be stored": capped, "the sender is closed": r.submit(s, 1)} {
			_, err := out.Wait(r.ctx)
			if _, failed := errors.AsType[*submission.Failure](err); !failed || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want a failure that says %q", err, want)
			}
		}
	})
}
