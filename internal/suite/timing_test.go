package suite_test

import (
	"context"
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

func TestDelayedTasksStartWithoutThePollAndNeverEarly(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
		started := make(chan time.Time, 1)
		startTally(t, g, func(context.Context, *tallyEnv) (int, error) {
			started <- time.Now()
			return 0, nil
		})
		far := submit(t, s, tally{}, submission.WithDelay(time.Hour))
		const delay = 40 * time.Millisecond
		for n := range 10 {
			due := time.Now().Add(delay)
			option := submission.WithDelay(delay)
			if n%2 == 0 {
				option = submission.WithRunAt(due)
			}
			submit(t, s, tally{}, option)
			late := gridtest.Receive(t, started).Sub(due)
			t.Logf("task %d started %v after it was due", n, late)
			if late < 0 {
				t.Errorf("task %d started %v early", n, -late)
			}
		}
		got := status(t, far)
		wantEqual(t, "what it waits for", got.Waiting, submission.WaitingForTime)
		wantEqual(t, "the delay", got.DueAt.Sub(got.SubmittedAt).Round(time.Second), time.Hour)
		result(t, submit(t, s, tally{}, submission.WithRunAt(time.Now().Add(-time.Hour))))
	}, gridtest.NoPoll())
}

func TestRoundingNeverShortensADelay(t *testing.T) {
	eachGrid(t, func(t *testing.T, _ *grid.Grid, s *session.ProcessingSession) {
		for range 100 {
			earliest := time.Now().Add(time.Hour)
			if due := status(t, submit(t, s, chore{}, submission.WithDelay(time.Hour))).DueAt; due.Before(earliest) {
				t.Fatalf("the task is due %v before its delay is over", earliest.Sub(due))
			}
		}
	})
}

func TestUrgentTasksOvertakeABacklog(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
		const backlog, urgent, allowed = 10_000, 100, 500
		submitAll(t, s, make([]square, backlog))
		held, release := context.WithCancel(t.Context())
		defer release()
		var ordinary, overtaking atomic.Int64
		ahead := make(chan int64, 1)
		ex := executor.NewGrid(g)
		executor.Handle(ex, func(_ context.Context, _ *task.Environment, sq square) (int, error) {
			if sq.N == 0 {
				ordinary.Add(1)
			} else if overtaking.Add(1) == urgent {
				ahead <- ordinary.Load()
			}
			<-held.Done()
			return 0, nil
		})
		start(t, ex)
		gridtest.Eventually(t, "the backlog to start", func() bool { return ordinary.Load() > 0 })
		for range urgent {
			submit(t, s, square{N: 1}, submission.WithPriority(10))
		}
		release()
		if n := gridtest.Receive(t, ahead); n >= allowed {
			t.Errorf("%d ordinary tasks started before the last urgent one, want under %d", n, allowed)
		}
	})
}

func TestTimeoutFailsOnlyTheAttempt(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
		causes := startParking(t, g)
		out := submit(t, s, tally{}, submission.WithTimeout(30*time.Millisecond))
		wantRefusal(t, gridtest.Receive(t, causes), task.ErrTimeout)
		must(t, out.Cancel(patient(t)))

		ex := executor.NewGrid(g)
		executor.HandleNoResult(ex, func(ctx context.Context, _ *task.Environment, _ chore) error {
			<-ctx.Done()
			return ctx.Err()
		})
		start(t, ex)
		f := failure(t, submit(t, s, chore{}, submission.WithTimeout(30*time.Millisecond), submission.WithMaxAttempts(2), quickRetries))
		wantEqual(t, "the reason", f.Reason, submission.ReasonTimeout)
		wantEqual(t, "the last attempt", f.Attempt, 2)
	})
}

func TestACheckpointRestartsTheTimeout(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
		const timeout = time.Second
		startTally(t, g, func(ctx context.Context, env *tallyEnv) (int, error) {
			time.Sleep(timeout / 10)
			saved := time.Now()
			if err := env.Checkpoint(ctx); err != nil {
				return 0, err
			}
			<-ctx.Done()
			if lasted := time.Since(saved); lasted < timeout {
				t.Errorf("the attempt lasted %v after its checkpoint, want %v", lasted, timeout)
			}
			return 0, ctx.Err()
		})
		f := failure(t, submit(t, s, tally{}, submission.WithTimeout(timeout), submission.WithMaxAttempts(1)))
		wantEqual(t, "the reason", f.Reason, submission.ReasonTimeout)
	})
}

func TestAHandlerThatIgnoresItsTimeoutLosesItsTaskButKeepsItsSlot(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
		held, release := context.WithCancel(t.Context())
		defer release()
		ex := executor.NewGrid(g, executor.WithConcurrency(1), executor.WithGracePeriod(30*time.Millisecond))
		executor.HandleResumable(ex, func(context.Context, *tallyEnv, tally) (int, error) {
			<-held.Done()
			return 1, nil
		})
		executor.Handle(ex, runSquare)
		start(t, ex)
		stuck := submit(t, s, tally{}, submission.WithTimeout(30*time.Millisecond), quickRetries)
		gridtest.Eventually(t, "the attempt to fail", func() bool { return len(status(t, stuck).Errors) > 0 })
		wantEqual(t, "the reason", status(t, stuck).Errors[0].Reason, submission.ReasonTimeout)

		behind := submit(t, s, square{N: 3})
		startTally(t, g, func(context.Context, *tallyEnv) (int, error) { return 2, nil })
		wantEqual(t, "the other worker's result", result(t, stuck), 2)
		wantEqual(t, "the state of the task behind", status(t, behind).State, submission.StateSubmitted)
		release()
		wantEqual(t, "the result of the task behind", result(t, behind), 9)
	})
}

func TestTheDeadlineFailsASubmissionInEveryState(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
		causes := startParking(t, g)
		deadline := time.Now().Add(3 * time.Second)
		outs := map[string]*submission.Outcome[int]{}
		for name := range cancelStates {
			outs[name] = parkIn(t, s, name, submission.WithDeadline(deadline))
		}
		for name, out := range outs {
			f := failure(t, out)
			wantEqual(t, "the reason while "+name, f.Reason, submission.ReasonDeadline)
			if f.At.Before(deadline.Truncate(time.Millisecond)) {
				t.Errorf("while %s it failed %v early", name, deadline.Sub(f.At))
			}
		}
		wantRefusal(t, gridtest.Receive(t, causes), task.ErrDeadline)
	}, gridtest.NoPoll())
}

func TestTheDeadlinePassesWithNoWorker(t *testing.T) {
	eachGrid(t, func(t *testing.T, _ *grid.Grid, s *session.ProcessingSession) {
		out := submit(t, s, chore{}, submission.WithDeadline(time.Now().Add(100*time.Millisecond)))
		wantEqual(t, "the reason", failure(t, out).Reason, submission.ReasonDeadline)
	}, grid.WithPollInterval(50*time.Millisecond))
}
