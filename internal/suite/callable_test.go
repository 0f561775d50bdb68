package suite_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"testing"
	"time"

	"github.com/gridrun-go/gridrun/dispatcher"
	"github.com/gridrun-go/gridrun/grid"
	"github.com/gridrun-go/gridrun/internal/gridtest"
	"github.com/gridrun-go/gridrun/session"
	"github.com/gridrun-go/gridrun/submission"
)

// callableUntilEnded reports its start as nil, and then why its context ended.
func callableUntilEnded(news chan<- error) submission.Work[struct{}] {
	return submission.FuncNoResult(func(ctx context.Context) error {
		news <- nil
		<-ctx.Done()
		news <- context.Cause(ctx)
		return ctx.Err()
	})
}

func TestCallableGivesItsResultErrorOrPanic(t *testing.T) {
	eachGrid(t, func(t *testing.T, _ *grid.Grid, s *session.ProcessingSession) {
		wantEqual(t, "the result", result(t, submit(t, s, submission.Func(func(context.Context) (int, error) { return 7, nil }))), 7)
		result(t, submit(t, s, submission.FuncNoResult(func(context.Context) error { return nil })))
		for reason, fn := range map[submission.Reason]func(context.Context) error{
			submission.ReasonError: func(context.Context) error { return errors.New("boom") },
			submission.ReasonPanic: func(context.Context) error { panic("boom") },
		} {
			f := failure(t, submit(t, s, submission.FuncNoResult(fn)))
			wantEqual(t, "the reason", f.Reason, reason)
			wantEqual(t, "the attempt", f.Attempt, 1)
			wantMention(t, f.Message, "boom")
		}
	})
}

func TestCallablePoolIsBounded(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, _ *session.ProcessingSession) {
		s := newSession(t, g, session.WithDispatchers(dispatcher.NewCallable(dispatcher.WithPoolSize(2), dispatcher.WithPoolBacklog(1))))
		news := make(chan error, 8)
		first := submit(t, s, callableUntilEnded(news))
		submit(t, s, callableUntilEnded(news))
		must(t, gridtest.Receive(t, news))
		must(t, gridtest.Receive(t, news))
		third := submit(t, s, submission.Func(func(context.Context) (int, error) { return 3, nil }))

		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		_, err := session.Submit(ctx, s, callableUntilEnded(news))
		wantRefusal(t, err, context.DeadlineExceeded)
		wantEqual(t, "the state with the pool full", status(t, third).State, submission.StateSubmitted)
		must(t, first.Cancel(patient(t)))
		wantEqual(t, "the result", result(t, third), 3)
	})
}

func TestAnotherSessionListensToAndCancelsACallable(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
		news, events := make(chan error, 2), make(chan submission.Event, 8)
		out := submit(t, s, callableUntilEnded(news))
		must(t, gridtest.Receive(t, news))
		awaitState(t, out, submission.StateExecuting)
		attached, err := session.AttachAny[struct{}](patient(t), newSession(t, g), out.ID())
		must(t, err)
		must(t, attached.Listen(patient(t), func(e submission.Event) { events <- e }))
		wantEqual(t, "the first state heard", gridtest.Receive(t, events).Status.State, submission.StateExecuting)
		must(t, attached.Cancel(patient(t)))
		wantEqual(t, "the next event", gridtest.Receive(t, events).Kind, submission.EventCancelled)
		wantRefusal(t, gridtest.Receive(t, news), submission.ErrCancelled)
		_, err = out.Wait(patient(t))
		wantRefusal(t, err, submission.ErrCancelled)
	})
}

func TestCallableFailsWhenItsSessionCloses(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
		news := make(chan error, 2)
		out := submit(t, s, callableUntilEnded(news))
		must(t, gridtest.Receive(t, news))
		must(t, s.Close())
		attached, err := session.AttachAny[struct{}](patient(t), newSession(t, g), out.ID())
		must(t, err)
		wantMention(t, failure(t, attached).Message, "closed")
	})
}

var callableHost = role("callable-host", func() {
	ctx := context.Background()
	g, err := grid.Open(ctx, os.Getenv("REDIS_URL"))
	if err != nil {
		log.Panic(err)
	}
	s, err := session.New(g, session.WithLease(time.Second), session.WithDispatchers(dispatcher.NewCallable(dispatcher.WithPoolSize(1))))
	if err != nil {
		log.Panic(err)
	}
	news := make(chan error)
	for _, id := range []string{"running", "waiting"} {
		if _, err := session.Submit(ctx, s, callableUntilEnded(news), submission.WithID(id)); err != nil {
			log.Panic(err)
		}
		if id == "running" {
			fmt.Println("started:", <-news)
		}
	}
	fmt.Println("ready")
	log.Panic(<-news)
})

func TestCallablesFailWhenTheirProcessIsKilled(t *testing.T) {
	t.Parallel()
	url := gridtest.StartRedis(t).URL()
	s := newSession(t, gridtest.Open(t, url, grid.WithPollInterval(200*time.Millisecond)))
	host := gridtest.StartProcess(t, callableHost, map[string]string{"REDIS_URL": url})
	wantEqual(t, "the output", gridtest.Receive(t, host.Lines()), "started: <nil>")
	wantEqual(t, "the output", gridtest.Receive(t, host.Lines()), "ready")
	host.Kill()
	for _, id := range []submission.ID{"running", "waiting"} {
		out, err := session.AttachAny[struct{}](patient(t), s, id)
		must(t, err)
		f := failure(t, out)
		wantEqual(t, "the reason", f.Reason, submission.ReasonWorkerLost)
		wantMention(t, f.Message, "process")
	}
}
