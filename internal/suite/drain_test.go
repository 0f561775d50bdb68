package suite_test

import (
	"context"
	"testing"
	"time"

	"github.com/gridrun-go/gridrun/executor"
	"github.com/gridrun-go/gridrun/grid"
	"github.com/gridrun-go/gridrun/internal/gridtest"
	"github.com/gridrun-go/gridrun/session"
	"github.com/gridrun-go/gridrun/submission"
	"github.com/gridrun-go/gridrun/task"
)

func TestDrainStopsClaimingAndLetsHandlersFinish(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
		started, draining, release := make(chan struct{}), make(chan struct{}), make(chan struct{})
		ex := executor.NewGrid(g)
		executor.Handle(ex, runSquare)
		executor.HandleNoResult(ex, func(ctx context.Context, env *task.Environment, _ chore) error {
			close(started)
			<-env.Draining()
			close(draining)
			<-release
			return context.Cause(ctx)
		})
		stop := start(t, ex)
		running := submit(t, s, chore{})
		gridtest.Receive(t, started)

		go stop()
		gridtest.Receive(t, draining)
		late := submit(t, s, square{})
		wantEqual(t, "the state during the drain", status(t, running).State, submission.StateExecuting)
		close(release)
		stop()

		wantEqual(t, "the state once Run has returned", status(t, running).State, submission.StateDone)
		if got := status(t, late); got.State != submission.StateSubmitted || got.Executor != "" {
			t.Errorf("a draining executor claimed a task: %+v", got)
		}
	})
}

func TestDrainHandsTasksBackWithNoAttemptUsed(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		leave func(context.Context, *testing.T, *tallyEnv) error
		want  resumedRun
	}{
		"yields when told": {
			func(_ context.Context, _ *testing.T, env *tallyEnv) error {
				<-env.Draining()
				return env.Yield(0)
			},
			resumedRun{State: 5, Attempt: 1, Resuming: true},
		},
		"returns when cancelled": {
			func(ctx context.Context, t *testing.T, _ *tallyEnv) error {
				<-ctx.Done()
				wantEqual(t, "the cause", context.Cause(ctx), task.ErrShutdown)
				return ctx.Err()
			},
			resumedRun{Attempt: 1, PossibleDuplicate: true},
		},
		"checkpoints when cancelled": {
			func(ctx context.Context, t *testing.T, env *tallyEnv) error {
				<-ctx.Done()
				wantEqual(t, "the error of Checkpoint", env.Checkpoint(ctx), nil)
				return ctx.Err()
			},
			resumedRun{State: 5, Attempt: 1, Resuming: true, PossibleDuplicate: true},
		},
		"ignores its context": {
			func(_ context.Context, t *testing.T, _ *tallyEnv) error {
				<-t.Context().Done()
				return nil
			},
			resumedRun{Attempt: 1, PossibleDuplicate: true},
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
				started := make(chan struct{})
				leaving := executor.NewGrid(g, executor.WithGracePeriod(20*time.Millisecond), executor.WithLease(2*time.Second))
				executor.HandleResumable(leaving, func(ctx context.Context, env *tallyEnv, _ tally) (int, error) {
					env.State = 5
					close(started)
					return 0, c.leave(ctx, t, env)
				})
				stop := start(t, leaving)
				out := submit(t, s, tally{}, submission.WithMaxAttempts(1))
				gridtest.Receive(t, started)
				stop()
				if got := status(t, out); got.State == submission.StateExecuting || got.State.Final() || len(got.Errors) > 0 {
					t.Fatalf("Run returned without handing the task back: %+v", got)
				}

				runs := make(chan resumedRun, 1)
				next := executor.NewGrid(g)
				executor.HandleResumable(next, func(_ context.Context, env *tallyEnv, _ tally) (int, error) {
					runs <- describeRun(env)
					return 1, nil
				})
				start(t, next)
				wantEqual(t, "the next run", gridtest.Receive(t, runs), c.want)
				wantEqual(t, "the result", result(t, out), 1)
			}, grid.WithPartitions(1), gridtest.NoPoll())
		})
	}
}

func TestDrainUnderLoadLosesAndRepeatsNothing(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
		const tasks = 200
		outs := submitAll(t, s, squares(tasks), submission.WithMaxAttempts(1))
		ran := make(chan int, 2*tasks)
		ex := executor.NewGrid(g, executor.WithConcurrency(8))
		executor.Handle(ex, func(ctx context.Context, env *task.Environment, sq square) (int, error) {
			ran <- sq.N
			return runSquare(ctx, env, sq)
		})
		seen := map[int]bool{}
		for len(seen) < tasks {
			stop := start(t, ex)
			seen[gridtest.Receive(t, ran)] = true
			stop()
			for len(ran) > 0 {
				n := <-ran
				wantEqual(t, "having run before", seen[n], false)
				seen[n] = true
			}
		}
		for _, out := range outs {
			wantEqual(t, "the state", status(t, out).State, submission.StateDone)
		}
	}, grid.WithPartitions(2))
}
