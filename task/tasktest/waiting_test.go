package tasktest_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gridrun-go/gridrun/executor"
	"github.com/gridrun-go/gridrun/grid"
	"github.com/gridrun-go/gridrun/internal/gridtest"
	"github.com/gridrun-go/gridrun/session"
	"github.com/gridrun-go/gridrun/submission"
	"github.com/gridrun-go/gridrun/task"
	"github.com/gridrun-go/gridrun/task/tasktest"
)

const remark task.Signal[note] = "remark"

func splitting(t *testing.T) *tasktest.ResumableResult[struct{}, int] {
	return tasktest.RunResumable(t.Context(), split, Split{Amount: 60, Ways: []int{2, 3}})
}

func hearTwice(ctx context.Context, env *task.ResumableEnvironment[note], _ echo) (heard note, err error) {
	for n := range 2 {
		next, err := remark.WaitNth(ctx, env, n, 0)
		if err != nil {
			return note{}, err
		}
		heard.Kept += next.Kept + next.Dropped
	}
	return heard, nil
}

func TestSignalsAreKeptInOrderAndGoThroughTheCodec(t *testing.T) {
	t.Parallel()
	run := tasktest.RunResumable(t.Context(), hearTwice, echo{}, tasktest.WithSignal(remark, note{"a", "!"}), tasktest.WithCodec(grid.JSON))
	equal(t, "wait", run.Signal, tasktest.SignalWait{Name: "remark", N: 1})
	for _, second := range []string{"b", "c"} {
		last := run.Next(t.Context(), tasktest.WithSignal(remark, note{Kept: second}))
		equal(t, "heard", last.Value.Kept, "a"+second)
		equal(t, "wait", last.Signal, tasktest.SignalWait{})
	}
}

func TestSpawnedRefusesAnotherGroupOrType(t *testing.T) {
	t.Parallel()
	if _, err := tasktest.Spawned[Divide](splitting(t), "other"); err == nil {
		t.Error("found a group that was never spawned")
	}
	if _, err := tasktest.Spawned[Export](splitting(t), "shares"); err == nil {
		t.Error("read divisions as exports")
	}
}

func TestChildErrorsArriveAsFromAGrid(t *testing.T) {
	t.Parallel()
	failWith := func(err error) error {
		return tasktest.RunResumable(t.Context(), split, Split{Ways: []int{1}},
			tasktest.WithChildren("shares", task.Child[int]{ID: "child", Err: err}), tasktest.WithSignal(Choice, 0)).Err
	}
	equal(t, "cancelled", errors.Is(failWith(submission.ErrCancelled), submission.ErrCancelled), true)
	equal(t, "the error's identity survives", errors.Is(failWith(errBroken), errBroken), false)
	failure, _ := errors.AsType[*submission.Failure](failWith(&submission.Failure{Reason: submission.ReasonTimeout}))
	equal(t, "failure", failure, &submission.Failure{ID: "child", Reason: submission.ReasonTimeout})
}

func TestHandlerSeesItsFiring(t *testing.T) {
	t.Parallel()
	see := func(options ...tasktest.Option) (firing task.Firing, fired bool) {
		tasktest.RunNoResult(t.Context(), func(_ context.Context, env *task.Environment, _ ping) error {
			firing, fired = env.Firing()
			return nil
		}, ping{}, options...)
		return firing, fired
	}
	_, fired := see()
	equal(t, "fired by default", fired, false)
	want := task.Firing{Schedule: "nightly", Time: time.UnixMilli(1_800_000_000_000), Manual: true}
	got, _ := see(tasktest.WithFiring(want))
	equal(t, "firing", got, want)
}

func TestWaitsMatchThoseOfARealWorker(t *testing.T) {
	t.Parallel()
	// It joins two groups and lets a wait time out twice, and logs what each run saw.
	waiter := func(log *[]string) func(context.Context, *task.ResumableEnvironment[Cursor], Export) (string, error) {
		return func(ctx context.Context, env *task.ResumableEnvironment[Cursor], _ Export) (string, error) {
			*log = append(*log, fmt.Sprint(env.ID(), env.Key(), env.Attempt(), env.Resuming(), env.State))
			good, bad := task.Spawn(env, "good", []Divide{{A: 6, B: 2}}), task.Spawn(env, "bad", []Divide{{A: 6}})
			for _, group := range []*task.Children[int]{good, bad} {
				children, err := group.Wait(ctx)
				if err != nil {
					return "", err
				}
				*log = append(*log, fmt.Sprint(children[0].Result))
				if failure, ok := errors.AsType[*submission.Failure](children[0].Err); ok {
					*log = append(*log, fmt.Sprint(failure.Reason, failure.Message, failure.ID == children[0].ID))
				}
			}
			for ; env.State.Page < 2; env.State.Page++ {
				if _, err := remark.Wait(ctx, env, time.Millisecond); !errors.Is(err, task.ErrSignalTimeout) {
					return "", err
				}
			}
			return strings.Join(*log, "\n"), nil
		}
	}
	options := []submission.Option{submission.WithID("id"), submission.WithKey("key")}
	run := tasktest.RunResumable(t.Context(), waiter(new([]string)), Export{}, tasktest.WithSubmitOptions(options...))
	equal(t, "groups", run.Groups, []string{"good", "bad"})
	run = run.Next(t.Context(), tasktest.WithChildResults("good", 3),
		tasktest.WithChildren("bad", task.Child[int]{Err: tasktest.Run(t.Context(), divide, Divide{A: 6}).Err}))
	for run.Yielded() {
		run = run.Next(t.Context(), tasktest.WithSignalTimeout())
	}
	gridtest.Each(t, func(t *testing.T, b *gridtest.Backend) {
		ctx, s := serve(t, b, func(ex executor.Executor) {
			executor.Handle(ex, divide)
			executor.HandleResumable(ex, waiter(new([]string)))
		})
		out, err := session.Submit(ctx, s, Export{}, options...)
		if err != nil {
			t.Fatal(err)
		}
		want, err := out.Wait(ctx)
		equal(t, "Wait", err, nil)
		equal(t, "what the runs saw", run.Value, want)
	})
}
