package suite_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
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

func TestMiddlewareWrapsEveryHandlerOutermostFirst(t *testing.T) {
	tag := func(name string) executor.Middleware {
		return func(next executor.HandlerFunc) executor.HandlerFunc {
			return func(ctx context.Context, env *task.Environment, raw task.Raw) (any, error) {
				inner, err := next(ctx, env, raw)
				return fmt.Sprintf("%s(%v)", name, inner), err
			}
		}
	}
	eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
		ex := executor.NewGrid(g, executor.WithMiddleware(tag("a"), tag("b")))
		executor.Handle(ex, runEcho, executor.WithHandlerMiddleware(tag("c"), tag("d")))
		executor.HandlePattern(ex, "video.*", handlerThatSays("cut"))
		start(t, ex)
		wantEqual(t, "the result", result(t, submit(t, s, echo{Text: "x"})), "a(b(c(d(x))))")
		wantEqual(t, "the result", result(t, submit(t, s, videoCut{})), "a(b(cut))")
	})
}

func TestMostSpecificPatternHandlerGetsTheRawPayload(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
		ex := executor.NewGrid(g)
		executor.Handle(ex, runEcho)
		for _, pattern := range []string{"*", "echo*", "video.*", "video.*.cut.hd"} {
			executor.HandlePattern(ex, pattern, handlerThatSays(pattern))
		}
		executor.HandlePattern(ex, "v*.*ut*.hd", func(_ context.Context, _ *task.Environment, raw task.Raw) (any, error) {
			return raw.Type() + " " + string(raw.Payload()), nil
		})
		start(t, ex)
		wantEqual(t, "the result", result(t, submit(t, s, echo{Text: "typed"})), "typed")
		wantEqual(t, "the result", result(t, submit(t, s, videoCut{Clip: "a"})), `video.cut.hd {"Clip":"a"}`)
	}, grid.WithCodec(grid.JSON))
}

// garbledCut has a payload that does not decode into a videoCut.
type garbledCut struct {
	task.Returns[string]
	Clip []int
}

func (garbledCut) Type() string { return videoCut{}.Type() }

func failCutAsNamed(ctx context.Context, _ *task.Environment, cut videoCut) (string, error) {
	switch submission.Reason(cut.Clip) {
	case submission.ReasonError:
		return "", errors.New("boom")
	case submission.ReasonPermanent:
		return "", task.Permanent(errors.New("boom"))
	case submission.ReasonPanic:
		panic("boom")
	case submission.ReasonTimeout, submission.ReasonDeadline:
		<-ctx.Done()
		return "", ctx.Err()
	default:
		return cut.Clip, nil
	}
}

type heardFailure struct {
	*submission.Failure
	raw task.Raw
}

func hearFailures(ex executor.Executor, pattern string) <-chan heardFailure {
	heard := make(chan heardFailure, 16)
	executor.HandleFailure(ex, pattern, func(_ context.Context, raw task.Raw, f *submission.Failure) error {
		heard <- heardFailure{f, raw}
		return nil
	})
	return heard
}

func TestFailureHandlerHearsOfEveryCauseOnce(t *testing.T) {
	t.Parallel()
	for _, retention := range []time.Duration{0, time.Hour} {
		t.Run("retention "+retention.String(), func(t *testing.T) {
			eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
				ex := executor.NewGrid(g)
				executor.Handle(ex, failCutAsNamed)
				executor.HandleNoResult(ex, func(context.Context, *task.Environment, chore) error { return task.Permanent(errors.New("unheard")) })
				heard := hearFailures(ex, "v*.*ut*.hd")
				stop := start(t, ex)
				result(t, submit(t, s, videoCut{}))
				wantMention(t, failure(t, submit(t, s, chore{})).Message, "unheard")

				expect := func(reason submission.Reason, w submission.Work[string], options ...submission.Option) {
					out := submit(t, s, w, append(options, quickRetries, submission.WithMaxAttempts(2), submission.WithFailureRetention(retention))...)
					got := gridtest.Receive(t, heard)
					wantEqual(t, "the ID", got.ID, out.ID())
					wantEqual(t, "the reason", got.Reason, reason)
					wantEqual(t, "the type", got.raw.Type(), "video.cut.hd")
					wantMention(t, string(got.raw.Payload()), "Clip")
					if retention > 0 {
						wantEqual(t, "the failure", *got.Failure, *failure(t, out))
					}
				}
				expect(submission.ReasonError, videoCut{Clip: "error"})
				expect(submission.ReasonPermanent, videoCut{Clip: "permanent"})
				expect(submission.ReasonPanic, videoCut{Clip: "panic"})
				expect(submission.ReasonTimeout, videoCut{Clip: "timeout"}, submission.WithTimeout(20*time.Millisecond))
				expect(submission.ReasonDeadline, videoCut{Clip: "deadline"}, submission.WithDeadline(time.Now().Add(300*time.Millisecond)))
				expect(submission.ReasonDeadline, videoCut{}, submission.WithDelay(time.Hour), submission.WithDeadline(time.Now().Add(300*time.Millisecond)))
				expect(submission.ReasonEncoding, garbledCut{Clip: []int{1}})
				stop()
				wantEqual(t, "the number of extra calls", len(heard), 0)
			}, grid.WithPartitions(1))
		})
	}
}

func TestPollersFailureHandlerIsRetried(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
		var calls atomic.Int32
		heard := make(chan submission.ID, 1)
		ex := executor.NewQueuePoll(g, "video")
		executor.Handle(ex, failCutAsNamed)
		executor.HandleFailure(ex, "*", func(_ context.Context, _ task.Raw, f *submission.Failure) error {
			if calls.Add(1) == 1 {
				return task.RetryAfter(time.Millisecond, errors.New("not now"))
			}
			heard <- f.ID
			return nil
		})
		out := submit(t, s, videoCut{Clip: "permanent"}, submission.WithQueue("video"))
		start(t, ex)
		wantEqual(t, "the ID", gridtest.Receive(t, heard), out.ID())
	})
}

// poisonedWorker dies of the clip "poison". Other clips outlast it, and so die with it if they run beside it.
var poisonedWorker = role("poisoned-worker", func() {
	g, err := grid.Open(context.Background(), os.Getenv("REDIS_URL"))
	if err != nil {
		log.Panic(err)
	}
	ex := executor.NewGrid(g, executor.WithLease(time.Second))
	executor.Handle(ex, func(ctx context.Context, env *task.Environment, cut videoCut) (string, error) {
		switch {
		case cut.Clip == "poison":
			os.Exit(3)
		case !env.PossibleDuplicate():
			<-ctx.Done()
		}
		time.Sleep(50 * time.Millisecond)
		return cut.Clip, nil
	})
	log.Panic(ex.Run(context.Background()))
})

func TestTaskThatKillsItsWorkersFailsAloneAndIsHeardOf(t *testing.T) {
	t.Parallel()
	url := gridtest.StartRedis(t).URL()
	g := gridtest.Open(t, url, grid.WithPartitions(1))
	s := newSession(t, g)
	watcher := executor.NewGrid(g)
	heard := hearFailures(watcher, "*.cut.*")
	start(t, watcher)
	cuts := []videoCut{{Clip: "a"}, {Clip: "b"}, {Clip: "poison"}, {Clip: "c"}, {Clip: "d"}}
	outs := submitAll(t, s, cuts, submission.WithMaxAttempts(1))

	env := map[string]string{"REDIS_URL": url}
	const deaths = 6 // the first run and the default of five recoveries
	for range deaths {
		wantMention(t, fmt.Sprint(gridtest.StartProcess(t, poisonedWorker, env).Wait()), "exit status 3")
	}
	gridtest.StartProcess(t, poisonedWorker, env)
	for i, out := range outs {
		if cuts[i].Clip == "poison" {
			wantEqual(t, "the reason", failure(t, out).Reason, submission.ReasonWorkerLost)
			wantEqual(t, "the number of workers lost", len(status(t, out).Errors), deaths)
			got := gridtest.Receive(t, heard)
			wantEqual(t, "the failure heard of", *got.Failure, *failure(t, out))
			continue
		}
		wantEqual(t, "a batch-mate's result", result(t, out), cuts[i].Clip)
		wantEqual(t, "its having lost a worker", len(status(t, out).Errors) > 0, true)
	}
}
