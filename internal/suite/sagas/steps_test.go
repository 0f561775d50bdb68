package sagas_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gridrun-go/gridrun/admin"
	"github.com/gridrun-go/gridrun/checkpoint"
	"github.com/gridrun-go/gridrun/executor"
	"github.com/gridrun-go/gridrun/internal/gridtest"
	. "github.com/gridrun-go/gridrun/internal/suite"
	"github.com/gridrun-go/gridrun/submission"
	"github.com/gridrun-go/gridrun/task"
)

func TestAStepWithItsOwnAttemptsUsesNoneOfTheTasks(t *testing.T) {
	each(t, func(t *testing.T, w *world) {
		var calls atomic.Int64
		w.work(func(ctx context.Context, env *TallyEnv) error {
			_, err := checkpoint.Step(ctx, env, "flaky", func(ctx context.Context) (int, error) {
				switch calls.Add(1) {
				case 1:
					return 0, errBoom
				case 2:
					panic("oh")
				case 3:
					<-ctx.Done()
					return 0, ctx.Err()
				}
				return 7, nil
			}, checkpoint.WithMaxAttempts(4))
			if err == nil {
				_, err = approval.WaitOnce(ctx, env, 0)
			}
			return err
		}, executor.WithGracePeriod(time.Minute))
		out := w.submit(submission.WithMaxAttempts(1), submission.WithTimeout(500*time.Millisecond))
		AwaitState(t, out, submission.StateSuspended)
		status := Status(t, out)
		WantEqual(t, "the steps", len(status.Steps), 1)
		WantEqual(t, "the step", fmt.Sprint(status.Steps[0].FailedAttempts, " ", string(status.Steps[0].Result)), "3 7")
		WantMention(t, status.Errors[1].Message+status.Errors[1].Stack, `step "flaky", attempt 2 of 4`, "panic: oh", "steps_test.go")
		w.signal(out, "yes")
		WantEqual(t, "the task's attempt", Result(t, out), 1)
	})
}

func TestAStepsBackoffIsTheTasksAndFreesTheSlot(t *testing.T) {
	each(t, func(t *testing.T, w *world) {
		w.work(func(ctx context.Context, env *TallyEnv) error {
			_, err := checkpoint.Step(ctx, env, "flaky", func(context.Context) (int, error) { return 0, errBoom }, checkpoint.WithMaxAttempts(2))
			return err
		}, executor.WithConcurrency(1))
		out := w.submit(submission.WithBackoff(time.Hour, time.Hour))
		AwaitState(t, out, submission.StateRetrying)
		w.expectQuiet()
		if due := Status(t, out).DueAt; time.Until(due) < 20*time.Minute {
			t.Errorf("the next attempt is due at %v", due)
		}
	})
}

func TestAStepsLastErrorIsPermanentUntilAnOperatorRetries(t *testing.T) {
	each(t, func(t *testing.T, w *world) {
		var calls atomic.Int64
		w.work(func(ctx context.Context, env *TallyEnv) error {
			_, err := checkpoint.Step(ctx, env, "flaky", func(context.Context) (int, error) {
				calls.Add(1)
				return 0, errBoom
			}, checkpoint.WithMaxAttempts(3))
			if env.State++; task.IsPermanent(err) && env.State == 1 {
				return env.Yield(0) // the run after this must get the same error with no call
			}
			return err
		})
		out := w.submit()
		failure := Failure(t, out)
		WantEqual(t, "the failure", fmt.Sprint(failure.Reason, " ", failure.Message), `permanent step "flaky", attempt 3 of 3: boom`)
		WantEqual(t, "the calls", calls.Load(), 3)
		w.apply(admin.Retry, out.ID())
		gridtest.Eventually(t, "three more calls", func() bool { return calls.Load() == 6 && Status(t, out).State == submission.StateFailed })
	})
}

func TestAStepThatIsInterruptedUsesNoAttempt(t *testing.T) {
	each(t, func(t *testing.T, w *world) {
		var calls atomic.Int64
		process := func(ctx context.Context, env *TallyEnv) error {
			_, err := checkpoint.Step(ctx, env, "slow", func(ctx context.Context) (int, error) {
				if calls.Add(1) == 1 {
					w.effects <- "begun"
					<-ctx.Done()
				}
				return 0, ctx.Err()
			}, checkpoint.WithMaxAttempts(1))
			return err
		}
		stop, out := w.work(process), w.submit()
		w.expectEffects("begun")
		stop()
		w.work(process)
		Result(t, out)
	})
}

func TestASleepEndsOnceAndNeverEarly(t *testing.T) {
	each(t, func(t *testing.T, w *world) {
		const nap = 300 * time.Millisecond
		var runs atomic.Int64
		began := time.Now()
		w.work(func(ctx context.Context, env *TallyEnv) error {
			runs.Add(1)
			if err := checkpoint.Sleep(ctx, env, "nap", nap); err != nil {
				return err
			}
			if time.Since(began) < nap {
				t.Error("the sleep ended early")
			}
			if _, err := checkpoint.Step(ctx, env, "nap", w.effect("after")); err != nil {
				return err
			}
			return checkpoint.Sleep(ctx, env, "night", time.Hour)
		})
		out := w.submit()
		w.expectEffects("after")
		AwaitState(t, out, submission.StateSuspended)
		before := Status(t, out)
		WantEqual(t, "the runs", runs.Load(), 2)
		WantEqual(t, "the steps", fmt.Sprint(before.Steps[0].Kind, " ", before.Steps[1].Kind, " ", before.Steps[2].Name), "sleep function night")

		w.apply(admin.RunNow, out.ID())
		gridtest.Eventually(t, "another yield", func() bool { return runs.Load() == 3 && Status(t, out).State == submission.StateSuspended })
		WantEqual(t, "the end of the sleep", Status(t, out).Steps[2].EndsAt, before.Steps[2].EndsAt)
		if left := time.Until(before.Steps[2].EndsAt); left < 50*time.Minute || left > time.Hour {
			t.Errorf("the sleep ends in %v", left)
		}
	})
}

// decide reports each answer that its runs get, and then stays suspended.
func (w *world) decide(timeout time.Duration) func(context.Context, *TallyEnv) error {
	return func(ctx context.Context, env *TallyEnv) error {
		for range 2 {
			answer, err := approval.WaitOnce(ctx, env, timeout)
			if errors.Is(err, task.ErrSignalTimeout) {
				answer = "timeout"
			} else if err != nil {
				return err
			}
			w.effects <- answer
		}
		return env.Yield(time.Hour)
	}
}

func TestATimeoutStandsThoughTheSignalComesLater(t *testing.T) {
	each(t, func(t *testing.T, w *world) {
		w.work(w.decide(time.Millisecond))
		out := w.submit()
		w.expectEffects("timeout", "timeout")
		AwaitState(t, out, submission.StateSuspended)
		w.signal(out, "yes")
		w.apply(admin.RunNow, out.ID())
		w.expectEffects("timeout", "timeout")
		step := Status(t, out).Steps[0]
		WantEqual(t, "the decision", fmt.Sprint(step.Kind, " ", step.Name, " ", step.TimedOut), "decision "+string(approval)+" true")
	})
}

func TestWithNoWorkerTheEarlierOfSignalAndTimeoutDecides(t *testing.T) {
	each(t, func(t *testing.T, w *world) {
		gridtest.SkipIfShort(t, "a timeout has to pass")
		stop := w.work(w.decide(2 * time.Second))
		punctual, late := w.submit(), w.submit()
		AwaitState(t, punctual, submission.StateSuspended)
		AwaitState(t, late, submission.StateSuspended)
		due := Status(t, late).DueAt
		stop()
		w.signal(punctual, "yes")
		gridtest.Eventually(t, "the timeout", func() bool { return time.Since(due) > time.Millisecond })
		w.signal(late, "yes")
		w.work(w.decide(2 * time.Second))
		gridtest.Eventually(t, "both decisions", func() bool { return len(w.effects) == 4 })
		WantEqual(t, "the punctual decision", string(Status(t, punctual).Steps[0].Result), `"yes"`)
		WantEqual(t, "the late one has timed out", Status(t, late).Steps[0].TimedOut, true)
	})
}

func TestStatusShowsTheLatestStepsInOrder(t *testing.T) {
	each(t, func(t *testing.T, w *world) {
		began := time.Now().Add(-time.Second)
		w.work(func(ctx context.Context, env *TallyEnv) error {
			for i := range 12 {
				if _, err := checkpoint.Step(ctx, env, fmt.Sprint("step ", 20-i), func(context.Context) ([]int, error) { return make([]int, i*500), nil }); err != nil {
					return err
				}
			}
			return task.Permanent(errBoom)
		})
		out := w.submit()
		_ = Failure(t, out)
		steps := Status(t, out).Steps
		WantEqual(t, "the number of steps", len(steps), 12)
		for i, step := range steps {
			if step.Name != fmt.Sprint("step ", 20-i) || step.StoredAt.Before(began) {
				t.Errorf("step %d is %q, stored at %v", i, step.Name, step.StoredAt)
			}
		}
		WantEqual(t, "a small result", string(steps[0].Result), "[]")
		WantMention(t, string(steps[11].Result), "$omitted")
	})
}

func TestBadStepArgumentsFailTheTaskByName(t *testing.T) {
	each(t, func(t *testing.T, w *world) {
		w.work(func(ctx context.Context, env *TallyEnv) (err error) {
			switch env.Attributes()["want"] {
			case "1 or more":
				_, err = checkpoint.Step(ctx, env, "a", w.effect("a"), checkpoint.WithMaxAttempts(0))
			case "is nil":
				_, err = checkpoint.StepWithUndo[int, string, revert](ctx, env, "a", w.effect("a"), nil)
			case "name of a sleep":
				err = checkpoint.Sleep(ctx, env, "", time.Second)
			default:
				_, err = approval.WaitOnce(ctx, env, -time.Second)
			}
			return err
		})
		for _, want := range []string{"1 or more", "is nil", "name of a sleep", "timeout of 0 or more"} {
			failure := Failure(t, w.submit(submission.WithAttributes(map[string]string{"want": want})))
			WantMention(t, fmt.Sprint(failure.Reason, failure.Message), "permanent", want)
		}
		WantEqual(t, "the effects", len(w.effects), 0)
	})
}

func TestAPermanentErrorOfAStepWithAttemptsStands(t *testing.T) {
	each(t, func(t *testing.T, w *world) {
		w.work(func(ctx context.Context, env *TallyEnv) error {
			_, err := checkpoint.Step(ctx, env, "first bank", func(context.Context) (int, error) {
				w.effects <- "declined"
				return 0, task.Permanent(errBoom)
			}, checkpoint.WithMaxAttempts(3))
			if !task.IsPermanent(err) {
				return err
			}
			return checkpoint.Sleep(ctx, env, "nap", 20*time.Millisecond)
		})
		Result(t, w.submit())
		WantEqual(t, "the calls", len(w.effects), 1)
	})
}

func TestAStoredStepDoesNotRunAgainOnceItsTaskIsGone(t *testing.T) {
	t.Parallel()
	server := gridtest.StartRedis(t)
	proxy := gridtest.NewProxy(t, server.Addr())
	var charges, runs atomic.Int64
	resumed, goOn, stepErr := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	StartTally(t, gridtest.Open(t, proxy.URL()), func(ctx context.Context, env *TallyEnv) (int, error) {
		isResumed := runs.Add(1) > 1
		if isResumed {
			close(resumed)
			<-goOn
		}
		_, err := checkpoint.Step(ctx, env, "charge", func(context.Context) (int64, error) { return charges.Add(1), nil })
		if isResumed {
			stepErr <- err
			return 0, err
		}
		return 0, task.RetryAfter(0, errors.New("once more"))
	})
	out := Submit(t, NewSession(t, gridtest.Open(t, server.URL())), Tally{}, submission.WithFailureRetention(0))
	gridtest.Receive(t, resumed)
	proxy.DeafenSubscribers() // so that the run does not hear of the cancellation, which deletes its steps
	Must(t, out.Cancel(Patient(t)))
	close(goOn)
	WantRefusal(t, gridtest.Receive(t, stepErr), task.ErrLeaseLost)
	WantEqual(t, "the charges", charges.Load(), 1)
}
