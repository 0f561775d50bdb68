package executor

import (
	"context"
	"fmt"

	"github.com/gridrun-go/gridrun/internal/work"
	"github.com/gridrun-go/gridrun/task"
)

// HandleOption adjusts one handler.
type HandleOption func(*handler)

// Handle makes fn the handler of tasks of type T. An error or a panic fails the attempt, and the task
// is retried while it has attempts left. Handlers may be added while the executor runs. Run reports
// any mistake, such as two handlers for one type.
func Handle[T task.Task[R], R any](ex Executor, fn func(context.Context, *task.Environment, T) (R, error), options ...HandleOption) {
	handleTyped(ex, fn == nil, options, fn)
}

// HandleNoResult is Handle for a task that embeds task.NoResult.
func HandleNoResult[T task.Task[struct{}]](ex Executor, fn func(context.Context, *task.Environment, T) error, options ...HandleOption) {
	handleTyped(ex, fn == nil, options, func(ctx context.Context, env *task.Environment, t T) (struct{}, error) {
		return struct{}{}, fn(ctx, env, t)
	})
}

// HandleResumable is Handle for a task that embeds task.Resumes.
func HandleResumable[T task.ResumableTask[S, R], S, R any](ex Executor, fn func(context.Context, *task.ResumableEnvironment[S], T) (R, error), options ...HandleOption) {
	handleTyped(ex, fn == nil, options, func(ctx context.Context, env *task.Environment, t T) (R, error) {
		resumable := &task.ResumableEnvironment[S]{Environment: env}
		return work.Resume(runOf(env), &resumable.State, func() (R, error) { return fn(ctx, resumable, t) })
	})
}

func handleTyped[T interface{ Type() string }, R any](ex Executor, missing bool, options []HandleOption, fn func(context.Context, *task.Environment, T) (R, error)) {
	ex.inner().register(func(all *handlers) error {
		taskType, err := work.TypeOf[T]()
		if err != nil {
			return err
		}
		if missing {
			return fmt.Errorf("gridrun: the handler for task type %q is nil", taskType)
		}
		return all.add(taskType, options, func(ctx context.Context, env *task.Environment) (any, error) {
			var t T
			if err := work.Decode(runOf(env), "the payload", runOf(env).Info().Payload, &t); err != nil {
				return nil, err
			}
			result, err := fn(ctx, env, t)
			return result, err
		})
	})
}

func runOf(env *task.Environment) work.Run { return (*work.Environment)(env).Run() }
