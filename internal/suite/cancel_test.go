package suite_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/gridrun-go/gridrun/executor"
	"github.com/gridrun-go/gridrun/grid"
	"github.com/gridrun-go/gridrun/internal/gridtest"
	"github.com/gridrun-go/gridrun/session"
	"github.com/gridrun-go/gridrun/submission"
	"github.com/gridrun-go/gridrun/task"
)

// cancelStates are the states that a submission can be cancelled in, by the name that parkIn takes.
var cancelStates = map[string]submission.State{
	"ready":     submission.StateSubmitted,
	"delayed":   submission.StateSubmitted,
	"executing": submission.StateExecuting,
	"suspended": submission.StateSuspended,
	"retrying":  submission.StateRetrying,
}

// parkingHandler is the handler that parkIn needs. It reports why each running handler's context ended.
func parkingHandler(causes chan<- error) func(context.Context, *tallyEnv, tally) (int, error) {
	return func(ctx context.Context, env *tallyEnv, _ tally) (int, error) {
		switch env.Attributes()["park"] {
		case "suspended":
			return 0, env.Yield(time.Hour)
		case "retrying":
			return 0, task.RetryAfter(time.Hour, errors.New("later"))
		}
		env.ReportProgress(0, 1, "parked")
		<-ctx.Done()
		causes <- context.Cause(ctx)
		return 1, nil
	}
}

func startParking(t *testing.T, g *grid.Grid) <-chan error {
	causes := make(chan error, 10)
	ex := executor.NewGrid(g)
	executor.HandleResumable(ex, parkingHandler(causes))
	start(t, ex)
	return causes
}

// parkIn submits a task that stays in one of cancelStates.
func parkIn(t *testing.T, s *session.ProcessingSession, name string, options ...submission.Option) *submission.Outcome[int] {
	t.Helper()
	options = append(slices.Clip(options), submission.WithAttributes(map[string]string{"park": name}))
	switch name {
	case "ready":
		options = append(options, submission.WithQueue("unserved"))
	case "delayed":
		options = append(options, submission.WithDelay(time.Hour))
	}
	out := submit(t, s, tally{}, options...)
	awaitState(t, out, cancelStates[name])
	if name == "executing" {
		gridtest.Eventually(t, "the handler to start", func() bool { return status(t, out).Progress.Message == "parked" })
	}
	return out
}

func TestCancelIsFinalInEveryState(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
		causes := startParking(t, g)
		other := newSession(t, g)
		for name := range cancelStates {
			out := parkIn(t, s, name)
			waited := waitInBackground(patient(t), t, out)
			must(t, other.Cancel(patient(t), out.ID()))
			wantRefusal(t, gridtest.Receive(t, waited), submission.ErrCancelled)
			if name == "executing" {
				wantRefusal(t, gridtest.Receive(t, causes), submission.ErrCancelled)
			}
			must(t, out.Cancel(patient(t)))
			got := status(t, out)
			if got.State != submission.StateCancelled || got.Waiting != "" || !got.DueAt.IsZero() || got.FinishedAt.IsZero() {
				t.Errorf("cancelled while %s, the status is %+v", name, got)
			}
		}
		wantRefusal(t, s.Cancel(patient(t), "unknown"), submission.ErrNotFound, "unknown")
	}, gridtest.NoPoll())
}

func TestCancelledTasksNeitherStartNorStoreAResult(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
		waiting := submit(t, s, square{N: 1})
		must(t, waiting.Cancel(patient(t)))
		started := make(chan int, 2)
		ex := executor.NewGrid(g)
		executor.Handle(ex, func(ctx context.Context, _ *task.Environment, sq square) (int, error) {
			started <- sq.N
			<-ctx.Done()
			return 1, nil
		})
		stop := start(t, ex)
		running := submit(t, s, square{N: 2})
		wantEqual(t, "the task that started", gridtest.Receive(t, started), 2)
		must(t, running.Cancel(patient(t)))
		stop()
		wantEqual(t, "further starts", len(started), 0)
		wantEqual(t, "the state", status(t, running).State, submission.StateCancelled)
	})
}

func TestCancelReachesAHandlerWithoutPubSub(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
		started, cause := make(chan struct{}), make(chan error, 1)
		ex := executor.NewGrid(g, executor.WithLease(3*time.Second))
		executor.HandleNoResult(ex, func(ctx context.Context, _ *task.Environment, _ chore) error {
			close(started)
			<-ctx.Done()
			cause <- context.Cause(ctx)
			return nil
		})
		start(t, ex)
		out := submit(t, s, chore{})
		gridtest.Receive(t, started)
		must(t, out.Cancel(patient(t)))
		wantRefusal(t, gridtest.Receive(t, cause), submission.ErrCancelled)
	}, gridtest.NoPubSub(), grid.WithPollInterval(100*time.Millisecond), grid.WithPartitions(2))
}

func TestCancelLeavesAnEndingAsItIs(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
		startSquares(t, g)
		startTally(t, g, func(context.Context, *tallyEnv) (int, error) { return 0, task.Permanent(errors.New("no")) })
		done, failed := submit(t, s, square{N: 3}), submit(t, s, tally{})
		awaitState(t, done, submission.StateDone)
		awaitState(t, failed, submission.StateFailed)
		must(t, done.Cancel(patient(t)))
		must(t, failed.Cancel(patient(t)))
		wantEqual(t, "the result", result(t, done), 9)
		wantEqual(t, "the reason", failure(t, failed).Reason, submission.ReasonPermanent)
	})
}
