package suite_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/gridrun-go/gridrun/executor"
	"github.com/gridrun-go/gridrun/grid"
	"github.com/gridrun-go/gridrun/internal/gridtest"
	"github.com/gridrun-go/gridrun/session"
	"github.com/gridrun-go/gridrun/submission"
	"github.com/gridrun-go/gridrun/task"
)

func TestStatusFollowsATaskThroughItsLife(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
		attributes := map[string]string{"tenant": "a b:c%", "région": "\"eu\"\n"}
		before := time.Now().Truncate(time.Millisecond)
		out := submit(t, s, tally{}, submission.WithAttributes(attributes), submission.WithPriority(7), quickRetries)
		waiting := status(t, out)
		wantEqual(t, "the ID", waiting.ID, out.ID())
		wantEqual(t, "the type", waiting.Type, "tally")
		wantEqual(t, "the priority", waiting.Priority, 7)
		wantEqual(t, "the state", waiting.State, submission.StateSubmitted)
		wantEqual(t, "what it waits for", waiting.Waiting, submission.WaitingForWorker)
		wantEqual(t, "the attempt", waiting.Attempt, 1)
		if waiting.SubmittedAt.Before(before) || waiting.SubmittedAt.After(time.Now()) || !waiting.FinishedAt.IsZero() {
			t.Errorf("submitted at %v and finished at %v", waiting.SubmittedAt, waiting.FinishedAt)
		}

		finish := make(chan struct{})
		startTally(t, g, func(ctx context.Context, env *tallyEnv) (int, error) {
			if !maps.Equal(env.Attributes(), attributes) {
				t.Errorf("the handler has attributes %q, want %q", env.Attributes(), attributes)
			}
			if env.Attempt() < 3 {
				return 0, fmt.Errorf("fault %d", env.Attempt())
			}
			env.ReportProgress(2, 5, "two of five")
			select {
			case <-finish:
			case <-ctx.Done():
			}
			return 1, nil
		})
		progress := submission.Progress{Done: 2, Total: 5, Message: "two of five"}
		gridtest.Eventually(t, "progress", func() bool { return status(t, out).Progress == progress })
		running := status(t, out)
		wantEqual(t, "the state", running.State, submission.StateExecuting)
		wantEqual(t, "what it waits for", running.Waiting, "")
		close(finish)
		result(t, out)

		done := status(t, out)
		wantEqual(t, "the state", done.State, submission.StateDone)
		wantEqual(t, "the attempt", done.Attempt, 3)
		wantEqual(t, "the failure", done.Failure, nil)
		wantEqual(t, "the executor", done.Executor, running.Executor)
		if done.Executor == "" || !maps.Equal(done.Attributes, attributes) || len(done.Errors) != 2 {
			t.Fatalf("the final status is %+v", done)
		}
		for i, e := range done.Errors {
			wantEqual(t, "the error", e, submission.Failure{
				ID: out.ID(), Reason: submission.ReasonError, Message: fmt.Sprint("fault ", i+1),
				Attempt: i + 1, Executor: done.Executor, At: e.At,
			})
		}
	})
}

func TestStatusSumsTimeOverYields(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
		const busy, idle = 30 * time.Millisecond, 50 * time.Millisecond
		startTally(t, g, func(_ context.Context, env *tallyEnv) (int, error) {
			time.Sleep(busy)
			if env.State++; env.State < 3 {
				return 0, env.Yield(idle)
			}
			return 0, nil
		})
		out := submit(t, s, tally{})
		result(t, out)
		got := status(t, out)
		if got.Ran < 3*busy || got.Waited < 2*idle {
			t.Errorf("ran %v and waited %v, want at least %v and %v", got.Ran, got.Waited, 3*busy, 2*idle)
		}
		if life := got.FinishedAt.Sub(got.SubmittedAt); (life - got.Ran - got.Waited).Abs() > time.Millisecond {
			t.Errorf("ran %v and waited %v in a life of %v", got.Ran, got.Waited, life)
		}
	})
}

// statusDefaults is a task type with default options.
type statusDefaults struct{ task.NoResult }

func (statusDefaults) Type() string { return "defaults" }

func (statusDefaults) SubmitOptions() []submission.Option {
	return []submission.Option{submission.WithPriority(9), submission.WithMaxAttempts(2), quickRetries}
}

func TestATypesDefaultsGiveWayToSubmitOptions(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
		ex := executor.NewGrid(g)
		executor.HandleNoResult(ex, func(context.Context, *task.Environment, statusDefaults) error { return errors.New("no") })
		start(t, ex)
		plain, adjusted := submit(t, s, statusDefaults{}), submit(t, s, statusDefaults{}, submission.WithMaxAttempts(3))
		wantEqual(t, "the default last attempt", failure(t, plain).Attempt, 2)
		wantEqual(t, "the adjusted last attempt", failure(t, adjusted).Attempt, 3)
		wantEqual(t, "the priority", status(t, adjusted).Priority, 9)
	})
}
