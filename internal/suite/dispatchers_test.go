package suite_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gridrun-go/gridrun/dispatcher"
	"github.com/gridrun-go/gridrun/grid"
	"github.com/gridrun-go/gridrun/internal/gridtest"
	"github.com/gridrun-go/gridrun/session"
	"github.com/gridrun-go/gridrun/submission"
)

func dispatcherThatAnswers(decision dispatcher.Decision) dispatcher.Func {
	return func(context.Context, *dispatcher.Offer) dispatcher.Decision { return decision }
}

func dispatcherAcceptance(text string) dispatcher.Decision {
	return dispatcher.Accept(func(context.Context) (string, error) { return text, nil })
}

// dispatcherCounts gives accepted/offered for each dispatcher.
func dispatcherCounts(s *session.ProcessingSession) string {
	var counts []string
	for _, stats := range s.Dispatchers().Stats() {
		counts = append(counts, fmt.Sprintf("%d/%d", stats.Accepted, stats.Offered))
	}
	return strings.Join(counts, " ")
}

func TestChainGoesOnToTheFirstDispatcherThatAccepts(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, _ *session.ProcessingSession) {
		s := newSession(t, g, session.WithDispatchers(
			dispatcherThatAnswers(dispatcher.Pass()), dispatcherThatAnswers(dispatcher.RetryLater(time.Hour)),
			dispatcherThatAnswers(dispatcherAcceptance("third")), dispatcherThatAnswers(dispatcherAcceptance("fourth"))))
		wantEqual(t, "the result", result(t, submit(t, s, echo{})), "third")
		wantEqual(t, "the counts", dispatcherCounts(s), "0/1 0/1 1/1 0/0")
	})
}

func TestWorkIsOfferedAgainAfterTheShortestDelay(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, _ *session.ProcessingSession) {
		const delay = 20 * time.Millisecond
		var offers []time.Time
		never := dispatcherThatAnswers(dispatcher.RetryLater(time.Hour))
		s := newSession(t, g, session.WithDispatchers(never, dispatcher.Func(func(context.Context, *dispatcher.Offer) dispatcher.Decision {
			if offers = append(offers, time.Now()); len(offers) < 3 {
				return dispatcher.RetryLater(delay)
			}
			return dispatcherAcceptance("at last")
		}), never))
		wantEqual(t, "the result", result(t, submit(t, s, echo{})), "at last")
		wantEqual(t, "the counts", dispatcherCounts(s), "0/3 1/3 0/2")
		if took := offers[2].Sub(offers[0]); took < 2*delay {
			t.Errorf("three offers took only %v", took)
		}
	})
}

func TestOffersEndWithTheCallersContextOrTheSession(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, _ *session.ProcessingSession) {
		s := newSession(t, g, session.WithDispatchers(dispatcherThatAnswers(dispatcher.RetryLater(time.Hour))))
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		defer cancel()
		_, err := session.Submit(ctx, s, echo{})
		wantRefusal(t, err, context.DeadlineExceeded)

		before, ended := dispatcherCounts(s), make(chan error, 1)
		go func() {
			_, err := session.Submit(t.Context(), s, echo{})
			ended <- err
		}()
		gridtest.Eventually(t, "an offer", func() bool { return dispatcherCounts(s) != before })
		must(t, s.Close())
		wantRefusal(t, gridtest.Receive(t, ended), submission.ErrSessionClosed)
	})
}

func TestAFaultOrAnAbortRefusesOnlyThatSubmission(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, _ *session.ProcessingSession) {
		errQuota := errors.New("over quota")
		s := newSession(t, g, session.WithDispatchers(dispatcher.Func(func(_ context.Context, offer *dispatcher.Offer) dispatcher.Decision {
			switch offer.ID() {
			case "abort":
				return dispatcher.Abort(errQuota)
			case "panic":
				panic("boom")
			case "nil-error":
				return dispatcher.Abort(nil)
			case "nil-func":
				return dispatcher.Accept[int](nil)
			case "wrong-result":
				return dispatcherAcceptance("no number")
			}
			return dispatcher.Pass()
		}), dispatcher.NewTask()))
		for id, mention := range map[submission.ID]string{"abort": "over quota", "panic": "boom", "nil-error": "Abort", "nil-func": "nil", "wrong-result": "string"} {
			_, err := session.Submit(patient(t), s, square{}, submission.WithID(id))
			if err == nil {
				t.Fatalf("%s: Submit succeeded", id)
			}
			wantMention(t, strings.ToLower(err.Error()), strings.ToLower(mention))
			wantEqual(t, "wrapping the abort's error", errors.Is(err, errQuota), id == "abort")
			exists, err := s.Exists(patient(t), id)
			must(t, err)
			wantEqual(t, string(id)+" being stored", exists, false)
		}
		wantEqual(t, "the next dispatcher's offers", s.Dispatchers().Stats()[1].Offered, 0)
		startSquares(t, g)
		wantEqual(t, "the next result", result(t, submit(t, s, square{N: 3})), 9)
	})
}

func TestAnyValueGoesToADispatcherRegisteredLater(t *testing.T) {
	type invoice struct{ Cents int }
	eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
		_, err := session.Submit(patient(t), s, submission.Value[string](invoice{}))
		wantRefusal(t, err, submission.ErrNotAccepted, "invoice")
		wantRefusal(t, s.Dispatchers().Register(nil), nil, "nil")
		must(t, s.Dispatchers().Register(dispatcher.Func(func(_ context.Context, offer *dispatcher.Offer) dispatcher.Decision {
			return dispatcherAcceptance(fmt.Sprint(offer.Work(), offer.Attributes()))
		})))
		out := submit(t, s, submission.Value[string](invoice{7}), submission.WithAttributes(map[string]string{"to": "eu"}))
		attached, err := session.AttachAny[string](patient(t), newSession(t, g), out.ID())
		must(t, err)
		wantEqual(t, "the result", result(t, attached), "{7} map[to:eu]")
		wantEqual(t, "the counts", dispatcherCounts(s), "0/2 0/2 1/1")
	})
}

func TestCountsStayExactWhileDispatchersAreRegistered(t *testing.T) {
	eachGrid(t, func(t *testing.T, _ *grid.Grid, s *session.ProcessingSession) {
		var wg sync.WaitGroup
		for range 20 {
			wg.Go(func() {
				_, err := session.Submit(t.Context(), s, square{})
				if err := errors.Join(err, s.Dispatchers().Register(dispatcherThatAnswers(dispatcher.Pass()))); err != nil {
					t.Error(err)
				}
			})
		}
		wg.Wait()
		wantEqual(t, "the counts", dispatcherCounts(s), "20/20"+strings.Repeat(" 0/0", 21))
	})
}

func TestLoggingDispatcherPassesAndHidesPayloadsUnlessAsked(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, _ *session.ProcessingSession) {
		var plain, full bytes.Buffer
		s := newSession(t, g, session.WithDispatchers(
			dispatcher.NewLogging(slog.New(slog.NewTextHandler(&plain, nil))),
			dispatcher.NewLogging(slog.New(slog.NewTextHandler(&full, nil)), dispatcher.WithLoggedPayloads(), dispatcher.WithLogLevel(slog.LevelWarn))))
		_, err := session.Submit(patient(t), s, echo{Text: "private"}, submission.WithID("e1"))
		wantRefusal(t, err, submission.ErrNotAccepted, "echo")
		wantMention(t, plain.String(), "level=INFO", "type=echo", "id=e1")
		wantEqual(t, "logging the payload unasked", strings.Contains(plain.String(), "private"), false)
		wantMention(t, full.String(), "level=WARN", "private")
	})
}
