package suite_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/gridrun-go/gridrun/grid"
	"github.com/gridrun-go/gridrun/internal/gridtest"
	"github.com/gridrun-go/gridrun/session"
	"github.com/gridrun-go/gridrun/submission"
	"github.com/gridrun-go/gridrun/task"
)

const (
	signalledNumber task.Signal[int] = "a number, 100%"
	signalledOther  task.Signal[int] = "other"
)

// startSignalWaiter runs tally to return 1000 times its runs plus the value of signalledNumber.
func startSignalWaiter(t *testing.T, g *grid.Grid, timeout time.Duration) {
	startTally(t, g, func(ctx context.Context, env *tallyEnv) (int, error) {
		env.State++
		n, err := signalledNumber.Wait(ctx, env, timeout)
		return 1000*env.State + n, err
	})
}

func TestOnlyTheAwaitedSignalWakesATask(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
		startSignalWaiter(t, g, time.Hour)
		out := submit(t, s, tally{})
		awaitState(t, out, submission.StateSuspended)
		sender := newSession(t, g)
		must(t, session.Signal(patient(t), sender, out.ID(), signalledOther, 1))
		wantEqual(t, "the state", status(t, out).State, submission.StateSuspended)
		must(t, session.Signal(patient(t), sender, out.ID(), signalledNumber, 7))
		wantEqual(t, "the result", result(t, out), 2007)
		wantEqual(t, "the attempt", status(t, out).Attempt, 1)
		must(t, out.Discard(patient(t)))
		awaitFamilyGone(t, g)
	}, gridtest.NoPoll())
}

func TestASignalSentBeforeTheWaitIsKept(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
		out := submit(t, s, tally{})
		must(t, session.Signal(patient(t), s, out.ID(), signalledNumber, 0))
		must(t, session.Signal(patient(t), s, out.ID(), signalledNumber, 8))
		startSignalWaiter(t, g, 0)
		wantEqual(t, "the result", result(t, out), 1000)
	}, gridtest.NoPoll())
}

func TestASignalBetweenTheLookAndTheYieldIsNotMissed(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
		startTally(t, g, func(ctx context.Context, env *tallyEnv) (int, error) {
			n, err := signalledNumber.Wait(ctx, env, 0)
			if !env.Resuming() {
				wantEqual(t, "the sender's error", session.Signal(ctx, s, env.ID(), signalledNumber, 7), nil)
			}
			return n, err
		})
		wantEqual(t, "the result", result(t, submit(t, s, tally{})), 7)
	}, gridtest.NoPoll())
}

func TestAWaitForASignalTimesOutAndCanBeginAgain(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
		const timeout = 50 * time.Millisecond
		startTally(t, g, func(ctx context.Context, env *tallyEnv) (int, error) {
			for {
				if _, err := signalledNumber.Wait(ctx, env, timeout); !errors.Is(err, task.ErrSignalTimeout) {
					return 0, err
				}
				if env.State++; env.State == 3 {
					return env.Attempt(), nil
				}
			}
		})
		out := submit(t, s, tally{})
		wantEqual(t, "the attempt", result(t, out), 1)
		if waited := status(t, out).Waited; waited < 3*timeout {
			t.Errorf("three timeouts of %v passed in %v", timeout, waited)
		}
		must(t, out.Discard(patient(t)))
		awaitFamilyGone(t, g)
	}, gridtest.NoPoll())
}

// signalDigits sends 1 to 5 to a task that makes a number of the signals it gets, up to the first 0.
func signalDigits(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
	startTally(t, g, func(ctx context.Context, env *tallyEnv) (number int, err error) {
		for n := 0; ; n++ {
			digit, err := signalledNumber.WaitNth(ctx, env, n, 0)
			if err != nil || digit == 0 {
				return number, err
			}
			number = 10*number + digit
		}
	})
	out := submit(t, s, tally{})
	for _, digit := range []int{1, 2, 3, 4, 5, 0} {
		must(t, session.Signal(patient(t), s, out.ID(), signalledNumber, digit))
	}
	wantEqual(t, "the number", result(t, out), 12345)
}

func TestSignalsOfOneNameKeepTheirOrder(t *testing.T) { eachGrid(t, signalDigits, gridtest.NoPoll()) }

func TestLostRepliesNeitherLoseNorDoubleASignal(t *testing.T) {
	t.Parallel()
	for _, script := range []string{"signal", "read_signal"} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			proxy := gridtest.NewProxy(t, gridtest.StartRedis(t).Addr())
			replayDrop(t, proxy, script, replayEveryOtherTry())
			g := gridtest.Open(t, proxy.URL(), grid.WithPartitions(1), gridtest.NoPoll())
			signalDigits(t, g, newSession(t, g))
			wantEqual(t, "whether replies were lost", proxy.Dropped() > 0, true)
		})
	}
}

func TestASignalDoesNotWakeAParentBeforeItsChildrenEnd(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
		startTally(t, g, func(ctx context.Context, env *tallyEnv) (int, error) {
			if env.State++; env.State <= 2 {
				if _, err := signalledNumber.Wait(ctx, env, time.Millisecond); !errors.Is(err, task.ErrSignalTimeout) {
					return 0, err
				}
			}
			if _, err := task.Spawn(env, "one", squares(1), submission.WithID("child")).Wait(ctx); err != nil {
				return 0, err
			}
			n, err := signalledNumber.Wait(ctx, env, 0)
			return 1000*env.State + n, err
		})
		out := submit(t, s, tally{})
		awaitChild(t, s, "child")
		must(t, session.Signal(patient(t), s, out.ID(), signalledNumber, 7))
		wantEqual(t, "the state", status(t, out).State, submission.StateSuspended)
		startSquares(t, g)
		wantEqual(t, "the result", result(t, out), 3007)
	}, gridtest.NoPoll())
}

func TestASignalThatCannotBeUsedIsAClearError(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
		ctx := patient(t)
		wantRefusal(t, session.Signal(ctx, s, "nobody", signalledNumber, 1), submission.ErrNotFound, "nobody")
		startSignalWaiter(t, g, 0)
		out := submit(t, s, tally{})
		wantRefusal(t, session.Signal(ctx, s, out.ID(), "", 1), nil, "signal name")
		must(t, session.Signal(ctx, s, out.ID(), task.Signal[string](signalledNumber), "seven"))
		wantEqual(t, "the reason", failure(t, out).Reason, submission.ReasonEncoding)
		wantRefusal(t, session.Signal(ctx, s, out.ID(), signalledNumber, 1), submission.ErrFinal, string(out.ID()))
		must(t, out.Discard(ctx))
		awaitFamilyGone(t, g)
	})
}
