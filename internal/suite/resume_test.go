package suite_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gridrun-go/gridrun/checkpoint"
	"github.com/gridrun-go/gridrun/executor"
	"github.com/gridrun-go/gridrun/grid"
	"github.com/gridrun-go/gridrun/internal/gridtest"
	"github.com/gridrun-go/gridrun/session"
	"github.com/gridrun-go/gridrun/submission"
)

// resumedRun is what a handler of tally finds when it is called.
type resumedRun struct {
	State, Attempt              int
	Resuming, PossibleDuplicate bool
}

func describeRun(env *tallyEnv) resumedRun {
	return resumedRun{env.State, env.Attempt(), env.Resuming(), env.PossibleDuplicate()}
}

// startTally runs an executor that handles tally with fn.
func startTally(t *testing.T, g *grid.Grid, fn func(context.Context, *tallyEnv) (int, error)) {
	ex := executor.NewGrid(g)
	executor.HandleResumable(ex, func(ctx context.Context, env *tallyEnv, _ tally) (int, error) { return fn(ctx, env) })
	start(t, ex)
}

func TestOnlyCheckpointAndYieldSaveState(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
		var count atomic.Int32
		runs := make(chan resumedRun, 10)
		startTally(t, g, func(ctx context.Context, env *tallyEnv) (int, error) {
			runs <- describeRun(env)
			env.State = int(count.Add(1))
			switch env.State {
			case 1:
				env.State = 0
				return 0, env.Yield(0)
			case 2:
				return 0, fmt.Errorf("wrapped: %w", env.Yield(0))
			case 3:
				return 0, errors.New("after a change")
			case 4:
				err := env.Checkpoint(ctx)
				env.State = -1
				return 0, errors.Join(err, errors.New("after a checkpoint"))
			case 5:
				panic("after a change")
			}
			return env.State, nil
		})
		wantEqual(t, "the result", result(t, submit(t, s, tally{}, quickRetries)), 6)
		for i, want := range []resumedRun{
			{Attempt: 1},
			{State: 0, Attempt: 1, Resuming: true},
			{State: 2, Attempt: 1, Resuming: true},
			{State: 2, Attempt: 2, Resuming: true, PossibleDuplicate: true},
			{State: 4, Attempt: 3, Resuming: true, PossibleDuplicate: true},
			{State: 4, Attempt: 4, Resuming: true, PossibleDuplicate: true},
		} {
			wantEqual(t, fmt.Sprint("run ", i+1), gridtest.Receive(t, runs), want)
		}
	})
}

func TestYieldingUsesNoAttempt(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
		startTally(t, g, func(_ context.Context, env *tallyEnv) (int, error) {
			if env.State++; env.State < 30 {
				return 0, env.Yield(0)
			}
			return env.State, nil
		})
		out := submit(t, s, tally{}, submission.WithMaxAttempts(1))
		wantEqual(t, "the result", result(t, out), 30)
		wantEqual(t, "the attempt", status(t, out).Attempt, 1)
	}, gridtest.NoPoll())
}

func TestYieldFreesTheSlotForItsDelay(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
		ex := executor.NewGrid(g, executor.WithConcurrency(1))
		executor.Handle(ex, runSquare)
		executor.HandleResumable(ex, func(_ context.Context, env *tallyEnv, _ tally) (int, error) {
			return 0, env.Yield(time.Hour)
		})
		start(t, ex)
		out := submit(t, s, tally{})
		awaitState(t, out, submission.StateSuspended)
		wantEqual(t, "another task's result", result(t, submit(t, s, square{N: 2})), 4)

		got := status(t, out)
		wantEqual(t, "what it waits for", got.Waiting, submission.WaitingForTime)
		wantEqual(t, "the delay", got.DueAt.Sub(got.SubmittedAt).Truncate(10*time.Minute), time.Hour)
	}, gridtest.NoPoll())
}

func TestAStoredStepIsNotRunAgain(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
		type receipt struct{ Serial int }
		var calls, runs atomic.Int32
		startTally(t, g, func(ctx context.Context, env *tallyEnv) (int, error) {
			var got receipt
			for range 2 {
				var err error
				got, err = checkpoint.Step(ctx, env, "charge", func(context.Context) (receipt, error) {
					return receipt{int(calls.Add(1))}, nil
				})
				if err != nil {
					return 0, err
				}
			}
			switch runs.Add(1) {
			case 1:
				return 0, errors.New("after the step")
			case 2:
				return 0, env.Yield(0)
			}
			return got.Serial, nil
		})
		wantEqual(t, "the result", result(t, submit(t, s, tally{}, quickRetries)), 1)
		wantEqual(t, "another task's result", result(t, submit(t, s, tally{})), 2)
	})
}

func TestStepStoresNeitherAnErrorNorTheState(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
		startTally(t, g, func(ctx context.Context, env *tallyEnv) (int, error) {
			env.State++
			if _, err := checkpoint.Step(ctx, env, "sure", func(context.Context) (*int, error) { return nil, nil }); err != nil {
				return 0, err
			}
			return checkpoint.Step(ctx, env, "shaky", func(context.Context) (int, error) {
				if env.Attempt() == 1 {
					return -1, errors.New("declined")
				}
				return env.State, nil
			})
		})
		out := submit(t, s, tally{}, quickRetries)
		wantEqual(t, "the state in the second attempt", result(t, out), 1)
		if got := status(t, out).Errors; len(got) != 1 || got[0].Message != "declined" {
			t.Errorf("the errors are %+v, want the step's own", got)
		}
	})
}

func TestStepsAreFoundByNameInAnyOrder(t *testing.T) {
	names := []string{"a", "a b", "a%20b", "{a}:b", "line\nbreak", "шаг", "0", "nul\x00"}
	eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
		var calls atomic.Int32
		startTally(t, g, func(ctx context.Context, env *tallyEnv) (int, error) {
			var steps errgroup.Group
			// Each run begins with a step that is new, and then repeats the earlier ones.
			for i := env.State; i >= 0; i-- {
				steps.Go(func() error {
					got, err := checkpoint.Step(ctx, env, names[i], func(context.Context) (string, error) {
						calls.Add(1)
						return names[i], nil
					})
					wantEqual(t, "the step's result", got, names[i])
					return err
				})
			}
			if err := steps.Wait(); err != nil {
				return 0, err
			}
			if env.State++; env.State < len(names) {
				return 0, env.Yield(0)
			}
			return int(calls.Load()), nil
		})
		wantEqual(t, "the number of calls", result(t, submit(t, s, tally{}, submission.WithMaxAttempts(1))), len(names))
	})
}
