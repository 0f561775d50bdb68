package tasktest_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gridrun-go/gridrun/checkpoint"
	"github.com/gridrun-go/gridrun/executor"
	"github.com/gridrun-go/gridrun/grid"
	"github.com/gridrun-go/gridrun/internal/gridtest"
	"github.com/gridrun-go/gridrun/session"
	"github.com/gridrun-go/gridrun/submission"
	"github.com/gridrun-go/gridrun/task"
	"github.com/gridrun-go/gridrun/task/tasktest"
)

func TestMain(m *testing.M) { gridtest.Main(m, nil) }

var errBroken = errors.New("broken")

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

type note struct {
	Kept    string
	Dropped string `json:"-"`
}

type echo struct {
	task.Resumes[note, note]
	Note note
}

func (echo) Type() string { return "echo" }

type ping struct{ task.NoResult }

func (ping) Type() string { return "ping" }
func (ping) SubmitOptions() []submission.Option {
	return []submission.Option{submission.WithMaxAttempts(3), submission.WithAttributes(map[string]string{"a": "1"})}
}

func failPing(context.Context, *task.Environment, ping) error { return errBroken }

func TestValuesGoThroughTheCodec(t *testing.T) {
	t.Parallel()
	full, kept := note{"kept", "dropped"}, note{Kept: "kept"}
	for _, codec := range []grid.Codec{grid.MessagePack, grid.JSON} {
		run := tasktest.RunFrom(t.Context(), func(ctx context.Context, env *task.ResumableEnvironment[note], e echo) (note, error) {
			equal(t, "payload", e.Note, kept)
			equal(t, "given state", env.State, kept)
			equal(t, "resuming", env.Resuming(), true)
			env.State = full
			return full, env.Checkpoint(ctx)
		}, echo{Note: full}, full, tasktest.WithCodec(codec))
		equal(t, "result", run.Value, kept)
		equal(t, "checkpoints", run.Checkpoints, []note{kept})
	}
}

func TestValueOverTheLimitFailsTheTask(t *testing.T) {
	t.Parallel()
	large := note{Kept: strings.Repeat("x", 200)}
	for _, yields := range []bool{false, true} {
		run := tasktest.RunResumable(t.Context(), func(_ context.Context, env *task.ResumableEnvironment[note], _ echo) (note, error) {
			if env.State = large; yields {
				return note{}, env.Yield(0)
			}
			return large, nil
		}, echo{}, tasktest.WithMaxValueSize(100))
		if run.Ending != submission.StateFailed || !errors.Is(run.Err, submission.ErrLimit) {
			t.Errorf("yields=%v: %s with %v, want a failure for the limit", yields, run.Ending, run.Err)
		}
	}
}

func TestHandlerSeesItsCircumstances(t *testing.T) {
	t.Parallel()
	see := func(options ...tasktest.Option) (seen string) {
		tasktest.RunNoResult(t.Context(), func(_ context.Context, env *task.Environment, _ ping) error {
			seen = fmt.Sprintln(env.ID(), env.Attempt(), env.MaxAttempts(), env.PossibleDuplicate(), env.Attributes())
			return nil
		}, ping{}, append(options, tasktest.WithSubmitOptions(submission.WithID("id")))...)
		return strings.TrimSpace(seen)
	}
	equal(t, "defaults", see(), "id 1 3 false map[a:1]")
	equal(t, "attempt", see(tasktest.WithAttempt(2)), "id 2 3 true map[a:1]")
	equal(t, "duplicate", see(tasktest.WithPossibleDuplicate()), "id 1 3 true map[a:1]")
	equal(t, "attributes", see(tasktest.WithSubmitOptions(submission.WithAttributes(map[string]string{"b": "2"}))), "id 1 3 false map[a:1 b:2]")

	run := tasktest.RunResumable(t.Context(), export, Export{Pages: 1}, tasktest.WithDraining())
	equal(t, "a draining worker", run.Yielded() && run.Checkpoints == nil && run.Err == nil, true)
}

func TestOnlyFailuresUseUpAttempts(t *testing.T) {
	t.Parallel()
	ended := func(cause error) context.Context {
		ctx, cancel := context.WithCancelCause(t.Context())
		cancel(cause)
		return ctx
	}
	run := tasktest.RunNoResult(ended(task.ErrShutdown), failPing, ping{}, tasktest.WithAttempt(2))
	equal(t, "interrupted", run.Ending, submission.StateSubmitted)
	run = run.Next(ended(task.ErrTimeout))
	equal(t, "timed out", run.Ending, submission.StateRetrying)
	run = run.Next(t.Context())
	equal(t, "last attempt", run.Ending, submission.StateFailed)
	equal(t, "error", run.Err, errBroken)
}

func TestOneRunCanBeContinuedInSeveralWays(t *testing.T) {
	t.Parallel()
	first := tasktest.RunResumable(t.Context(), fulfil, Order{})
	equal(t, "given step", first.Next(t.Context(), tasktest.WithStep("charge", "ch_2")).Value, "parcel for ch_2")
	equal(t, "stored step", first.Next(t.Context()).Value, "parcel for ch_1")
	if _, err := tasktest.StepResult[string](first, "ship"); err == nil {
		t.Error("a later run's step shows in the first")
	}
}

func TestConcurrentStepsAreRecordedUntilTheRunEnds(t *testing.T) {
	t.Parallel()
	var leaked *task.ResumableEnvironment[note]
	run := tasktest.RunResumable(t.Context(), func(ctx context.Context, env *task.ResumableEnvironment[note], _ echo) (note, error) {
		leaked = env
		var wg sync.WaitGroup
		for i := range 8 {
			wg.Go(func() {
				_, err := checkpoint.Step(ctx, env, fmt.Sprint(i), func(context.Context) (int, error) { return i, nil })
				equal(t, "step", err, nil)
			})
		}
		wg.Wait()
		return note{}, nil
	}, echo{}, tasktest.WithDrainingAfter(4))
	equal(t, "steps", len(run.Steps), 8)
	equal(t, "late checkpoint", leaked.Checkpoint(t.Context()), task.ErrLeaseLost)
}

func TestMistakeInTheTestPanicsWithItsCause(t *testing.T) {
	t.Parallel()
	with := func(option tasktest.Option) func() {
		return func() { tasktest.RunNoResult(t.Context(), failPing, ping{}, option) }
	}
	for want, mistake := range map[string]func(){
		"WithAttempt":         with(tasktest.WithAttempt(0)),
		"no attempt 4":        with(tasktest.WithAttempt(4)),
		"WithDrainingAfter":   with(tasktest.WithDrainingAfter(-1)),
		"WithCodec":           with(tasktest.WithCodec(nil)),
		"WithMaxValueSize":    with(tasktest.WithMaxValueSize(0)),
		"WithPriority":        with(tasktest.WithSubmitOptions(submission.WithPriority(101))),
		"the given step":      with(tasktest.WithStep("step", make(chan int))),
		"the payload":         with(tasktest.WithCodec(brokenCodec{})),
		"waits for no signal": with(tasktest.WithSignalTimeout()),
		"the given signal":    with(tasktest.WithSignal(task.Signal[chan int]("s"), make(chan int))),
		"the given result":    with(tasktest.WithChildResults("g", make(chan int))),
		"WithChildResults":    func() { splitting(t).Next(t.Context()) },
		"but got 1 outcomes":  func() { splitting(t).Next(t.Context(), tasktest.WithChildResults("shares", 1)) },
		"pass WithSignal or":  func() { splitting(t).Next(t.Context(), tasktest.WithChildResults("shares", 1, 2)).Next(t.Context()) },
		"with no timeout": func() {
			tasktest.RunResumable(t.Context(), hearTwice, echo{}).Next(t.Context(), tasktest.WithSignalTimeout())
		},
		"no next run": func() { tasktest.Run(t.Context(), divide, Divide{}).Next(t.Context()) },
	} {
		t.Run(want, func(t *testing.T) {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
					t.Errorf("panicked with %s", got)
				}
			}()
			mistake()
		})
	}
}

type brokenCodec struct{ tasktest.Codec }

func (brokenCodec) Marshal(any) ([]byte, error) { return nil, errBroken }

func TestRunsMatchThoseOfARealWorker(t *testing.T) {
	t.Parallel()
	// It yields, fails between checkpoints, yields again and ends, and logs what each run saw.
	eventful := func(log *[]string) func(context.Context, *task.ResumableEnvironment[Cursor], Export) (string, error) {
		return func(ctx context.Context, env *task.ResumableEnvironment[Cursor], _ Export) (string, error) {
			step, err := checkpoint.Step(ctx, env, "once", func(context.Context) (int, error) { return len(*log), nil })
			*log = append(*log, fmt.Sprint(env.Attempt(), env.MaxAttempts(), env.PossibleDuplicate(), env.Resuming(), env.State, step, err))
			env.State.Page++
			switch len(*log) {
			case 1, 3:
				return "", env.Yield(0)
			case 2:
				err := env.Checkpoint(ctx)
				env.State.Page = 100
				return "", task.RetryAfter(time.Millisecond, errors.Join(errBroken, err))
			}
			return strings.Join(*log, "\n"), nil
		}
	}
	run := tasktest.RunResumable(t.Context(), eventful(new([]string)), Export{})
	for !run.Ending.Final() {
		run = run.Next(t.Context())
	}
	gridtest.Each(t, func(t *testing.T, b *gridtest.Backend) {
		ctx, s := serve(t, b, func(ex executor.Executor) { executor.HandleResumable(ex, eventful(new([]string))) })
		out, err := session.Submit(ctx, s, Export{})
		if err != nil {
			t.Fatal(err)
		}
		want, err := out.Wait(ctx)
		equal(t, "Wait", err, nil)
		equal(t, "what the runs saw", run.Value, want)
	})
}

// serve runs a worker until the test ends, and returns a session on its grid.
func serve(t *testing.T, b *gridtest.Backend, register func(executor.Executor)) (context.Context, *session.ProcessingSession) {
	g := b.Open()
	ex := executor.NewGrid(g, executor.WithConcurrency(1))
	register(ex)
	s, err := session.New(g)
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	var wg sync.WaitGroup
	wg.Go(func() { equal(t, "Run", ex.Run(ctx), nil) })
	t.Cleanup(func() {
		s.Close()
		stop()
		wg.Wait()
	})
	return ctx, s
}
