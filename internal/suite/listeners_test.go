package suite_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gridrun-go/gridrun/executor"
	"github.com/gridrun-go/gridrun/grid"
	"github.com/gridrun-go/gridrun/internal/gridtest"
	"github.com/gridrun-go/gridrun/session"
	"github.com/gridrun-go/gridrun/submission"
	"github.com/gridrun-go/gridrun/task"
)

// listenerLog keeps the events that a listener hears.
type listenerLog chan submission.Event

func newListenerLog() listenerLog { return make(listenerLog, 1000) }

func (l listenerLog) hear(e submission.Event) { l <- e }

// want checks the kinds of the next events, and returns the last.
func (l listenerLog) want(t *testing.T, kinds ...submission.EventKind) (last submission.Event) {
	t.Helper()
	for i, kind := range kinds {
		if last = gridtest.Receive(t, l); last.Kind != kind {
			t.Fatalf("event %d of %v is %+v", i, kinds, last)
		}
	}
	return last
}

// wantNoMore closes s, which would give a listener that is still attached another final event.
func (l listenerLog) wantNoMore(t *testing.T, s *session.ProcessingSession) {
	t.Helper()
	must(t, s.Close())
	select {
	case e := <-l:
		t.Errorf("after the final event came %+v", e)
	case <-time.After(20 * time.Millisecond):
	}
}

func TestListenersHearEveryChangeInOrder(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
		first, later := newListenerLog(), newListenerLog()
		out := submit(t, s, tally{}, submission.WithListener(first.hear), quickRetries)
		other := newSession(t, g)
		attached, err := session.Attach[tally](patient(t), other, out.ID())
		must(t, err)
		must(t, attached.Listen(patient(t), later.hear))
		later.want(t, submission.EventStatus)

		startTally(t, g, func(_ context.Context, env *tallyEnv) (int, error) {
			switch {
			case env.Attempt() == 1:
				return 0, errors.New("once")
			case !env.Resuming():
				return 0, env.Yield(time.Millisecond)
			}
			return 1, nil
		})
		for _, log := range []listenerLog{first, later} {
			log.want(t, submission.EventStarted, submission.EventRetrying, submission.EventStarted, submission.EventSuspended, submission.EventResumed)
			done := log.want(t, submission.EventDone)
			wantEqual(t, "the state", done.Status.State, submission.StateDone)
			must(t, done.Err)
		}
		first.wantNoMore(t, s)
		later.wantNoMore(t, other)
	}, gridtest.NoPoll())
}

func TestProgressOnlyMovesForwardAndReachesItsLastReport(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
		const total = 500
		startTally(t, g, func(ctx context.Context, env *tallyEnv) (int, error) {
			for n := range total {
				env.ReportProgress(n+1, total, "")
			}
			<-ctx.Done()
			return 0, ctx.Err()
		})
		log := newListenerLog()
		out := submit(t, s, tally{}, submission.WithListener(log.hear))
		log.want(t, submission.EventStarted)
		for done := 0; done < total; {
			next := log.want(t, submission.EventProgress).Status.Progress.Done
			if next <= done {
				t.Fatalf("progress went from %d to %d", done, next)
			}
			done = next
		}
		must(t, out.Cancel(patient(t)))
		wantRefusal(t, log.want(t, submission.EventCancelled).Err, submission.ErrCancelled)
	}, gridtest.NoPoll())
}

func TestALateListenerHearsTheEndingOnce(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
		startTally(t, g, func(_ context.Context, env *tallyEnv) (int, error) {
			if env.ID() == "failed" {
				return 0, task.Permanent(errors.New("no"))
			}
			return 1, nil
		})
		done, failed := submit(t, s, tally{}), submit(t, s, tally{}, submission.WithID("failed"))
		cancelled := submit(t, s, tally{}, submission.WithDelay(time.Hour))
		result(t, done)
		wantEqual(t, "the reason", failure(t, failed).Reason, submission.ReasonPermanent)
		must(t, cancelled.Cancel(patient(t)))
		log := newListenerLog()
		for kind, out := range map[submission.EventKind]*submission.Outcome[int]{
			submission.EventDone: done, submission.EventFailed: failed, submission.EventCancelled: cancelled,
		} {
			must(t, out.Listen(patient(t), log.hear))
			_, err := out.Wait(patient(t))
			wantEqual(t, "the event's error", fmt.Sprint(log.want(t, kind).Err), fmt.Sprint(err))
		}
		log.wantNoMore(t, s)
	}, gridtest.NoPoll())
}

func TestTheFinalEventArrivesWithoutPubSub(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
		log := newListenerLog()
		out := submit(t, s, chore{}, submission.WithListener(log.hear))
		must(t, newSession(t, g).Cancel(patient(t), out.ID()))
		log.want(t, submission.EventCancelled)
		log.wantNoMore(t, s)
	}, gridtest.NoPubSub(), grid.WithPollInterval(50*time.Millisecond))
}

func TestTheFinalEventOutlastsADroppedConnection(t *testing.T) {
	t.Parallel()
	server := gridtest.StartRedis(t)
	proxy := gridtest.NewProxy(t, server.Addr())
	s := newSession(t, gridtest.Open(t, proxy.URL(), gridtest.NoPoll()))
	log := newListenerLog()
	out := submit(t, s, square{N: 3}, submission.WithListener(log.hear))
	proxy.Down()

	direct := gridtest.Open(t, server.URL())
	startSquares(t, direct)
	attached, err := session.Attach[square](patient(t), newSession(t, direct), out.ID())
	must(t, err)
	result(t, attached)
	proxy.Up()
	log.want(t, submission.EventDone)
	log.wantNoMore(t, s)
}

func TestASlowOrPanickingListenerHoldsUpNoOther(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
		startSquares(t, g)
		slow, panicking, sound := newListenerLog(), newListenerLog(), newListenerLog()
		held, release := context.WithCancel(t.Context())
		defer release()
		out := submit(t, s, square{N: 3},
			submission.WithListener(func(e submission.Event) { <-held.Done(); slow.hear(e) }),
			submission.WithListener(func(e submission.Event) { panicking.hear(e); panic("boom") }),
			submission.WithListener(sound.hear))
		sound.want(t, submission.EventStarted, submission.EventDone)
		panicking.want(t, submission.EventStarted, submission.EventDone)
		wantEqual(t, "the result", result(t, out), 9)
		release()
		slow.want(t, submission.EventStarted, submission.EventDone)
	}, gridtest.NoPoll())
}

func TestALargeResultReachesAWaiterWithoutThePoll(t *testing.T) {
	t.Parallel()
	for name, keep := range map[string]time.Duration{"kept": time.Hour, "not kept": 0} {
		t.Run(name, func(t *testing.T) {
			eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
				text := strings.Repeat("x", 100<<10)
				out := submit(t, s, echo{Text: text}, submission.WithRetention(keep))
				waited := waitInBackground(patient(t), t, out)
				// The second read comes after the waiter's own.
				for range 2 {
					log := newListenerLog()
					must(t, out.Listen(patient(t), log.hear))
					log.want(t, submission.EventStatus)
				}
				ex := executor.NewGrid(g)
				executor.Handle(ex, runEcho)
				start(t, ex)
				must(t, gridtest.Receive(t, waited))
				wantEqual(t, "that the result is whole", result(t, out) == text, true)
			}, gridtest.NoPoll())
		})
	}
}
