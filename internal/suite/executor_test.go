package suite_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gridrun-go/gridrun/executor"
	"github.com/gridrun-go/gridrun/grid"
	"github.com/gridrun-go/gridrun/internal/gridtest"
	"github.com/gridrun-go/gridrun/session"
	"github.com/gridrun-go/gridrun/submission"
	"github.com/gridrun-go/gridrun/task"
)

func TestConcurrencyIsReachedAndNeverPassed(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
		const slots, tasks = 3, 30
		var running atomic.Int32
		started, release := make(chan struct{}, tasks), make(chan struct{}, tasks)
		ex := executor.NewGrid(g, executor.WithConcurrency(slots))
		executor.HandleNoResult(ex, func(context.Context, *task.Environment, chore) error {
			defer running.Add(-1)
			if n := running.Add(1); n > slots {
				t.Errorf("%d handlers run in %d slots", n, slots)
			}
			started <- struct{}{}
			<-release
			return nil
		})
		outs := submitAll(t, s, make([]chore, tasks))
		start(t, ex)
		defer close(release)

		for range slots {
			gridtest.Receive(t, started)
		}
		states := map[submission.State]int{}
		for _, out := range outs {
			states[status(t, out).State]++
		}
		wantEqual(t, "the number of claimed tasks", states[submission.StateExecuting], slots)
		for range tasks - slots {
			release <- struct{}{}
			gridtest.Receive(t, started)
		}
	})
}

func TestExecutorClaimsOnlyTheTypesThatItHandles(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
		unhandled := submit(t, s, echo{Text: "later"})
		ex := executor.NewGrid(g)
		executor.Handle(ex, runSquare)
		start(t, ex)
		for range 10 {
			result(t, submit(t, s, square{}))
		}
		if got := status(t, unhandled); got.State != submission.StateSubmitted || got.Executor != "" {
			t.Errorf("a task without a handler was touched: %+v", got)
		}

		executor.Handle(ex, runEcho)
		wantEqual(t, "the result", result(t, unhandled), "later")
	}, grid.WithPartitions(1), gridtest.NoPoll())
}

func TestEitherWakeUpOrPollIsEnough(t *testing.T) {
	t.Parallel()
	for name, options := range map[string][]grid.Option{
		"wake-ups alone": {gridtest.NoPoll()},
		"poll alone":     {gridtest.NoPubSub(), grid.WithPollInterval(50 * time.Millisecond), grid.WithPartitions(2)},
	} {
		t.Run(name, func(t *testing.T) {
			eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
				ex := executor.NewGrid(g)
				executor.HandleResumable(ex, func(_ context.Context, env *tallyEnv, _ tally) (int, error) {
					switch {
					case env.Attempt() == 1:
						return 0, errors.New("not yet")
					case !env.Resuming():
						env.State = 9
						return 0, env.Yield(10 * time.Millisecond)
					}
					return env.State, nil
				})
				start(t, ex)
				for range 5 { // after the first, the worker is idle when the task comes
					wantEqual(t, "the result", result(t, submit(t, s, tally{}, quickRetries)), 9)
				}
			}, options...)
		})
	}
}

func TestRenewalKeepsATaskPastItsLease(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
		const lease = 1500 * time.Millisecond
		var runs atomic.Int32
		for range 2 { // the idle one would take an expired lease over
			ex := executor.NewGrid(g, executor.WithLease(lease))
			executor.HandleNoResult(ex, func(ctx context.Context, _ *task.Environment, _ chore) error {
				if runs.Add(1) == 1 {
					select {
					case <-time.After(2 * lease):
					case <-ctx.Done():
					}
				}
				return context.Cause(ctx)
			})
			start(t, ex)
		}
		result(t, submit(t, s, chore{}))
		wantEqual(t, "the number of runs", runs.Load(), 1)
	}, grid.WithPartitions(1), grid.WithPollInterval(200*time.Millisecond))
}

func TestAFaultFailsTheAttemptAndNeverTheWorker(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		fault          func() error
		reason         submission.Reason
		message, stack string
		attempts       int
	}{
		"error":     {func() error { return errors.New("no luck") }, submission.ReasonError, "no luck", "", 2},
		"permanent": {func() error { return task.Permanent(errors.New("never")) }, submission.ReasonPermanent, "never", "", 1},
		"panic":     {explode, submission.ReasonPanic, "boom", ".explode(", 2},
		"Goexit":    {vanish, submission.ReasonPanic, "Goexit", ".vanish(", 2},
		"nil error": {func() error { return (*submission.Failure)(nil) }, submission.ReasonPanic, "Failure", "", 2},
	} {
		t.Run(name, func(t *testing.T) {
			eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
				ex := executor.NewGrid(g, executor.WithConcurrency(1)) // a leaked slot would stop it
				executor.HandleNoResult(ex, func(context.Context, *task.Environment, chore) error { return c.fault() })
				executor.Handle(ex, runSquare)
				start(t, ex)

				out := submit(t, s, chore{}, submission.WithMaxAttempts(2), quickRetries)
				f := failure(t, out)
				wantEqual(t, "the ID", f.ID, out.ID())
				wantEqual(t, "the reason", f.Reason, c.reason)
				wantEqual(t, "the last attempt", f.Attempt, c.attempts)
				wantMention(t, f.Message, c.message)
				wantMention(t, f.Stack, c.stack)
				wantEqual(t, "the number of errors", len(status(t, out).Errors), c.attempts)
				wantEqual(t, "the next task's result", result(t, submit(t, s, square{N: 4})), 16)
			}, grid.WithPartitions(1))
		})
	}
}

func explode() error { panic("boom") }

func vanish() error {
	runtime.Goexit()
	return nil
}

func TestLargeValuesAllArriveThoughAClaimStopsAtItsByteBound(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
		items := make([]echo, 8) // 6 MiB in one lane, where a claim takes 4
		for i := range items {
			items[i].Text = strings.Repeat(fmt.Sprint(i), i%2*(3<<19)+1)
		}
		outs := submitAll(t, s, items)
		var runs atomic.Int32
		together := make(chan struct{})
		ex := executor.NewGrid(g)
		executor.Handle(ex, func(ctx context.Context, _ *task.Environment, e echo) (string, error) {
			// No task ends until all run, so nothing but the cut claim can prompt the next.
			if int(runs.Add(1)) == len(items) {
				close(together)
			}
			select {
			case <-together:
			case <-ctx.Done():
			}
			return e.Text, nil
		})
		start(t, ex)
		for i, out := range outs {
			if got := result(t, out); got != items[i].Text {
				t.Errorf("item %d came back changed, with %d bytes of %d", i, len(got), len(items[i].Text))
			}
		}
		wantEqual(t, "the number of runs", int(runs.Load()), len(items))
	}, grid.WithPartitions(1), gridtest.NoPoll())
}

func TestRunEndsWhenItsGridIsClosed(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
		started, ended, stopped := make(chan struct{}), make(chan struct{}), make(chan error, 1)
		ex := executor.NewGrid(g)
		executor.HandleNoResult(ex, func(ctx context.Context, _ *task.Environment, _ chore) error {
			defer close(ended)
			close(started)
			<-ctx.Done()
			return ctx.Err()
		})
		go func() { stopped <- ex.Run(t.Context()) }()
		submit(t, s, chore{})
		gridtest.Receive(t, started)
		wantRefusal(t, ex.Run(patient(t)), nil, "already running")

		must(t, g.Close())
		wantRefusal(t, gridtest.Receive(t, stopped), grid.ErrClosed)
		gridtest.Receive(t, ended)
	})
}
